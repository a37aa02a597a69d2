#include "base/time/zone_rule.h"

#include "base/time/datetime.h"
#include "base/time/scanner.h"

#define FARTHEST_SECONDS INT64_C(4000000000000000)

static bool scan_abbreviation(struct scanner *in)
{
    bool quoted = scan_char(in, '<');
    int size = 0;
    for (; !scan_done(in) && (quoted ? *in->at != '>' : is_word(*in->at) && !is_digit(*in->at)); size++)
        in->at++;
    return size > 0 && (!quoted || scan_char(in, '>'));
}

static bool scan_clock(struct scanner *in, int max_hours, int32_t *total)
{
    bool negative = scan_char(in, '-');
    if (!negative)
        (void)scan_char(in, '+');
    int hours, minutes = 0, seconds = 0;
    if (!scan_number(in, 1, 3, &hours) || (scan_char(in, ':') && !scan_number(in, 1, 2, &minutes)) ||
        (scan_char(in, ':') && !scan_number(in, 1, 2, &seconds)))
        return false;
    *total = (hours * 3600 + minutes * 60 + seconds) * (negative ? -1 : 1);
    return hours <= max_hours && minutes < 60 && seconds < 60;
}

/* POSIX counts west of UTC. */
static bool scan_offset(struct scanner *in, int32_t *east)
{
    int32_t west;
    if (!scan_clock(in, 24, &west))
        return false;
    *east = -west;
    return true;
}

static bool scan_within(struct scanner *in, int least, int most, int *value)
{
    return scan_number(in, 1, 3, value) && *value >= least && *value <= most;
}

static bool scan_change(struct scanner *in, struct rule_change *change)
{
    if (!scan_char(in, ','))
        return false;
    *change = (struct rule_change){.form = 'D', .time = 2 * 3600};
    if (scan_char(in, 'M') || scan_char(in, 'J'))
        change->form = in->at[-1];
    if (change->form == 'M' && !(scan_within(in, 1, 12, &change->month) && scan_char(in, '.') &&
                                 scan_within(in, 1, 5, &change->week) && scan_char(in, '.')))
        return false;
    return scan_within(in, change->form == 'J', change->form == 'M' ? 6 : 365, &change->day) &&
           (!scan_char(in, '/') || scan_clock(in, 167, &change->time));
}

bool zone_rule_parse(struct bytes text, struct zone_rule *rule)
{
    struct scanner in = scanner_of(text);
    *rule = (struct zone_rule){0};
    if (!scan_abbreviation(&in) || !scan_offset(&in, &rule->standard))
        return false;
    if (scan_done(&in))
        return true;
    rule->has_summer = true;
    rule->summer = rule->standard + 3600;
    return scan_abbreviation(&in) && !scan_done(&in) && (*in.at == ',' || scan_offset(&in, &rule->summer)) &&
           scan_change(&in, &rule->begin) && scan_change(&in, &rule->finish) && scan_done(&in);
}

static int64_t change_in_year(const struct rule_change *change, int32_t year, int32_t offset_before)
{
    struct datetime first = {.year = year, .month = (uint8_t)(change->form == 'M' ? change->month : 1), .day = 1};
    int64_t days = datetime_days(&first);
    int later = change->day;
    if (change->form == 'M') {
        later = (change->day - weekday_of(days) + 7) % 7 + 7 * (change->week - 1);
        later -= later >= days_in_month(year, change->month) ? 7 : 0;
    } else if (change->form == 'J') {
        later += (later >= 60 && days_in_month(year, 2) == 29) - 1;
    }
    return (days + later) * SECONDS_PER_DAY + change->time - offset_before;
}

static void narrow(struct zone_period *period, int64_t now, int64_t change, int32_t offset_after)
{
    if (change > now) {
        period->end = MIN_OF(period->end, change);
    } else if (change >= period->start) {
        period->start = change;
        period->offset = offset_after;
    }
}

struct zone_period zone_rule_period(const struct zone_rule *rule, int64_t utc_seconds)
{
    struct zone_period period = {INT64_MIN, INT64_MAX, rule->standard};
    if (!rule->has_summer || utc_seconds < -FARTHEST_SECONDS || utc_seconds > FARTHEST_SECONDS)
        return period;
    /* A change may lie a week outside its own year. */
    int32_t year = datetime_from_seconds(utc_seconds, 0).year;
    for (int32_t near = year - 2; near <= year + 2; near++) {
        narrow(&period, utc_seconds, change_in_year(&rule->begin, near, rule->standard), rule->summer);
        narrow(&period, utc_seconds, change_in_year(&rule->finish, near, rule->summer), rule->standard);
    }
    return period;
}
