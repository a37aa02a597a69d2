/* match.h: how an upsert matches an arriving row with a stored one. The upserts of `copy` and of increments are
 * strict: they match on one key alone, so that distinct source rows never merge. Planning thread only. */
#ifndef SQL_WRITE_TABLES_MATCH_H
#define SQL_WRITE_TABLES_MATCH_H

#include "sql/write/target/plan.h"

/* Sets `one_key` and `spelling` in the table's target. `swap_filtered` says that a swap replaces only some rows. */
MUST_USE bool match_choose(struct write_plan *plan, struct target_table *table, bool swap_filtered, struct err *err);
/* Sets the route's `repeats` and `from_database`. `shared` says that other source tables may have the same target. */
void match_plan_repeats(const struct write_plan *plan, struct route *route, const struct schema *source, bool shared);

#endif
