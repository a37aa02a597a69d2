#include "job/as_of.h"

#include "base/bytes.h"

/* A job's clock must lie after the start of 1970 in every zone. */
enum { FIRST_DAY = 2, LAST_YEAR = 9999 };

static bool parse_day(struct bytes text, struct parsed_datetime *day)
{
    return datetime_parse(bytes_trim(text), day) && day->has_date && datetime_is_real(&day->when) &&
           day->when.year <= LAST_YEAR && datetime_days(&day->when) >= FIRST_DAY;
}

bool as_of_parse(const char *text, struct as_of *as_of, struct err *err)
{
    const char *dots = strstr(text, "..");
    struct parsed_datetime last;
    if (!parse_day(dots ? bytes_between(text, dots) : bytes_of(text), &as_of->first) ||
        !parse_day(bytes_of(dots ? dots + 2 : text), &last))
        return err_set(
            err, ERR_CONFIG,
            "expected a day after 1970-01-02, as in 2025-01-31 or 2025-01-31T02:00, or a range of days, as in "
            "2025-01-01..2025-01-31");
    const struct parsed_datetime *first = &as_of->first;
    if (last.has_time && (datetime_nanos_of_day(&last.when) != datetime_nanos_of_day(&first->when) ||
                          last.has_offset != first->has_offset || (last.has_offset && last.offset != first->offset)))
        return err_set(err, ERR_CONFIG, "a range goes day by day, so its end can only have the time of its start");
    int64_t days = datetime_days(&last.when) - datetime_days(&first->when) + 1;
    if (days < 1)
        return err_set(err, ERR_CONFIG, "the range ends before it starts");
    if (days > AS_OF_MAX_DAYS)
        return err_set(err, ERR_CONFIG, "the range has %lld days, and may have %d", (long long)days, AS_OF_MAX_DAYS);
    as_of->days = (size_t)days;
    return true;
}

static struct datetime wall_clock_of(const struct as_of *as_of, size_t day)
{
    struct datetime when = as_of->first.when;
    datetime_shift(&when, (int64_t)day * SECONDS_PER_DAY);
    return when;
}

int64_t as_of_clock(const struct as_of *as_of, size_t day, const struct zone *zone)
{
    struct datetime when = wall_clock_of(as_of, day);
    if (as_of->first.has_offset)
        datetime_shift(&when, -as_of->first.offset);
    else
        (void)zone_to_utc(zone, &when);
    return datetime_seconds(&when) * MICROS_PER_SECOND + when.nanos / 1000;
}

struct as_of_label as_of_label(const struct as_of *as_of, size_t day)
{
    struct as_of_label label = {""};
    struct datetime when = wall_clock_of(as_of, day);
    char *end = (as_of->first.has_time ? datetime_format : date_format)(label.text, &when);
    if (as_of->first.has_time)
        label.text[strlen("2025-01-31")] = 'T';
    if (as_of->first.has_offset)
        end = offset_format(end, as_of->first.offset);
    *end = '\0';
    return label;
}
