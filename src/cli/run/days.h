/* days.h: turns --as-of into the days that the engine runs: a job and a run id for each. Main thread only. */
#ifndef CLI_RUN_DAYS_H
#define CLI_RUN_DAYS_H

#include "cli/run/launch.h"
#include "engine/engine.h"

struct days {
    struct backfill backfill;
    const struct launch *launch;
    const struct job *job; /* As of the first day. */
    bool own_ids;          /* --run-id has a date, and differs from day to day. */
    struct buf run_id;
};

/* Refuses a job for which --as-of would not do what it says. */
MUST_USE bool days_check_job(const struct launch *launch, const struct job *job, struct err *err);

/* `launch` and `job` must outlive `days`. Call days_free even if this fails. */
MUST_USE bool days_init(struct days *days, const struct launch *launch, const struct job *job, struct err *err);
void days_free(struct days *days);

#endif
