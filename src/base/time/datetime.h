/* datetime.h: the calendar, and the ISO text of dates and times. It knows nothing of zones. The other files of this
 * folder add zones, Java's date patterns and cron schedules.
 *
 * A formatter may overwrite all DATETIME_TEXT_MAX bytes. It returns the end of the text, and adds no zero byte. */
#ifndef BASE_TIME_DATETIME_H
#define BASE_TIME_DATETIME_H

#include "base/clock.h"
#include "rowferry/err.h"
#include "rowferry/value.h"

#define DATETIME_TEXT_MAX 48
#define SECONDS_PER_DAY INT64_C(86400)
#define NANOS_PER_DAY (SECONDS_PER_DAY * NANOS_PER_SECOND)

static inline bool datetime_is_infinite(const struct datetime *when)
{
    return when->year == YEAR_INFINITY || when->year == YEAR_MINUS_INFINITY;
}

static inline int days_in_month(int32_t year, int month)
{
    if (month == 2)
        return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 29 : 28;
    return 30 + ((month + month / 8) & 1);
}

/* A day that the calendar has: not infinite, zero or impossible. */
static inline bool datetime_is_real(const struct datetime *when)
{
    return when->month >= 1 && when->month <= 12 && when->day >= 1 && !datetime_is_infinite(when) &&
           (when->day <= 28 || when->day <= days_in_month(when->year, when->month));
}

static inline int64_t datetime_nanos_of_day(const struct datetime *when)
{
    return (when->hour * 3600 + when->minute * 60 + when->second) * NANOS_PER_SECOND + when->nanos;
}

/* Days and whole seconds since 1970-01-01, of a real date, and back. Years up to 100 million either way. */
int64_t datetime_days(const struct datetime *when);
int64_t datetime_seconds(const struct datetime *when);
struct datetime datetime_from_days(int64_t days);
struct datetime datetime_from_seconds(int64_t seconds, uint32_t nanos);

/* "2024-01-02", "-0043-03-15", "12345-01-01", "0000-00-00", "infinity", "-infinity". */
char *date_format(char *out, const struct datetime *when);
/* "2024-01-02 03:04:05", and a fraction without trailing zeros if it is not zero. */
char *datetime_format(char *out, const struct datetime *when);
/* "03:04:05.5", "-100:00:01": a time of day or a duration. */
char *duration_format(char *out, int64_t nanos);

struct parsed_datetime {
    struct datetime when; /* As written; on 1970-01-01 if there is no date. */
    bool has_date, has_time, has_offset;
    int32_t offset; /* Seconds east of UTC. */
};

/* All of the text must be: a date with the year first, joined by '-', '/' or '.', or by 年 月 日, with one or two
 * digits for month and day, or yyyyMMdd; then optionally a space or 'T', H:m[:s[.fraction]], and 'Z' or an offset (+08,
 * +0800, +08:00, +08:05:43); then optionally " BC". Also yyyyMMddHHmmss, a time alone, and [+-]infinity. Fraction
 * digits after the ninth must be zeros. Month up to 12 and day up to 31 may be zero or impossible: ask
 * datetime_is_real. */
MUST_USE bool datetime_parse(struct bytes text, struct parsed_datetime *parsed);

/* [+-]H:m[:s[.fraction]], with any number of hours that fits. */
MUST_USE bool duration_parse(struct bytes text, int64_t *nanos);

/* 'Z', or a sign and H, HH, HHmm, H:mm or H:mm:ss, up to 18 hours. Gives seconds east of UTC. */
MUST_USE bool offset_parse(struct bytes text, int32_t *offset);
/* "+08:00", and seconds if there are any. */
char *offset_format(char *out, int32_t offset);

/* Moves a real date by whole seconds, and keeps its fraction. */
void datetime_shift(struct datetime *when, int64_t seconds);

/* 0 for Sunday to 6 for Saturday. */
static inline int weekday_of(int64_t days)
{
    return (int)((days % 7 + 11) % 7);
}

#endif
