#include "base/time/cron.h"

#include "base/time/datetime.h"

#define EVERY_HOUR ((UINT64_C(1) << 24) - 1)

enum { SUNDAY = 0, SATURDAY = 6 };

static bool has(uint64_t bits, int bit)
{
    return bit >= 0 && bits >> bit & 1;
}

/* Whether `date` is the workday nearest to `day` within its month. */
static bool is_nearest_workday(const struct datetime *date, int weekday, int day)
{
    int last = days_in_month(date->year, date->month);
    int its_weekday = (weekday + day - date->day + 35) % 7;
    if (day < 1 || day > last)
        return false;
    if (its_weekday == SATURDAY)
        day += day == 1 ? 2 : -1;
    else if (its_weekday == SUNDAY)
        day += day == last ? -2 : 1;
    return day == date->day;
}

static bool matches_day(const struct cron *cron, int64_t days)
{
    struct datetime date = datetime_from_days(days);
    int year = date.year - CRON_FIRST_YEAR, last = days_in_month(date.year, date.month), weekday = weekday_of(days);
    if (year < 0 || !has(cron->years[year / 64], year % 64) || !has(cron->months, date.month))
        return false;
    bool by_number = has(cron->days, date.day) || has(cron->days_from_end, last - date.day);
    for (int day = date.day - 2; day <= date.day + 2; day++)
        by_number |= (has(cron->workdays, day) || has(cron->workdays_from_end, last - day)) &&
                     is_nearest_workday(&date, weekday, day);
    bool by_weekday = has(cron->weekdays, weekday) &&
                      (cron->week == 0 || (cron->week < 0 ? date.day + 7 > last : (date.day + 6) / 7 == cron->week));
    return cron->either_day ? by_number || by_weekday : by_number && by_weekday;
}

/* The first matching second of the day from `second` on, or -1. */
static int64_t next_in_day(const struct cron *cron, int64_t second)
{
    while (second < SECONDS_PER_DAY) {
        if (!has(cron->hours, (int)(second / 3600)))
            second += 3600 - second % 3600;
        else if (!has(cron->minutes, (int)(second / 60 % 60)))
            second += 60 - second % 60;
        else if (!has(cron->seconds, (int)(second % 60)))
            second++;
        else
            return second;
    }
    return -1;
}

/* The first matching wall-clock time from `from` on. */
static int64_t next_on_wall(const struct cron *cron, int64_t from)
{
    int64_t end = datetime_days(&(struct datetime){.year = CRON_LAST_YEAR, .month = 12, .day = 31});
    from = from < 0 ? 0 : from;
    for (int64_t day = from / SECONDS_PER_DAY, second = from % SECONDS_PER_DAY; day <= end; day++, second = 0)
        if (matches_day(cron, day) && (second = next_in_day(cron, second)) >= 0)
            return day * SECONDS_PER_DAY + second;
    return CRON_NEVER;
}

/* The first second after `from`, and at most `to`, that has another offset than `from`; or CRON_NEVER. */
static int64_t find_change(const struct zone *zone, int64_t from, int64_t to)
{
    int32_t offset = zone_offset_at(zone, from);
    int64_t changed = from;
    while (changed < to && zone_offset_at(zone, changed) == offset) {
        from = changed;
        changed = to - changed > SECONDS_PER_DAY ? changed + SECONDS_PER_DAY : to;
    }
    if (zone_offset_at(zone, changed) == offset)
        return CRON_NEVER;
    while (changed - from > 1) {
        int64_t middle = from + (changed - from) / 2;
        *(zone_offset_at(zone, middle) == offset ? &from : &changed) = middle;
    }
    return changed;
}

static bool is_second_turn(const struct zone *zone, int64_t instant)
{
    struct datetime when = datetime_from_seconds(instant + zone_offset_at(zone, instant), 0);
    return zone_to_utc(zone, &when) == LOCAL_REPEATED && datetime_seconds(&when) != instant;
}

int64_t cron_next(const struct cron *cron, const struct zone *zone, int64_t after)
{
    bool real_time = cron->hours == EVERY_HOUR;
    /* Each round stays within one offset. It starts from `after` itself, so that a change just behind it is seen. */
    for (int64_t from = after; !cron->at_start;) {
        int32_t offset = zone_offset_at(zone, from);
        int64_t wall = next_on_wall(cron, (from > after ? from : after + 1) + offset);
        if (wall == CRON_NEVER)
            break;
        int64_t change = find_change(zone, from, wall - offset);
        if (change == CRON_NEVER && (real_time || !is_second_turn(zone, wall - offset)))
            return wall - offset;
        if (change == CRON_NEVER)
            after = from = wall - offset;
        else if (!real_time && wall < change + zone_offset_at(zone, change))
            return change;
        else
            from = change;
    }
    return CRON_NEVER;
}
