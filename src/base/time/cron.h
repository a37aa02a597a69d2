/* cron.h: schedules in crontab's five fields, or Quartz's six or seven. The count of fields picks the dialect. */
#ifndef BASE_TIME_CRON_H
#define BASE_TIME_CRON_H

#include "base/time/zone.h"

#define CRON_FIRST_YEAR 1970
#define CRON_LAST_YEAR 2225
#define CRON_NEVER INT64_MAX

/* Each member is a set of bits, by the field's own numbers; weekdays count from 0 for Sunday. */
struct cron {
    uint64_t seconds, minutes, hours, days, months, weekdays;
    uint64_t years[4];                    /* From CRON_FIRST_YEAR. */
    uint64_t days_from_end;               /* Quartz's L-n: so many days before the month's last. */
    uint64_t workdays, workdays_from_end; /* Quartz's nW and L-nW: the workday nearest to such a day. */
    /* The week of the month, for `weekdays`: 1 to 5, -1 for the last, 0 for any. */
    int week;
    bool either_day; /* A day matches if its number or its weekday does. Otherwise both must. */
    bool at_start;   /* @reboot, which has no times. */
};

/* A mistake is ERR_CONFIG, and names the field. */
MUST_USE bool cron_parse(struct cron *cron, const char *text, struct err *err);

/* The first time later than `after`, in seconds since 1970, or CRON_NEVER. A schedule for every hour follows real time
 * when the clocks change. Any other fires once: a skipped time as the gap ends, a repeated time at its first turn. */
int64_t cron_next(const struct cron *cron, const struct zone *zone, int64_t after);

#endif
