#include "base/time/date_pattern_parts.h"

#include "base/number/digits.h"

enum { LONGEST_PATTERN = 256, LONGEST_FIELD = 24 };

const struct date_names month_names = {
    12,
    {
        {"January", "February", "March", "April", "May", "June", "July", "August", "September", "October", "November",
         "December"},
        {"Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"},
        {"一月", "二月", "三月", "四月", "五月", "六月", "七月", "八月", "九月", "十月", "十一月", "十二月"},
        {"1月", "2月", "3月", "4月", "5月", "6月", "7月", "8月", "9月", "10月", "11月", "12月"},
    }};
const struct date_names weekday_names = {
    7,
    {
        {"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"},
        {"Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"},
        {"星期日", "星期一", "星期二", "星期三", "星期四", "星期五", "星期六"},
        {"周日", "周一", "周二", "周三", "周四", "周五", "周六"},
    }};
const struct date_names half_day_names = {2, {{"AM", "PM"}, {"AM", "PM"}, {"上午", "下午"}, {"上午", "下午"}}};
const struct date_names era_names = {2, {{"BC", "AD"}, {"BC", "AD"}, {"公元前", "公元"}, {"公元前", "公元"}}};

static bool is_letter(char c)
{
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static int64_t step_of(const struct pattern_part *part)
{
    if (part->letter == 'S')
        return (int64_t)powers_of_ten[9 - MIN_OF(MAX_OF(part->count, 3), 9)];
    if (strchr("HkKh", part->letter))
        return 3600 * NANOS_PER_SECOND;
    return part->letter == 'm' ? 60 * NANOS_PER_SECOND : part->letter == 's' ? NANOS_PER_SECOND : NANOS_PER_DAY;
}

static bool add_field(struct date_pattern *pattern, const char **at, struct err *err)
{
    struct pattern_part *part = &pattern->parts[pattern->count++];
    part->letter = **at;
    if (!strchr("GyYMLwWDdFEuaHkKhmsSzZX", part->letter))
        return err_set(err, ERR_CONFIG, "the letter %c has no meaning; put plain text in single quotes", part->letter);
    for (; **at == part->letter; ++*at)
        part->count++;
    if (part->letter == 'X' && part->count > 3)
        return err_set(err, ERR_CONFIG, "an offset is X, XX or XXX");
    if (part->letter == 'L')
        part->letter = 'M';
    part->numeric = part->letter == 'M' ? part->count < 3 : !strchr("GEazZX", part->letter);
    struct pattern_part *before = pattern->count > 1 ? part - 1 : NULL;
    if (before && before->numeric && part->numeric)
        before->packed = part->packed = true;
    bool after_point = before && !before->letter && strchr(".,", before->literal.data[before->literal.size - 1]);
    part->fraction = part->letter == 'S' && (part->count >= 3 || after_point);
    pattern->shows_zone |= strchr("zZX", part->letter) != NULL;
    pattern->shows_era |= part->letter == 'G';
    pattern->shows_half_day |= part->letter == 'a';
    pattern->shows_week |= part->letter == 'w';
    pattern->step = MIN_OF(pattern->step, step_of(part));
    pattern->longest += (size_t)part->count + LONGEST_FIELD;
    return true;
}

static bool add_parts(struct date_pattern *pattern, char *literals, struct err *err)
{
    bool quoted = false;
    for (const char *at = pattern->text; *at;) {
        if (!quoted && is_letter(*at)) {
            if (!add_field(pattern, &at, err))
                return false;
        } else if (*at == '\'' && *++at != '\'') {
            quoted = !quoted;
        } else {
            if (pattern->count == 0 || pattern->parts[pattern->count - 1].letter)
                pattern->parts[pattern->count++].literal.data = literals;
            *literals++ = *at++;
            pattern->parts[pattern->count - 1].literal.size++;
            pattern->longest++;
        }
    }
    if (quoted)
        return err_set(err, ERR_CONFIG, "a quote is never closed");
    return pattern->count > 0 || err_set(err, ERR_CONFIG, "it is empty");
}

const struct date_pattern *date_pattern_compile(struct arena *arena, const char *pattern, const char *locale,
                                                struct err *err)
{
    size_t size = strlen(pattern);
    if (size > LONGEST_PATTERN) {
        err_record(err, ERR_CONFIG, "a date pattern may have at most %d bytes", LONGEST_PATTERN);
        return NULL;
    }
    struct date_pattern *compiled = ARENA_NEW(arena, struct date_pattern, 1);
    struct pattern_part *parts = ARENA_NEW(arena, struct pattern_part, size);
    char *text = arena_string(arena, pattern), *literals = arena_bytes(arena, size);
    if (!compiled || !parts || !text || !literals) {
        err_no_memory(err);
        return NULL;
    }
    *compiled = (struct date_pattern){
        .text = text,
        .parts = parts,
        .longest = DATETIME_TEXT_MAX,
        .step = NANOS_PER_DAY,
        .chinese = !locale || starts_with_any_case(locale, "zh"),
        .first_short_year = datetime_from_seconds(time(NULL), 0).year - 80,
    };
    if (add_parts(compiled, literals, err))
        return compiled;
    err_prefix(err, "date pattern \"%s\"", pattern);
    return NULL;
}

const char *date_pattern_text(const struct date_pattern *pattern)
{
    return pattern->text;
}

bool date_pattern_shows_zone(const struct date_pattern *pattern)
{
    return pattern->shows_zone;
}

int64_t date_pattern_step(const struct date_pattern *pattern)
{
    return pattern->step;
}

static inline char *put_number(char *out, int value, int least)
{
    if (least == 2 && value < 100)
        return put_two_digits(out, (unsigned)value);
    return put_padded(out, (uint64_t)value, least);
}

static char *put_name(char *out, const struct date_pattern *pattern, const struct pattern_part *part,
                      const struct date_names *names, int index)
{
    if (pattern->chinese)
        return put_text(out, names->text[NAME_CHINESE][index]);
    return put_text(out, names->text[part->count >= 4 ? NAME_ENGLISH : NAME_ENGLISH_SHORT][index]);
}

static char *put_year(char *out, const struct date_pattern *pattern, int count, int32_t year)
{
    if (year <= 0 && pattern->shows_era)
        year = 1 - year;
    *out = '-';
    out += year < 0;
    year = year < 0 ? -year : year;
    return put_number(out, count == 2 ? year % 100 : year, count);
}

static char *put_subsecond(char *out, const struct pattern_part *part, uint32_t nanos)
{
    int millis = (int)(nanos / NANOS_PER_MILLI);
    if (part->count <= 3) /* After a point, Java's "5" for 5 milliseconds would read as half a second. */
        return put_number(out, millis, part->fraction && millis > 0 ? 3 : part->count);
    int digits = MIN_OF(part->count, 9);
    return put_digits(put_digits(out, nanos / powers_of_ten[9 - digits], digits), 0, part->count - digits);
}

/* An offset is never cut short, since the text would then name another instant. */
static char *put_zone(char *out, const struct pattern_part *part, int32_t offset)
{
    if (part->letter == 'z')
        return offset == 0 ? put_text(out, "UTC") : offset_format(put_text(out, "GMT"), offset);
    if (part->letter == 'X' && offset == 0)
        return put_text(out, "Z");
    char *end = offset_format(out, offset);
    if (offset % 60 != 0 || (part->letter == 'X' && part->count == 3))
        return end;
    if (part->letter == 'X' && part->count == 1 && offset % 3600 == 0)
        return out + 3;
    memmove(out + 3, out + 4, 2);
    return out + 5;
}

static int day_of_year(const struct datetime *when)
{
    return (int)(datetime_days(when) - datetime_days(&(struct datetime){.year = when->year, .month = 1, .day = 1})) + 1;
}

/* Weeks start on Sunday, and belong to the year of their Saturday. */
static char *put_calendar_field(char *out, const struct date_pattern *pattern, const struct pattern_part *part,
                                const struct datetime *when)
{
    if (!datetime_is_real(when))
        return put_number(out, 0, part->count);
    int64_t days = datetime_days(when);
    int weekday = weekday_of(days);
    struct datetime saturday = datetime_from_days(days + 6 - weekday);
    switch (part->letter) {
    case 'E':
        return put_name(out, pattern, part, &weekday_names, weekday);
    case 'u':
        return put_number(out, weekday ? weekday : 7, part->count);
    case 'D':
        return put_number(out, day_of_year(when), part->count);
    case 'F':
        return put_number(out, (when->day + 6) / 7, part->count);
    case 'W':
        return put_number(out, (when->day + 12 - weekday) / 7, part->count);
    case 'w':
        return put_number(out, (day_of_year(&saturday) + 6) / 7, part->count);
    default:
        return put_year(out, pattern, part->count, saturday.year);
    }
}

static inline char *put_part(char *out, const struct date_pattern *pattern, const struct pattern_part *part,
                             const struct datetime *when, int32_t offset)
{
    switch (part->letter) {
    case 0:
        *out = part->literal.data[0];
        return part->literal.size == 1 ? out + 1 : mempcpy(out, part->literal.data, part->literal.size);
    /* Y is the week's year. Without a week beside it, it is taken as a slip for y, since it would move the last days of
     * December. */
    case 'Y':
    case 'y':
        if (part->letter == 'Y' && pattern->shows_week)
            break;
        return put_year(out, pattern, part->count, when->year);
    case 'M':
        if (part->numeric || when->month < 1 || when->month > 12)
            return put_number(out, when->month, MIN_OF(part->count, 2));
        return put_name(out, pattern, part, &month_names, when->month - 1);
    case 'd':
        return put_number(out, when->day, part->count);
    case 'H':
        return put_number(out, when->hour, part->count);
    case 'k':
        return put_number(out, when->hour ? when->hour : 24, part->count);
    case 'K':
        return put_number(out, when->hour % 12, part->count);
    case 'h':
        return put_number(out, (when->hour + 11) % 12 + 1, part->count);
    case 'm':
        return put_number(out, when->minute, part->count);
    case 's':
        return put_number(out, when->second, part->count);
    case 'S':
        return put_subsecond(out, part, when->nanos);
    case 'a':
        return put_name(out, pattern, part, &half_day_names, when->hour >= 12);
    case 'G':
        return put_name(out, pattern, part, &era_names, when->year > 0);
    case 'z':
    case 'Z':
    case 'X':
        return put_zone(out, part, offset);
    default:
        break;
    }
    return put_calendar_field(out, pattern, part, when);
}

void date_pattern_format(const struct date_pattern *pattern, const struct datetime *when, int32_t offset,
                         struct buf *out)
{
    char *at = buf_reserve(out, pattern->longest);
    if (!at)
        return;
    if (datetime_is_infinite(when))
        at = datetime_format(at, when);
    else
        for (size_t i = 0; i < pattern->count; i++)
            at = put_part(at, pattern, &pattern->parts[i], when, offset);
    buf_end_at(out, at);
}
