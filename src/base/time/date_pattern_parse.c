#include "base/time/date_pattern_parts.h"

#include "base/time/scanner.h"

enum { ABSENT = -1, LONGEST_YEAR = 8 };

struct reading {
    struct scanner in;
    const struct date_pattern *pattern;
    struct parsed_datetime *parsed;
    int day_of_year, weekday, half_day, era;
    bool has_day, has_week, twelve_hours;
};

/* The longest name wins: 公元前 starts with 公元, and June with Jun. */
static bool scan_name(struct scanner *in, const struct date_names *names, int *index)
{
    const char *first = in->at;
    for (int style = 0; style < NAME_STYLES; style++) {
        for (int i = 0; i < names->count; i++) {
            struct scanner trial = {first, in->end};
            if (scan_text(&trial, names->text[style][i]) && trial.at > in->at) {
                in->at = trial.at;
                *index = i;
            }
        }
    }
    return in->at != first;
}

static inline bool scan_part(struct scanner *in, const struct pattern_part *part, int widest, int *value)
{
    int width = MIN_OF(part->count, 9);
    return part->packed ? scan_number(in, width, width, value) : scan_number(in, 1, MAX_OF(width, widest), value);
}

static inline bool scan_field(struct scanner *in, const struct pattern_part *part, int most, uint8_t *field)
{
    int value;
    if (!scan_part(in, part, 2, &value) || value > most)
        return false;
    *field = (uint8_t)value;
    return true;
}

static bool scan_year(struct reading *reading, const struct pattern_part *part)
{
    struct scanner *in = &reading->in;
    bool negative = scan_char(in, '-');
    const char *first = in->at;
    int year, base = reading->pattern->first_short_year;
    if (!scan_part(in, part, LONGEST_YEAR, &year) || year >= (int)powers_of_ten[LONGEST_YEAR])
        return false;
    if (part->count <= 2 && in->at - first == 2 && !negative)
        year = base + (year + 100 - base % 100) % 100;
    reading->parsed->when.year = negative ? -year : year;
    return true;
}

static bool scan_subsecond(struct scanner *in, const struct pattern_part *part, bool number_follows, uint32_t *nanos)
{
    if (part->fraction && !number_follows)
        return scan_fraction(in, nanos);
    int value, width = MIN_OF(part->count, 9);
    if (!scan_number(in, number_follows ? width : 1, number_follows ? width : 3, &value))
        return false;
    *nanos = (uint32_t)((uint64_t)value * powers_of_ten[part->fraction ? 9 - width : 6]);
    return true;
}

static bool scan_zone(struct reading *reading)
{
    static const struct {
        const char *name;
        int hours;
    } names[] = {{"GMT", 0},  {"UTC", 0},  {"Z", 0},    {"EST", -5}, {"EDT", -4}, {"CST", -6},
                 {"CDT", -5}, {"MST", -7}, {"MDT", -6}, {"PST", -8}, {"PDT", -7}, {"CET", 1},
                 {"CEST", 2}, {"HKT", 8},  {"SGT", 8},  {"JST", 9},  {"KST", 9}};
    struct scanner *in = &reading->in;
    struct parsed_datetime *parsed = reading->parsed;
    parsed->has_offset = true;
    if (reading->pattern->chinese && (scan_text(in, "CST") || scan_text(in, "中国标准时间"))) {
        parsed->offset = 8 * 3600;
        return true;
    }
    bool named = false;
    for (size_t i = 0; i < COUNT_OF(names) && !named; i++) {
        named = scan_text(in, names[i].name);
        parsed->offset = named ? names[i].hours * 3600 : 0;
    }
    const char *first = in->at;
    if (parsed->offset != 0 || !(scan_char(in, '+') || scan_char(in, '-')))
        return named;
    while (!scan_done(in) && (is_digit(*in->at) || *in->at == ':'))
        in->at++;
    return offset_parse(bytes_between(first, in->at), &parsed->offset);
}

