/* pairs.h: pairing a target's columns with a source's, by position or by name. Planning thread only. */
#ifndef SQL_WRITE_TARGET_PAIRS_H
#define SQL_WRITE_TARGET_PAIRS_H

#include "sql/write/target/plan.h"

/* Fills in `route->target` from the route's table, which is described. `staging` is NULL, or the table that takes
 * the rows in its place. */
MUST_USE bool route_pair_columns(struct write_plan *plan, struct route *route, const struct table *source,
                                 const char *staging, struct err *err);

#endif
