#include "base/time/datetime.h"

#include "base/number/digits.h"

/* The calendar repeats every 400 years. Counting from 1 March of a year that many cycles back keeps all numbers
 * positive and puts the leap day last. */
#define CYCLES_BACK INT64_C(6000000)
#define DAYS_PER_CYCLE INT64_C(146097)
#define DAYS_TO_1970 (CYCLES_BACK * DAYS_PER_CYCLE + 719468)

int64_t datetime_days(const struct datetime *when)
{
    bool early = when->month <= 2;
    uint64_t year = (uint64_t)(when->year + CYCLES_BACK * 400 - early);
    unsigned month = early ? when->month + 9U : when->month - 3U;
    uint64_t days = year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + when->day - 1;
    return (int64_t)days - DAYS_TO_1970;
}

int64_t datetime_seconds(const struct datetime *when)
{
    return datetime_days(when) * SECONDS_PER_DAY + (when->hour * 3600 + when->minute * 60 + when->second);
}

static inline struct datetime datetime_at(int64_t days, uint32_t seconds, uint32_t nanos)
{
    uint64_t quarter_days = 4 * ((uint64_t)days + DAYS_TO_1970) + 3;
    uint64_t century = quarter_days / DAYS_PER_CYCLE;
    uint32_t in_century = (uint32_t)(quarter_days % DAYS_PER_CYCLE) | 3;
    uint32_t in_year = in_century % 1461 / 4;
    uint32_t month = (5 * in_year + 2) / 153;
    bool early = month >= 10;
    return (struct datetime){
        .year = (int32_t)((int64_t)(century * 100 + in_century / 1461 + early) - CYCLES_BACK * 400),
        .month = (uint8_t)(early ? month - 9 : month + 3),
        .day = (uint8_t)(in_year - (153 * month + 2) / 5 + 1),
        .hour = (uint8_t)(seconds / 3600),
        .minute = (uint8_t)(seconds / 60 % 60),
        .second = (uint8_t)(seconds % 60),
        .nanos = nanos,
    };
}

struct datetime datetime_from_days(int64_t days)
{
    return datetime_at(days, 0, 0);
}

static inline void set_time_of_day(struct datetime *when, uint32_t seconds)
{
    when->hour = (uint8_t)(seconds / 3600);
    when->minute = (uint8_t)(seconds / 60 % 60);
    when->second = (uint8_t)(seconds % 60);
}

struct datetime datetime_from_seconds(int64_t seconds, uint32_t nanos)
{
    int64_t rest = seconds % SECONDS_PER_DAY;
    return datetime_at(seconds / SECONDS_PER_DAY - (rest < 0), (uint32_t)(rest < 0 ? rest + SECONDS_PER_DAY : rest),
                       nanos);
}

void datetime_shift(struct datetime *when, int64_t seconds)
{
    int64_t in_day = seconds + (when->hour * 3600 + when->minute * 60 + when->second);
    if (in_day >= 0 && in_day < SECONDS_PER_DAY) {
        set_time_of_day(when, (uint32_t)in_day);
        return;
    }
    bool uncertain = when->uncertain;
    *when = datetime_from_seconds(datetime_seconds(when) + seconds, when->nanos);
    when->uncertain = uncertain;
}

static inline char *put_field(char *out, char separator, unsigned value)
{
    *out = separator;
    return put_two_digits(out + 1, value < 100 ? value : 99);
}

char *date_format(char *out, const struct datetime *when)
{
    if (when->year >= 0 && when->year <= 9999) {
        out = put_two_digits(put_two_digits(out, (unsigned)when->year / 100), (unsigned)when->year % 100);
    } else if (datetime_is_infinite(when)) {
        return put_text(out, when->year < 0 ? "-infinity" : "infinity");
    } else {
        *out = '-';
        out = put_padded(out + (when->year < 0), (uint64_t)(when->year < 0 ? -when->year : when->year), 4);
    }
    return put_field(put_field(out, '-', when->month), '-', when->day);
}

static inline char *put_fraction(char *out, uint32_t nanos)
{
    if (nanos == 0)
        return out;
    *out++ = '.';
    out = nanos % 1000 ? put_digits(out, nanos, 9) : put_digits(out, nanos / 1000, 6);
    while (out[-1] == '0')
        out--;
    return out;
}

char *datetime_format(char *out, const struct datetime *when)
{
    out = date_format(out, when);
    if (datetime_is_infinite(when))
        return out;
    out = put_field(put_field(put_field(out, ' ', when->hour), ':', when->minute), ':', when->second);
    return put_fraction(out, when->nanos);
}

char *duration_format(char *out, int64_t nanos)
{
    uint64_t size = nanos < 0 ? -(uint64_t)nanos : (uint64_t)nanos, seconds = size / NANOS_PER_SECOND;
    *out = '-';
    out = put_padded(out + (nanos < 0), seconds / 3600, 2);
    out = put_field(put_field(out, ':', (unsigned)(seconds / 60 % 60)), ':', (unsigned)(seconds % 60));
    return put_fraction(out, (uint32_t)(size % NANOS_PER_SECOND));
}

char *offset_format(char *out, int32_t offset)
{
    unsigned size = offset < 0 ? -(unsigned)offset : (unsigned)offset;
    out = put_field(put_field(out, offset < 0 ? '-' : '+', size / 3600), ':', size / 60 % 60);
    return size % 60 ? put_field(out, ':', size % 60) : out;
}