static bool scan_date_part(struct reading *reading, const struct pattern_part *part)
{
    struct scanner *in = &reading->in;
    struct datetime *when = &reading->parsed->when;
    int value = 0;
    reading->parsed->has_date = true;
    switch (part->letter) {
    case 'y':
    case 'Y':
        return scan_year(reading, part);
    case 'M':
        if (part->numeric)
            return scan_field(in, part, 12, &when->month);
        when->month = (uint8_t)(scan_name(in, &month_names, &value) ? value + 1 : 0);
        return when->month > 0;
    case 'd':
        reading->has_day = true;
        return scan_field(in, part, 31, &when->day);
    case 'D':
        return scan_part(in, part, 3, &reading->day_of_year);
    case 'E':
        return scan_name(in, &weekday_names, &reading->weekday);
    case 'u':
        if (!scan_part(in, part, 1, &value) || value < 1 || value > 7)
            return false;
        reading->weekday = value % 7;
        return true;
    case 'G':
        return scan_name(in, &era_names, &reading->era);
    default:
        reading->has_week = true;
        return scan_part(in, part, 2, &value);
    }
}

static bool scan_any_part(struct reading *reading, const struct pattern_part *part, bool number_follows)
{
    struct scanner *in = &reading->in;
    struct datetime *when = &reading->parsed->when;
    bool scanned;
    switch (part->letter) {
    case 'H':
    case 'K':
    case 'h':
        reading->twelve_hours = part->letter != 'H';
        scanned = scan_field(in, part, 23, &when->hour);
        break;
    case 'k':
        scanned = scan_field(in, part, 24, &when->hour);
        when->hour %= 24;
        break;
    case 'm':
        scanned = scan_field(in, part, 59, &when->minute);
        break;
    case 's':
        scanned = scan_field(in, part, 59, &when->second);
        break;
    case 'S':
        scanned = scan_subsecond(in, part, number_follows, &when->nanos);
        break;
    case 'a':
        return scan_name(in, &half_day_names, &reading->half_day);
    case 'z':
    case 'Z':
    case 'X':
        return scan_zone(reading);
    default:
        return scan_date_part(reading, part);
    }
    reading->parsed->has_time = true;
    return scanned;
}

/* With no AM or PM, hh is a slip for HH, and its hour stands as written. */
static bool resolve_hour(const struct reading *reading, struct datetime *when)
{
    if (reading->half_day == ABSENT)
        return true;
    if (reading->twelve_hours && when->hour <= 12)
        when->hour = (uint8_t)(when->hour % 12 + 12 * reading->half_day);
    return (when->hour >= 12) == reading->half_day;
}

static bool resolve_day(const struct reading *reading, struct datetime *when)
{
    if (reading->era == 0) {
        if (when->year < 1)
            return false;
        when->year = 1 - when->year;
    }
    if (reading->day_of_year != ABSENT) {
        int64_t new_year = datetime_days(&(struct datetime){.year = when->year, .month = 1, .day = 1});
        struct datetime day = datetime_from_days(new_year + reading->day_of_year - 1);
        /* yyyy-MM-DD, a slip for dd, must not turn every month into January. */
        if (day.year != when->year || (when->month != day.month && when->month != 1) ||
            (reading->has_day && when->day != day.day))
            return false;
        when->month = day.month;
        when->day = day.day;
    } else if (!reading->has_day) {
        return !reading->has_week && reading->weekday == ABSENT;
    }
    return reading->weekday == ABSENT || !datetime_is_real(when) || weekday_of(datetime_days(when)) == reading->weekday;
}

static inline bool scan_literal(struct scanner *in, struct bytes literal)
{
    for (size_t i = 0; i < literal.size; i++)
        if (!scan_char(in, literal.data[i]))
            return false;
    return true;
}

bool date_pattern_parse(const struct date_pattern *pattern, struct bytes text, struct parsed_datetime *parsed)
{
    if (text.size > 0 && (text.data[text.size - 1] | 0x20) == 'y' && datetime_parse(text, parsed))
        return true; /* Infinity, as date_pattern_format writes it. */
    *parsed = (struct parsed_datetime){.when = {.year = 1970, .month = 1, .day = 1}};
    struct reading reading = {scanner_of(text), pattern, parsed, ABSENT, ABSENT, ABSENT, ABSENT, .has_day = false};
    const struct pattern_part *last = &pattern->parts[pattern->count - 1];
    for (const struct pattern_part *part = pattern->parts; part <= last; part++) {
        while (part->letter && scan_char(&reading.in, ' '))
            continue;
        if (part->letter ? !scan_any_part(&reading, part, part < last && part[1].numeric)
                         : !scan_literal(&reading.in, part->literal))
            return false;
    }
    if (last->letter == 's' && scan_char(&reading.in, '.') && !scan_fraction(&reading.in, &parsed->when.nanos))
        return false;
    return scan_done(&reading.in) && resolve_hour(&reading, &parsed->when) && resolve_day(&reading, &parsed->when);
}
