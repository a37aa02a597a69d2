#include "unit.h"

#include "base/time/date_pattern.h"
#include "parsed_text.h"

static const struct date_pattern *compile(struct arena *arena, const char *text, const char *locale)
{
    struct err err;
    const struct date_pattern *pattern = date_pattern_compile(arena, text, locale, &err);
    assert_non_null(pattern);
    return pattern;
}

static void fields_match_strftime(void **state)
{
    (void)state;
    AUTO_ARENA arena = {0};
    const struct date_pattern *pattern = compile(&arena, "yyyy yy MM MMM MMMM dd DDD E EEEE u HH hh a mm ss Z", "en");
    uint64_t seed = 1;
    for (int i = 0; i < 10000; i++) {
        time_t seconds = (int64_t)next_random(&seed) >> 30;
        struct tm fields;
        char expected[200];
        assert_true(strftime(expected, sizeof expected, "%Y __ %m %b %B %d %j %a %A %u %H %I %p %M %S %z",
                             gmtime_r(&seconds, &fields)) > 0);
        memcpy(expected + 5, expected + 2, 2);
        struct datetime when = datetime_from_seconds(seconds, 0);
        AUTO_BUF out = {0};
        date_pattern_format(pattern, &when, 0, &out);
        assert_string_equal(buf_text(&out), expected);
    }
}

static void patterns_are_written(void **state)
{
    (void)state;
    const char *cases[][4] = {
        {"yyyy年M月d日 E ah点 MMM", "zh_CN", "2024-11-03 15:00:00", "2024年11月3日 星期日 下午3点 十一月"},
        {"'at' k 'o''clock' ''K", "en", "2024-01-02 00:00:00", "at 24 o'clock '0"},
        {"ss.SSS ss.SSSSSS ss.S", "en", "2024-01-02 03:04:05.006789", "05.006 05.006789 05.006"},
        {"ss.S ss.SSSSSSSSSS", "en", "2024-01-02 03:04:05", "05.0 05.0000000000"},
        {"X XX XXX Z z", "en", "2024-01-02 03:04:05+08:00", "+08 +0800 +08:00 +0800 GMT+08:00"},
        {"X", "en", "2024-01-02 03:04:05-03:30", "-0330"},
        {"XXX", "en", "2024-01-02 03:04:05Z", "Z"},
        {"YYYY-MM-dd", "en", "2024-12-30", "2024-12-30"},
        {"YYYY ww W F", "en", "2024-12-30", "2025 01 5 5"},
        {"yyyy G", "en", "-0043-03-15", "0044 BC"},
        {"yyyy/MM/dd", "en", "-0043-03-15", "-0043/03/15"},
        {"yyyy/MMM/dd", "en", "0000-00-00", "0000/00/00"},
        {"yyyy", "en", "infinity", "infinity"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_ARENA arena = {0};
        AUTO_BUF out = {0};
        struct parsed_datetime parsed;
        assert_true(datetime_parse(bytes_of(cases[i][2]), &parsed));
        date_pattern_format(compile(&arena, cases[i][0], cases[i][1]), &parsed.when, parsed.offset, &out);
        assert_string_equal(buf_text(&out), cases[i][3]);
    }
}

static void parsing_takes_the_whole_text(void **state)
{
    (void)state;
    const char *cases[][3] = {
        {"yyyy-MM-dd HH:mm:ss", "2024-1-2 3:4:5", "2024-01-02 03:04:05"},
        {"yyyy-MM-dd HH:mm:ss", "2024-01-02 03:04:05.678", "2024-01-02 03:04:05.678"},
        {"yyyy-MM-dd HH:mm:ss", "2024-01-02 03:04:05+08", "refused"},
        {"yyyy-MM-dd HH:mm:ss", "2024-01-02 24:00:00", "refused"},
        {"yyyy-MM-dd", "2024-01-02 03:04:05", "refused"},
        {"yyyy-MM-dd", "2024-13-02", "refused"},
        {"yyyy-MM-dd", "", "refused"},
        {"yyyyMMdd", "20240102030405", "refused"},
        {"yyyyMMdd", "2024012", "refused"},
        {"yyyyMMddHHmmssSSS", "20240102030405006", "2024-01-02 03:04:05.006"},
        {"HH:mm:ss.SSS", "03:04:05.5", "03:04:05.5"},
        {"HH:mm:ss.S", "03:04:05.123456", "03:04:05.123456"},
        {"dd/MMM/yy", "02/june/24", "2024-06-02"},
        {"dd/MM/yy", "02/01/99", "1999-01-02"},
        {"yyyy MMM d", "2024 十一月  3", "2024-11-03"},
        {"h:mm a", "12:30 AM", "00:30:00"},
        {"a h:mm", "下午 1:30", "13:30:00"},
        {"hh:mm", "12:30", "12:30:00"},
        {"HH:mm a", "13:30 AM", "refused"},
        {"EEE MMM dd HH:mm:ss z yyyy", "Tue Jan 02 03:04:05 CST 2024", "2024-01-02 03:04:05+08:00"},
        {"EEE MMM dd yyyy", "Wed Jan 02 2024", "refused"},
        {"yyyy-MM-dd'T'HH:mmXXX", "2024-01-02T03:04-03:30", "2024-01-02 03:04:00-03:30"},
        {"yyyy-DDD", "2024-366", "2024-12-31"},
        {"yyyy-DDD", "2023-366", "refused"},
        {"yyyy-MM-DD", "2024-03-05", "refused"},
        {"yyyy-ww", "2024-10", "refused"},
        {"G y-M-d", "公元前 0044-3-15", "-0043-03-15"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_ARENA arena = {0};
        struct parsed_datetime parsed;
        bool taken = date_pattern_parse(compile(&arena, cases[i][0], "zh_CN"), bytes_of(cases[i][1]), &parsed);
        if (strcmp(taken ? parsed_text(&parsed) : "refused", cases[i][2]) != 0)
            fail_msg("%s by %s gives %s", cases[i][1], cases[i][0], taken ? parsed_text(&parsed) : "nothing");
    }
}

static void bad_patterns_are_refused(void **state)
{
    (void)state;
    const char *cases[][2] = {{"yyyy-MM-ddTHH", "letter T"}, {"'open", "never closed"}, {"XXXX", "XXX"}, {"", "empty"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_ARENA arena = {0};
        struct err err;
        assert_null(date_pattern_compile(&arena, cases[i][0], "en", &err));
        assert_int_equal(err.kind, ERR_CONFIG);
        assert_contains(err.text, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_match_strftime),
        cmocka_unit_test(patterns_are_written),
        cmocka_unit_test(parsing_takes_the_whole_text),
        cmocka_unit_test(bad_patterns_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
