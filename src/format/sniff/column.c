#include "format/sniff/column.h"

#include <stdio.h>

#include "base/time/scanner.h"
#include "data/value_text.h"
#include "format/text/quick.h"

enum { LONGEST_VALUE = 120, FIRST_YEAR = 1000, LAST_YEAR = 9999, SURE_DIGITS = 18, NANOS_PER_MICRO = 1000 };

const char *const null_markers[NULL_MARKER_COUNT] = {"\\N", "NULL", "null"};

bool date_forms_init(struct date_forms *forms, const char *option, struct arena *arena, struct err *err)
{
    static const struct {
        const char *text;
        enum date_order order;
        bool only_if_asked;
    } days[] = {{"d/M/yyyy", ORDER_DAY_FIRST, false}, {"M/d/yyyy", ORDER_MONTH_FIRST, false},
                {"d-M-yyyy", ORDER_DAY_FIRST, false}, {"M-d-yyyy", ORDER_MONTH_FIRST, false},
                {"d.M.yyyy", ORDER_DAY_FIRST, false}, {"M.d.yyyy", ORDER_MONTH_FIRST, true},
                {"d MMM yyyy", ORDER_EITHER, false},  {"d-MMM-yyyy", ORDER_EITHER, false},
                {"MMM d, yyyy", ORDER_EITHER, false}};
    static const char *const times[] = {"", " H:mm", " H:mm:ss", " h:mm a", " h:mm:ss a"};
    _Static_assert(COUNT_OF(days) * COUNT_OF(times) <= MAX_DATE_FORMS, "each form has a bit");
    enum date_order order = !option                          ? ORDER_EITHER
                            : strcasecmp(option, "dmy") == 0 ? ORDER_DAY_FIRST
                            : strcasecmp(option, "mdy") == 0 ? ORDER_MONTH_FIRST
                                                             : ORDER_EITHER;
    *forms = (struct date_forms){.given = option && order == ORDER_EITHER};
    if (forms->given)
        return (forms->patterns[forms->count++] = date_pattern_compile(arena, option, "en_US", err)) ||
               err_wrap(err, "--dates");
    for (size_t i = 0; i < COUNT_OF(days); i++) {
        if (order == ORDER_EITHER ? days[i].only_if_asked : days[i].order != ORDER_EITHER && days[i].order != order)
            continue;
        for (size_t k = 0; k < COUNT_OF(times); k++) {
            const char *text = arena_printf(arena, "%s%s", days[i].text, times[k]);
            if (!text)
                return err_no_memory(err);
            forms->orders[forms->count] = days[i].order;
            if (!(forms->patterns[forms->count++] = date_pattern_compile(arena, text, "en_US", err)))
                return false;
        }
    }
    return true;
}

static void witness(struct witness *witness, struct bytes text, uint64_t line)
{
    if (witness->line > 0)
        return;
    AUTO_BUF shown = {0};
    value_describe(&shown, (struct value){TYPE_TEXT, {.bytes = text}});
    witness->line = line;
    (void)snprintf(witness->text, sizeof witness->text, "%s", buf_text(&shown));
}

/* The separator that follows the first digits, if it may be one of thousands. */
static struct bytes find_group(struct bytes text, char point)
{
    static const char *const groups[] = {",", ".", " ", "'", "\u00A0", "\u202F", "\u2019"};
    struct scanner in = scanner_of(text);
    (void)scan_char(&in, '-');
    in.at += digits_ahead(&in);
    for (size_t i = 0; i < COUNT_OF(groups) && !scan_done(&in) && *in.at != point; i++)
        if (scan_text(&in, groups[i]))
            return bytes_of(groups[i]);
    return bytes_of("");
}

/* 12E3 is more often a code than a number. */
static bool is_spelled_as_number(struct bytes text)
{
    struct scanner in = scanner_of(text);
    (void)scan_char(&in, '-');
    size_t whole = digits_ahead(&in);
    if (scan_done(&in) || (whole > 1 && *in.at == '0'))
        return false;
    in.at += whole;
    bool point = scan_char(&in, '.');
    size_t fraction = digits_ahead(&in);
    in.at += fraction;
    if (point ? fraction == 0 : whole == 0)
        return false;
    return scan_done(&in) || (scan_text(&in, "e") && (point || scan_char(&in, '-') || scan_char(&in, '+')));
}

static bool add_number(struct number_evidence *numbers, char point, struct bytes text)
{
    char plain[LONGEST_VALUE];
    struct bytes written = text, group = find_group(text, point);
    struct decimal decimal;
    int64_t integer;
    if ((group.size > 0 && numbers->group.size > 0 && !bytes_equal(group, numbers->group)) ||
        !number_style_respell((struct number_style){point, group}, &text, plain) || !is_spelled_as_number(text) ||
        !decimal_parse(text, &decimal))
        return false;
    if (group.size > 0)
        numbers->group = group;
    zeros_evidence_add(&numbers->zeros, written, point);
    numbers->whole_digits = MAX_OF(numbers->whole_digits, decimal_whole_digits(&decimal));
    numbers->scale = MAX_OF(numbers->scale, decimal_written_scale(&decimal));
    numbers->fraction |= decimal.fraction.size > 0;
    numbers->beyond_64_bits |= decimal.fraction.size == 0 && !int_parse(text, &integer);
    return true;
}

