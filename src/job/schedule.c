#include "job/schedule.h"

#include "base/bytes.h"
#include "data/value_text.h"
#include "job/config/options.h"
#include "job/config/tree.h"
#include "job/json_schema.h"

struct given {
    struct schedule schedule;
    const char *zone;
};

#define KEY(key, opt_type, member) .name = (key), .type = (opt_type), .offset = offsetof(struct given, member)

const struct opt job_schedule_options[] = {
    {KEY("cron", OPT_STRING, schedule.cron_text)},
    {KEY("timeZone", OPT_STRING, zone), .alias = "zone"},
    {KEY("timeout", OPT_DURATION, schedule.timeout_ms)},
    {KEY("retries", OPT_INT, schedule.retries), .min = 0, .max = 100},
    {KEY("retryDelay", OPT_DURATION, schedule.retry_delay_ms), .fallback = "5s"},
    {KEY("after", OPT_STRINGS, schedule.after)},
    {0},
};

bool schedule_read(struct schedule *schedule, const struct json *root, struct arena *arena, struct err *err)
{
    struct given given = {.zone = json_get_string(tree_find(root, "common.column"), "timeZone")};
    if (given.zone && strcmp(given.zone, SESSION_ZONE) == 0)
        given.zone = NULL;
    if (!options_fill(job_schedule_options, tree_find(root, "job.schedule"), &given, "job.schedule", arena, err))
        return false;
    *schedule = given.schedule;
    if (is_blank(schedule->cron_text)) {
        schedule->cron_text = NULL;
        return true;
    }
    if (!cron_parse(&schedule->cron, schedule->cron_text, err))
        return err_wrap(err, "job.schedule.cron");
    return is_blank(given.zone) || (schedule->zone = zone_open(arena, given.zone, err)) ||
           err_wrap(err, "job.schedule.timeZone");
}
