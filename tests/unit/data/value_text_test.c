#include "unit.h"

#include "data/value_text.h"

#define JUNE_FIRST                                                                        \
    {                                                                                     \
        .datetime = {.year = 2024, .month = 6, .day = 1, .hour = 20, .nanos = 500000000 } \
    }

static void check_format(struct value value, const struct field *field, const struct text_rules *rules,
                         const char *expected)
{
    AUTO_BUF out = {0};
    struct err err;
    if (value_format(&out, value, field, rules, &err)) {
        assert_string_equal(buf_text(&out), expected);
    } else {
        assert_int_equal(err.kind, ERR_DIRTY_ROW);
        assert_int_equal(out.size, 0);
        assert_string_equal(err.text, expected);
    }
}

static void only_instants_pass_through_a_zone(void **state)
{
    (void)state;
    AUTO_ARENA arena = {0};
    struct err err;
    struct text_rules rules = {.zone = zone_open(&arena, "GMT+8", &err)};
    struct field field = {.zone = zone_open(&arena, "America/New_York", &err)};
    struct value instant = {TYPE_INSTANT, JUNE_FIRST}, timestamp = {TYPE_TIMESTAMP, JUNE_FIRST};
    check_format(timestamp, NULL, &rules, "2024-06-01 20:00:00.5");
    check_format(instant, NULL, &rules, "2024-06-02 04:00:00.5");
    check_format(instant, &field, &rules, "2024-06-01 16:00:00.5");
    rules.datetime_pattern = date_pattern_compile(&arena, "dd HH XXX", "en", &err);
    rules.time_pattern = date_pattern_compile(&arena, "HHmm", "en", &err);
    check_format(instant, NULL, &rules, "02 04 +08:00");
    check_format(timestamp, &field, &rules, "01 20 -04:00");
    check_format((struct value){TYPE_TIME, {.integer = 3660 * NANOS_PER_SECOND}}, NULL, &rules, "0101");
    check_format((struct value){TYPE_DURATION, {.integer = NANOS_PER_DAY}}, NULL, &rules, "24:00:00");
    AUTO_BUF out = {0};
    value_format_canonical(&out, instant);
    assert_string_equal(buf_text(&out), "2024-06-01 20:00:00.5+00:00");
}

static void bytes_are_decoded_or_refused(void **state)
{
    (void)state;
    struct value city = {TYPE_BYTES, {.bytes = {"a\xBA\xBC", 3}}};
    check_format(city, NULL, &(struct text_rules){0}, "0x61babc is not text in UTF-8");
    check_format(city, NULL, &(struct text_rules){.encoding = "GBK"}, "a杭");
    check_format(city, NULL, &(struct text_rules){.encoding = "ISO-8859-1"}, "aº¼");
    check_format(city, NULL, &(struct text_rules){.encoding = "US-ASCII"}, "0x61babc is not text in US-ASCII");
}

static void descriptions_are_short_and_printable(void **state)
{
    (void)state;
    AUTO_BUF out = {0};
    value_describe(&out, (struct value){TYPE_TEXT, {.bytes = {"中\"\n\0\x1B\xFF", 8}}});
    assert_string_equal(buf_text(&out), "\"中\\\"\\n\\x00\\x1b\\xff\"");
    static const char zeros[1000];
    for (enum type type = TYPE_DECIMAL; type <= TYPE_BYTES; type++) {
        buf_clear(&out);
        value_describe(&out, (struct value){type, {.bytes = {zeros, sizeof zeros}}});
        assert_in_range(out.size, 40, 60);
    }
}

/* "type value", or the reason. */
static void check_result(bool parsed, const struct value *value, const struct err *err, const char *expected)
{
    AUTO_BUF out = {0};
    buf_printf(&out, "%s ", parsed ? type_name(value->type) : err->text);
    if (parsed)
        value_format_canonical(&out, *value);
    else
        assert_int_equal(err->kind, ERR_DIRTY_ROW);
    if (parsed ? strcmp(buf_text(&out), expected) != 0 : !starts_with(buf_text(&out), expected))
        fail_msg("%s is not %s", buf_text(&out), expected);
}

static void numbers_are_parsed_without_loss(void **state)
{
    (void)state;
    const struct {
        bool (*parse)(struct bytes, struct value *, struct err *);
        const char *text, *expected;
    } cases[] = {
        {value_parse_integer, "1e3", "integer 1000"},
        {value_parse_integer, "-9223372036854775808.0", "integer -9223372036854775808"},
        {value_parse_integer, "9223372036854775808", "unsigned integer 9223372036854775808"},
        {value_parse_integer, "-9223372036854775809", "decimal -9223372036854775809"},
        {value_parse_integer, "1.9", "\"1.9\" is not a whole number"},
        {value_parse_integer, "NaN", "\"NaN\" is not a whole number"},
        {value_parse_integer, "", "\"\" is not an integer"},
        {value_parse_decimal, "1.50", "decimal 1.50"},
        {value_parse_decimal, "-inf", "decimal -Infinity"},
        {value_parse_decimal, "1,5", "\"1,5\" is not a number"},
        {value_parse_bool, "YES", "boolean true"},
        {value_parse_bool, "Off", "boolean false"},
        {value_parse_bool, "2", "\"2\" is not true or false"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct value value;
        struct err err;
        check_result(cases[i].parse(bytes_of(cases[i].text), &value, &err), &value, &err, cases[i].expected);
    }
}

static void dates_try_the_patterns_first(void **state)
{
    (void)state;
    AUTO_ARENA arena = {0};
    struct err err;
    const struct date_pattern *day_first = date_pattern_compile(&arena, "yyyy-dd-MM", "en", &err);
    const struct text_rules rules = {.extra_patterns = &day_first, .extra_pattern_count = 1};
    const struct {
        const struct date_pattern *pattern;
        const char *text, *expected;
    } cases[] = {
        {NULL, "2024-01-02", "timestamp 2024-02-01 00:00:00"},
        {NULL, "2024-01-02T03:04:05.678+08:00", "instant 2024-01-01 19:04:05.678+00:00"},
        {NULL, "2021/02/00", "timestamp 2021-02-00 00:00:00"},
        {NULL, "2023/02/29", "\"2023/02/29\" is not a day"},
        {NULL, "soon", "\"soon\" is not a date"},
        {day_first, "2024/01/02", "\"2024/01/02\" is not a date of the form yyyy-dd-MM"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct value value;
        bool parsed = value_parse_datetime(bytes_of(cases[i].text), cases[i].pattern, &rules, &value, &err);
        check_result(parsed, &value, &err, cases[i].expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_instants_pass_through_a_zone),    cmocka_unit_test(bytes_are_decoded_or_refused),
        cmocka_unit_test(descriptions_are_short_and_printable), cmocka_unit_test(numbers_are_parsed_without_loss),
        cmocka_unit_test(dates_try_the_patterns_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
