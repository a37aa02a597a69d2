/* What a value parser accepts is written in a form that it reads back the same. A line break ends a date pattern. */
#include <math.h>
#include <stdlib.h>

#include "base/number/number.h"
#include "base/utf8.h"
#include "data/value_text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool parse_iso(struct bytes text, struct value *value, struct err *err)
{
    /* An offset could move the last day of the last year out of the range that can be read. */
    return value_parse_datetime(text, NULL, &(struct text_rules){0}, value, err) &&
           labs(value->as.datetime.year) != 100000000;
}

static void try_parser(bool (*parse)(struct bytes, struct value *, struct err *), struct bytes text)
{
    struct value value;
    struct err err = {0};
    AUTO_BUF first = {0};
    AUTO_BUF second = {0};
    if (!parse(text, &value, &err)) {
        if (!utf8_valid(bytes_of(err.text)))
            abort();
        return;
    }
    value_format_canonical(&first, value);
    if (!parse(buf_bytes(&first), &value, &err))
        abort();
    value_format_canonical(&second, value);
    if (!bytes_equal(buf_bytes(&first), buf_bytes(&second)))
        abort();
}

static void try_floats(struct bytes text)
{
    AUTO_BUF copy = {0};
    buf_add_bytes(&copy, text);
    char written[NUMBER_TEXT_MAX + 1];
    double wide;
    float narrow;
    if (double_parse(text, &wide) && !isnan(wide)) {
        *double_format(written, wide) = '\0';
        if (wide != strtod(buf_text(&copy), NULL) || wide != strtod(written, NULL))
            abort();
    }
    if (float_parse(text, &narrow) && !isnan(narrow)) {
        *float_format(written, narrow) = '\0';
        if (narrow != strtof(buf_text(&copy), NULL) || narrow != strtof(written, NULL))
            abort();
    }
}

static void try_pattern(struct bytes text)
{
    AUTO_ARENA arena = {0};
    AUTO_BUF out = {0};
    struct bytes first;
    struct err err;
    struct parsed_datetime parsed;
    if (!bytes_next_part(&text, '\n', &first) || !text.data)
        return;
    const char *source = arena_copy(&arena, first.data, first.size);
    const struct date_pattern *pattern = date_pattern_compile(&arena, source, text.size % 2 ? "zh" : "en", &err);
    if (pattern && (date_pattern_parse(pattern, text, &parsed) || datetime_parse(text, &parsed)))
        date_pattern_format(pattern, &parsed.when, parsed.offset, &out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes text = {(const char *)data, size};
    try_parser(value_parse_integer, text);
    try_parser(value_parse_decimal, text);
    try_parser(value_parse_bool, text);
    try_parser(parse_iso, text);
    try_floats(text);
    try_pattern(text);
    int64_t nanos, again;
    char written[DATETIME_TEXT_MAX];
    if (duration_parse(text, &nanos) &&
        (!duration_parse(bytes_between(written, duration_format(written, nanos)), &again) || again != nanos))
        abort();
    return 0;
}
