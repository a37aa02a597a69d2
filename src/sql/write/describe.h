/* describe.h: the writer's `describe`: matches source tables to targets, examines each target, plans the routes, and
 * tells the engine how to drive the writer. It changes nothing in the target. Planning thread only. */
#ifndef SQL_WRITE_DESCRIBE_H
#define SQL_WRITE_DESCRIBE_H

#include "sql/write/swap/swap.h"

/* It is called again after a `prepare` that may have altered the target. */
MUST_USE bool describe_for_rows(struct write_plan *plan, struct run_locks *locks, struct swap *swap,
                                const struct source *source, struct target *target, struct err *err);
/* A table is described only when a change names it (sql/apply/table.h), so one route stands for the whole database. */
MUST_USE bool describe_for_changes(struct write_plan *plan, struct target *target, struct err *err);

#endif
