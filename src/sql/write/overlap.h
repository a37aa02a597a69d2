/* overlap.h: refuses a job that would destroy or double the rows that it reads, because its target is its source.
 * Addresses and names can be spelt in many ways, so the servers are asked. Planning thread only. */
#ifndef SQL_WRITE_OVERLAP_H
#define SQL_WRITE_OVERLAP_H

#include "sql/write/target/plan.h"

/* Where a swap in place is allowed, it sets `is_read` and `rewritten` in the plan's table. */
MUST_USE bool overlap_check(struct write_plan *plan, const struct source *source, struct err *err);

#endif
