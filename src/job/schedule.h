/* schedule.h: `job.schedule`, which only `rowferry serve` acts on. */
#ifndef JOB_SCHEDULE_H
#define JOB_SCHEDULE_H

#include "base/time/cron.h"
#include "rowferry/json.h"
#include "rowferry/options.h"

struct schedule {
    const char *cron_text; /* NULL if the job has no `cron`. */
    struct cron cron;
    const struct zone *zone; /* NULL if the job names none. */
    int64_t timeout_ms;      /* 0 is none. */
    int64_t retries, retry_delay_ms;
    struct strings after;
};

/* Reads the schedule from a whole job's tree, into which it then points. A job without one gets the defaults. */
MUST_USE bool schedule_read(struct schedule *schedule, const struct json *root, struct arena *arena, struct err *err);

#endif
