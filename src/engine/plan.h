/* plan.h: plans one entry of the job, and so checks all that can be checked before the first destructive step.
 * Planning thread only. The functions are in the order of a run. */
#ifndef ENGINE_PLAN_H
#define ENGINE_PLAN_H

#include "engine/progress/saved.h"

/* Its parts point at each other, so it must not be moved while it is open. */
struct entry_plan {
    struct transfer transfer;
    struct saved saved;
};

/* Creates the entry's plugins, and opens its progress store if it needs one. plan_close follows, even after a failure.
 */
MUST_USE bool plan_open(struct entry_plan *plan, const struct run_context *run, size_t index, struct err *err);
/* Has the reader describe its tables, and makes a pipeline for each. */
MUST_USE bool plan_describe_source(struct entry_plan *plan, struct err *err);
/* Has the writer describe its targets, and checks that each source table's columns can go there. */
MUST_USE bool plan_describe_target(struct entry_plan *plan, struct err *err);
/* Gets the splits from the reader or from a saved plan, and puts the unfinished ones in order. */
MUST_USE bool plan_split(struct entry_plan *plan, struct err *err);
/* Does nothing to a plan that is zeroed or already closed. */
void plan_close(struct entry_plan *plan);

#endif
