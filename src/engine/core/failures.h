/* failures.h: the source tables of one transfer that were given up, each with its reason. Thread-safe.
 * transfer.h decides when a table may be given up. */
#ifndef ENGINE_CORE_FAILURES_H
#define ENGINE_CORE_FAILURES_H

#include <stddef.h>

#include "rowferry/err.h"

struct failures;

struct failures *failures_new(void);           /* NULL when memory runs out. */
void failures_free(struct failures *failures); /* Accepts NULL. */

/* A table keeps its first reason. False when memory runs out. */
MUST_USE bool failures_add(struct failures *failures, size_t table, const struct err *why);
size_t failures_count(const struct failures *failures);
/* NULL if the table goes on. The text lives until failures_free. */
const char *failures_reason(struct failures *failures, size_t table);
/* The error of the table that was given up first. There must be one. */
const struct err *failures_first(const struct failures *failures);

#endif
