/* mapper.h: turns batches of a source table into those that its mapping describes. A mapper belongs to one thread.
 *
 * It takes two steps, so that the rows which the first marks can be counted and shown as they were read. */
#ifndef RULES_MAPPER_H
#define RULES_MAPPER_H

#include "rules/mapping.h"

struct mapper;

/* The host gives the text rules, and counts the values that a type rounds. */
struct mapper *mapper_new(const struct mapping *mapping, const struct host *host, struct err *err);
void mapper_free(struct mapper *mapper); /* Accepts NULL. */

/* Gives the batch the mapping's wide schema. It marks the rows that are dropped, or cannot be computed. */
MUST_USE bool mapper_compute(struct mapper *mapper, struct batch *batch, struct err *err);
/* Leaves only the result's columns, as if they had been read so. No clear value can be reached from the batch then. */
MUST_USE bool mapper_project(const struct mapper *mapper, struct batch *batch, struct err *err);

#endif
