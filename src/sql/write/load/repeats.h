/* repeats.h: finds the rows of one run that have the same key, which a strict upsert would merge in silence. A
 * route's `repeats` says whether such a row is rejected or counted.
 *
 * Any thread. It has one lock, under which it takes no other lock of the writer's. */
#ifndef SQL_WRITE_LOAD_REPEATS_H
#define SQL_WRITE_LOAD_REPEATS_H

#include "sql/write/target/plan.h"

struct repeats;
struct repeats *repeats_new(struct write_plan *plan); /* In the plan's arena; NULL when memory runs out. */
void repeats_free(struct repeats *repeats);           /* Accepts NULL. */

/* Rejects or counts the rows whose key an earlier row of the run had. */
MUST_USE bool repeats_screen(struct repeats *repeats, const struct route *route, size_t split, struct batch *batch,
                             struct err *err);
/* For postponed rows: filters out those whose key a later row of the run had. */
MUST_USE bool repeats_drop_overtaken(struct repeats *repeats, const struct route *route, size_t split,
                                     struct batch *batch, struct err *err);
/* Once every task has ended: counts the repeats that repeats_screen has only logged. */
MUST_USE bool repeats_count(struct repeats *repeats, struct err *err);

#endif
