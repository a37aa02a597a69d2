/* life_cycle.h: the states of a run. Planning thread only.
 *
 * Most runs are one pass over the job (pass.h). A run that finds an unfinished one completes that first, with the date
 * variables that it began with, and may then have to start again for its own rows:
 *
 *     state      outcome of its pass      next state
 *     any        PASS_COMPLETE            LIFE_DONE
 *     any        PASS_ALREADY_FINISHED    LIFE_ALREADY_FINISHED
 *     any        PASS_BEHIND              LIFE_REQUESTED_RUN
 *     requested  PASS_OTHER_DATES         LIFE_UNFINISHED_RUN
 *     unfinished PASS_OTHER_DATES         another process got in between: see next_state
 *     any        an error                 LIFE_FAILED */
#ifndef ENGINE_LIFE_CYCLE_H
#define ENGINE_LIFE_CYCLE_H

#include "engine/entry.h"

enum life_state {
    LIFE_REQUESTED_RUN,  /* The next pass is over the job as it was given. */
    LIFE_UNFINISHED_RUN, /* The next pass is over the job as it was when an unfinished run began. */
    /* The final states. */
    LIFE_DONE,
    LIFE_ALREADY_FINISHED, /* A run with this id had finished before. */
    LIFE_FAILED,
};

/* Runs passes until a final state is reached, and returns that. LIFE_FAILED sets `err`. */
enum life_state life_cycle_run(const struct run_context *run, struct run_effects *effects, struct err *err);

#endif
