/* schedule.h: `job.schedule`, which only `rowferry serve` acts on. */
#ifndef JOB_SCHEDULE_H
#define JOB_SCHEDULE_H

#include "base/time/cron.h"
#include "rowferry/json.h"
#include "rowferry/options.h"

struct schedule {
    const char *cron_text; /* NULL if it has no times. */
    struct cron cron;
    const struct zone *zone; /* NULL if the job names none. */
    int64_t timeout_ms;      /* 0 is none. */
    int64_t retries, retry_delay_ms;
    struct strings after;
};

/* From a whole job's tree, to which the schedule then points. A job without one gets the defaults. */
MUST_USE bool schedule_read(struct schedule *schedule, const struct json *root, struct arena *arena, struct err *err);

#endif
