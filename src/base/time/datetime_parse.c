#include "base/time/datetime.h"

#include "base/time/scanner.h"
#include "base/word.h"

enum { LONGEST_YEAR = 8, LARGEST_OFFSET = 18 * 3600, ISO_DATE = 10, ISO_DATETIME = 19 };

/* Matches eight bytes against a layout such as "00:00:00". Byte i of `pairs` is then the two digits that start at i. */
static inline bool match_layout(const char *at, const char *layout, uint64_t digit_mask, uint64_t *pairs)
{
    uint64_t digits = word_load(at) ^ word_load(layout);
    *pairs = digits * 10 + (digits >> 8);
    return !(digits & ~digit_mask) && !((digits | (digits + EACH_BYTE(6))) & EACH_BYTE(0xF0));
}

/* "2024-01-02", alone or followed by " 03:04:05". */
static inline bool scan_iso(struct scanner *in, struct parsed_datetime *parsed)
{
    const uint64_t triple_mask = UINT64_C(0xFFFF00FFFF00FFFF);
    const char *at = in->at;
    ptrdiff_t size = in->end - at;
    uint64_t date, time = 0;
    if ((size != ISO_DATE && size < ISO_DATETIME) || !is_digit(at[0]) || !is_digit(at[1]) ||
        !match_layout(at + 2, "00-00-00", triple_mask, &date))
        return false;
    if (size > ISO_DATE && ((at[10] != ' ' && at[10] != 'T') || !match_layout(at + 11, "00:00:00", triple_mask, &time)))
        return false;
    parsed->when = (struct datetime){
        .year = (at[0] - '0') * 1000 + (at[1] - '0') * 100 + (uint8_t)date,
        .month = (uint8_t)(date >> 24),
        .day = (uint8_t)(date >> 48),
        .hour = (uint8_t)time,
        .minute = (uint8_t)(time >> 24),
        .second = (uint8_t)(time >> 48),
    };
    parsed->has_date = true;
    parsed->has_time = size > ISO_DATE;
    in->at += size > ISO_DATE ? ISO_DATETIME : ISO_DATE;
    return true;
}

static bool scan_field(struct scanner *in, int least, uint8_t *field)
{
    int value;
    if (!scan_number(in, least, 2, &value))
        return false;
    *field = (uint8_t)value;
    return true;
}

static inline bool scan_optional_fraction(struct scanner *in, uint32_t *nanos)
{
    return !scan_char(in, '.') || scan_fraction(in, nanos);
}

/* ":m[:s[.fraction]]" */
static bool scan_after_hour(struct scanner *in, struct datetime *when)
{
    if (!scan_char(in, ':') || !scan_field(in, 1, &when->minute))
        return false;
    return !scan_char(in, ':') || (scan_field(in, 1, &when->second) && scan_optional_fraction(in, &when->nanos));
}

static bool scan_time(struct scanner *in, struct parsed_datetime *parsed)
{
    struct datetime *when = &parsed->when;
    parsed->has_time = true;
    if (digits_ahead(in) == 6)
        return scan_field(in, 2, &when->hour) && scan_field(in, 2, &when->minute) && scan_field(in, 2, &when->second) &&
               scan_optional_fraction(in, &when->nanos);
    return scan_field(in, 1, &when->hour) && scan_after_hour(in, when);
}

static bool scan_joined_date(struct scanner *in, struct datetime *when)
{
    bool negative = scan_char(in, '-');
    int year;
    if (!scan_number(in, 4, LONGEST_YEAR, &year) || scan_done(in))
        return false;
    when->year = negative ? -year : year;
    if (scan_text(in, "年"))
        return scan_field(in, 1, &when->month) && scan_text(in, "月") && scan_field(in, 1, &when->day) &&
               scan_text(in, "日");
    char separator = *in->at++;
    return (separator == '-' || separator == '/' || separator == '.') && scan_field(in, 1, &when->month) &&
           scan_char(in, separator) && scan_field(in, 1, &when->day) && digits_ahead(in) == 0;
}

