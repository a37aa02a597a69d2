/* entry.h: the order of the steps for one entry of the job: plan, prepare, copy the rows, finish, save the progress.
 * Planning thread only. */
#ifndef ENGINE_ENTRY_H
#define ENGINE_ENTRY_H

#include "engine/plan.h"
#include "engine/progress/resume.h"

/* What a run's entries have done so far. It starts zeroed. */
struct run_effects {
    bool touched;             /* A writer's `prepare` was reached, so a target may have changed. */
    struct err first_failure; /* That of the first entry which failed while the run went on; or of kind ERR_NONE. */
};

/* Both also return true if the entry has failed but the run goes on without it (job.setting.keepGoing). The report and
 * `effects` then have the error. */

/* Plans an entry without changing anything, and closes it again: by its turn, the entries before it may have changed
 * what it reads. */
MUST_USE bool entry_check(const struct run_context *run, size_t index, struct resume_obstacle *obstacle,
                          struct run_effects *effects, struct err *err);
/* Copies an entry whose plan is open and whose progress is loaded. */
MUST_USE bool entry_copy(struct entry_plan *plan, struct run_effects *effects, struct err *err);

#endif
