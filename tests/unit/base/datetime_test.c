#include "unit.h"

#include "base/bytes.h"
#include "parsed_text.h"

static void the_calendar_matches_gmtime(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 100000; i++) {
        time_t seconds = (int64_t)next_random(&seed) >> (12 + i % 30);
        struct tm expected;
        assert_non_null(gmtime_r(&seconds, &expected));
        struct datetime when = datetime_from_seconds(seconds, (uint32_t)(i % 2 ? next_random(&seed) % 1000000000 : 0));
        assert_true(when.year == expected.tm_year + 1900 && when.month == expected.tm_mon + 1 &&
                    when.day == expected.tm_mday && when.hour == expected.tm_hour && when.minute == expected.tm_min &&
                    when.second == expected.tm_sec);
        assert_int_equal(datetime_seconds(&when), seconds);
        assert_int_equal(weekday_of(datetime_days(&when)), expected.tm_wday);

        char text[DATETIME_TEXT_MAX];
        struct parsed_datetime parsed;
        assert_true(datetime_parse(bytes_between(text, datetime_format(text, &when)), &parsed));
        assert_int_equal(datetime_seconds(&parsed.when), seconds);
        assert_int_equal(parsed.when.nanos, when.nanos);
    }
}

static void common_spellings_are_read(void **state)
{
    (void)state;
    const char *cases[][2] = {
        {"2024-01-02", "2024-01-02"},
        {"2024/1/2 3:4:5", "2024-01-02 03:04:05"},
        {"2024.1.02", "2024-01-02"},
        {"2024年1月2日 3:04", "2024-01-02 03:04:00"},
        {"20240102", "2024-01-02"},
        {"20240102030405", "2024-01-02 03:04:05"},
        {"20240102T030405Z", "2024-01-02 03:04:05+00:00"},
        {"2024-01-02T03:04:05.678+08", "2024-01-02 03:04:05.678+08:00"},
        {"2024-01-02 03:04:05 -0330", "2024-01-02 03:04:05-03:30"},
        {"1900-01-02 03:04:05+08:05:43", "1900-01-02 03:04:05+08:05:43"},
        {"2024-01-02 03:04:05.123456789000", "2024-01-02 03:04:05.123456789"},
        {"0044-03-15 12:00:00+00 BC", "-0043-03-15 12:00:00+00:00"},
        {"0001-01-01 BC", "0000-01-01"},
        {"294276-12-31", "294276-12-31"},
        {"0000-00-00 08:15:00", "0000-00-00 08:15:00"},
        {"2021-02-31", "2021-02-31"},
        {"3:04:05.50", "03:04:05.5"},
        {"-Infinity", "-infinity"},
    };
    struct parsed_datetime parsed;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (!datetime_parse(bytes_of(cases[i][0]), &parsed))
            fail_msg("%s is refused", cases[i][0]);
        assert_string_equal(parsed_text(&parsed), cases[i][1]);
    }
    const char *bad[] = {"",
                         "2024",
                         "24-01-02",
                         "01/02/2024",
                         "2024-13-01",
                         "2024-01-32",
                         "2024-01/02",
                         "2024-01-02 ",
                         "2024-01-0203:04",
                         "2024-01-02x",
                         "2024-01-02.5",
                         "2024-01-02Z",
                         "2024-01-02 24:00:00",
                         "2024-01-02 03:60:00",
                         "2024-01-02 03:04:60",
                         "2024-01-02 03:04:05.",
                         "2024-01-02 03:04:055",
                         "2024-01-02 03:04:05.1234567891",
                         "2024-01-02 03:04:05+19",
                         "2024-01-02 03:04:05 x",
                         "2024-0:-02",
                         "1704164645",
                         "0000-01-01 BC",
                         "today"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        if (datetime_parse(bytes_of(bad[i]), &parsed))
            fail_msg("%s is taken", bad[i]);
}

static void durations_keep_sign_and_hours(void **state)
{
    (void)state;
    const char *cases[] = {"00:00:00", "-00:00:01.5", "100:00:01", "10:00:00.000007", "-2562047:47:16.854775808"};
    int64_t nanos;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char text[DATETIME_TEXT_MAX];
        assert_true(duration_parse(bytes_of(cases[i]), &nanos));
        *duration_format(text, nanos) = '\0';
        assert_string_equal(text, cases[i]);
    }
    assert_true(duration_parse(bytes_of("+1:2"), &nanos) && nanos == 3720 * NANOS_PER_SECOND);
    const char *bad[] = {"", "1", "1:60", "1:00:60", "2562047:47:16.854775808", "1:00:00 "};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(duration_parse(bytes_of(bad[i]), &nanos));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_calendar_matches_gmtime),
        cmocka_unit_test(common_spellings_are_read),
        cmocka_unit_test(durations_keep_sign_and_hours),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
