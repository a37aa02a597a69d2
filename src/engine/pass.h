/* pass.h: one pass over a job's entries: it checks them all, copies each in turn, and then ends the saved run.
 * Planning thread only. life_cycle.h decides how many passes a run needs. */
#ifndef ENGINE_PASS_H
#define ENGINE_PASS_H

#include "engine/entry.h"

enum pass_outcome {
    PASS_COMPLETE,
    PASS_BEHIND,           /* It completed an unfinished run, and the run that was asked for is still to do. */
    PASS_OTHER_DATES,      /* It copied nothing: the job must be loaded for the time in `date_clock`. */
    PASS_ALREADY_FINISHED, /* It copied nothing: a run with this id has finished. */
};

struct pass_result {
    enum pass_outcome outcome;
    int64_t date_clock;
    bool
        repeat_doubles_rows; /* Another pass might write some of the same rows again, and the target would keep both. */
};

MUST_USE bool pass_run(const struct run_context *run, struct run_effects *effects, struct pass_result *result,
                       struct err *err);

#endif