static unsigned add_numbers(struct column_evidence *column, struct bytes text, uint64_t line)
{
    struct scanner in = scanner_of(text);
    if (digits_ahead(&in) == text.size && text.size <= SURE_DIGITS && (*text.data != '0' || text.size == 1)) {
        for (size_t i = 0; i < COUNT_OF(column->numbers); i++) {
            column->numbers[i].whole_digits = MAX_OF(column->numbers[i].whole_digits, (int64_t)text.size);
            zeros_evidence_note(&column->numbers[i].zeros, 0, 0);
        }
        return GUESS_POINT | GUESS_COMMA;
    }
    bool point = (column->guesses & GUESS_POINT) && add_number(&column->numbers[0], '.', text);
    bool comma = (column->guesses & GUESS_COMMA) && add_number(&column->numbers[1], ',', text);
    if (point && comma && (column->numbers[0].fraction || column->numbers[1].fraction))
        witness(&column->ambiguous, text, line);
    return (point ? GUESS_POINT : 0) | (comma ? GUESS_COMMA : 0);
}

/* Takes only the dates and times that every database holds exactly. */
static bool add_datetime(struct column_evidence *column, const struct parsed_datetime *parsed, int first_year)
{
    const struct datetime *when = &parsed->when;
    if (!datetime_is_real(when) || when->year < first_year || when->year > LAST_YEAR ||
        when->nanos % NANOS_PER_MICRO != 0 || (parsed->has_offset && !parsed->has_date))
        return false;
    enum type type = parsed->has_offset  ? TYPE_INSTANT
                     : !parsed->has_date ? TYPE_TIME
                     : parsed->has_time  ? TYPE_TIMESTAMP
                                         : TYPE_DATE;
    unsigned shapes = column->shapes | 1U << type;
    if (shapes != 1U << type && shapes != (1U << TYPE_DATE | 1U << TYPE_TIMESTAMP))
        return false;
    column->shapes = shapes;
    return true;
}

static bool add_iso(struct column_evidence *column, struct bytes text)
{
    struct scanner in = scanner_of(text);
    size_t digits = digits_ahead(&in);
    struct parsed_datetime parsed;
    /* 12:30 may be a score or a ratio, and 20240131 is a number. */
    bool clock = digits == 2 && text.size >= 8 && text.data[2] == ':' && text.data[5] == ':';
    /* 2024.1.2 is as often a version. */
    bool version = text.size > 4 && text.data[4] == '.' && text.size < strlen("2024.01.02");
    return ((digits == 4 && !version) || clock) && text.data[text.size - 1] != 'C' && datetime_parse(text, &parsed) &&
           add_datetime(column, &parsed, 1);
}

static bool add_by_pattern(struct column_evidence *column, const struct date_forms *forms, struct bytes text,
                           uint64_t line)
{
    uint64_t left = column->values > 0 ? column->forms : (UINT64_C(1) << forms->count) - 1;
    column->forms = 0;
    for (; left; left &= left - 1) {
        int form = __builtin_ctzll(left);
        struct parsed_datetime parsed;
        if (!date_pattern_parse(forms->patterns[form], text, &parsed) || !add_datetime(column, &parsed, FIRST_YEAR))
            continue;
        if (column->forms && parsed.when.day != parsed.when.month)
            witness(&column->ambiguous, text, line);
        column->forms |= UINT64_C(1) << form;
    }
    return column->forms != 0;
}

void column_evidence_add(struct column_evidence *column, const struct date_forms *forms, struct bytes text,
                         uint64_t line)
{
    struct bytes value = bytes_trim(text);
    if (value.size == 0) {
        column->blanks = true;
        column->padding |= text.size > 0;
        return;
    }
    column->padding |= value.size < text.size;
    unsigned before = value.size <= LONGEST_VALUE ? column->guesses : 0, after = 0;
    if (before & (GUESS_POINT | GUESS_COMMA))
        after |= add_numbers(column, value, line);
    if ((before & GUESS_BOOL) && (bytes_is_any_case(value, "true") || bytes_is_any_case(value, "false")))
        after |= GUESS_BOOL;
    if ((before & GUESS_PATTERN) && add_by_pattern(column, forms, value, line))
        after |= GUESS_PATTERN;
    if ((before & GUESS_ISO) && add_iso(column, value))
        after |= GUESS_ISO;
    column->guesses &= after;
    if (!column->guesses && column->values > 0)
        witness(&column->counterexample, value, line);
    column->values++;
}

bool column_is_placeholder(struct bytes cell)
{
    static const char *const words[] = {"NA",  "N/A",  "N.A.",    "#N/A", "NaN", "Inf", "-Inf", "None",
                                        "nil", "null", "unknown", "-",    "--",  "?",   "."};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (bytes_is_any_case(cell, words[i]))
            return true;
    return false;
}