static bool scan_any_layout(struct scanner *in, struct parsed_datetime *parsed)
{
    struct datetime *when = &parsed->when;
    size_t digits = digits_ahead(in), size = (size_t)(in->end - in->at);
    if (digits == 1 || digits == 2)
        return scan_time(in, parsed);
    parsed->has_date = true;
    if (digits == 14 || (digits == 8 && (size == 8 || in->at[8] == ' ' || in->at[8] == 'T'))) {
        if (!scan_number(in, 4, 4, &when->year) || !scan_field(in, 2, &when->month) || !scan_field(in, 2, &when->day))
            return false;
    } else if (!scan_joined_date(in, when)) {
        return false;
    }
    return scan_done(in) || ((scan_char(in, ' ') || scan_char(in, 'T') || digits_ahead(in)) && scan_time(in, parsed));
}

bool offset_parse(struct bytes text, int32_t *offset)
{
    struct scanner in = scanner_of(text);
    int hours = 0, minutes = 0, seconds = 0;
    bool negative = scan_char(&in, '-');
    if (negative || scan_char(&in, '+')) {
        size_t digits = digits_ahead(&in);
        if (digits == 3 || !scan_number(&in, 1, 2, &hours))
            return false;
        if ((digits == 4 || scan_char(&in, ':')) && !scan_number(&in, 2, 2, &minutes))
            return false;
        if (digits < 4 && scan_char(&in, ':') && !scan_number(&in, 2, 2, &seconds))
            return false;
    } else if (!scan_text(&in, "Z")) {
        return false;
    }
    int size = hours * 3600 + minutes * 60 + seconds;
    *offset = negative ? -size : size;
    return scan_done(&in) && minutes < 60 && seconds < 60 && size <= LARGEST_OFFSET;
}

static bool parse_infinity(struct bytes text, struct parsed_datetime *parsed)
{
    bool negative = bytes_is_any_case(text, "-infinity");
    parsed->when.year = negative ? YEAR_MINUS_INFINITY : YEAR_INFINITY;
    parsed->has_date = true;
    return negative || bytes_is_any_case(text, "infinity") || bytes_is_any_case(text, "+infinity");
}

bool datetime_parse(struct bytes text, struct parsed_datetime *parsed)
{
    *parsed = (struct parsed_datetime){.when = {.year = 1970, .month = 1, .day = 1}};
    if (text.size < 3)
        return false;
    struct datetime *when = &parsed->when;
    struct scanner in = {text.data, text.data + text.size};
    if ((in.end[-1] | 0x20) == 'y')
        return parse_infinity(text, parsed);
    bool before_christ = in.end[-1] == 'C' && in.end[-2] == 'B' && in.end[-3] == ' ';
    in.end -= before_christ ? 3 : 0;
    if (scan_iso(&in, parsed) ? !scan_optional_fraction(&in, &when->nanos) : !scan_any_layout(&in, parsed))
        return false;
    if (!scan_done(&in)) {
        (void)scan_char(&in, ' ');
        parsed->has_offset = true;
        if (!offset_parse(bytes_between(in.at, in.end), &parsed->offset))
            return false;
    }
    if (before_christ) {
        if (!parsed->has_date || when->year < 1)
            return false;
        when->year = 1 - when->year;
    }
    return when->month <= 12 && when->day <= 31 && when->hour < 24 && when->minute < 60 && when->second < 60;
}

bool duration_parse(struct bytes text, int64_t *nanos)
{
    struct scanner in = scanner_of(text);
    bool negative = scan_char(&in, '-');
    if (!negative)
        (void)scan_char(&in, '+');
    int hours;
    struct datetime rest = {0};
    if (!scan_number(&in, 1, 9, &hours) || !scan_after_hour(&in, &rest) || !scan_done(&in) || rest.minute >= 60 ||
        rest.second >= 60)
        return false;
    __int128 total = (__int128)hours * 3600 * NANOS_PER_SECOND + datetime_nanos_of_day(&rest);
    if (total > (__int128)INT64_MAX + negative)
        return false;
    *nanos = (int64_t)(negative ? -total : total);
    return true;
}
