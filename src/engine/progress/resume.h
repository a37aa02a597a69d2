/* resume.h: what saved progress means for a run: whether it starts, where it goes on, and what it may leave out.
 * Planning thread only. The functions are in the order of a run, and each suits a job that saves nothing too. */
#ifndef ENGINE_PROGRESS_RESUME_H
#define ENGINE_PROGRESS_RESUME_H

#include "engine/progress/saved.h"

/* What stands in the way of a run. Only the job's first entry finds anything, since its run is the job's. */
struct resume_obstacle {
    bool already_finished; /* A run with the same id has finished, so nothing must be copied. */
    /* Not 0 if the job was loaded for another time than its unfinished run's: then it is that run's time. It is also
     * set if the job was loaded for an unfinished run that has since ended. */
    int64_t other_date_clock;
};

static inline bool resume_is_obstructed(const struct resume_obstacle *obstacle)
{
    return obstacle->already_finished || obstacle->other_date_clock != 0;
}

/* Opens the store, if the job needs one. */
MUST_USE bool resume_open_store(struct saved *saved, struct err *err);
/* Loads the progress, refuses it if the job has changed, and looks for an unfinished run. `*obstacle` starts zeroed. */
MUST_USE bool resume_load(struct saved *saved, bool lock, struct resume_obstacle *obstacle, struct err *err);
/* Once the target is described: tells both plugins what saving progress needs of them. */
MUST_USE bool resume_attach(struct saved *saved, struct err *err);
/* Any thread. Whether a transaction may end only at a position that the reader can go on from. */
bool resume_goes_by_position(const struct saved *saved);
/* Whether the run continues one whose splits are saved. */
bool resume_has_plan(const struct saved *saved);
/* Takes the splits and their records from that plan. */
MUST_USE bool resume_restore_plan(struct saved *saved, struct err *err);
/* Saves the plan of a new run, or announces the resumption of an unfinished one. */
MUST_USE bool resume_begin(struct saved *saved, enum run_stage stage, struct err *err);
/* Fails, with the first table's error, if the run must stay unfinished for the sake of a table that was given up. */
MUST_USE bool resume_may_end(const struct saved *saved, struct err *err);

#endif
