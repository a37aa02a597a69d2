#include "unit.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/buf.h"
#include "base/time/datetime.h"
#include "base/time/zone.h"
#include "base/time/zone_rule.h"

static long reference_offset(time_t seconds)
{
    struct tm fields;
    assert_non_null(localtime_r(&seconds, &fields));
    return fields.tm_gmtoff;
}

static void use_reference_zone(const char *name)
{
    assert_int_equal(setenv("TZ", name, 1), 0);
    tzset();
}

static void offsets_match_localtime(void **state)
{
    (void)state;
    const char *names[] = {"Asia/Shanghai",    "America/New_York",  "Europe/Dublin", "Australia/Lord_Howe",
                           "America/Nuuk",     "Africa/Casablanca", "Pacific/Apia",  "Asia/Jerusalem",
                           "America/Santiago", "Etc/GMT+8"};
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO_ARENA arena = {0};
        struct err err;
        const struct zone *zone = zone_open(&arena, names[i], &err);
        assert_non_null(zone);
        use_reference_zone(names[i]);
        for (int round = 0; round < 10000; round++) {
            int64_t seconds = ((int64_t)next_random(&seed) >> 31) / 1800 * 1800 + 1500000000 / 1800 * 1800 - round % 2;
            struct datetime when = datetime_from_seconds(seconds, 7);
            zone_to_local(zone, &when);
            assert_int_equal(datetime_seconds(&when) - seconds, reference_offset(seconds));
            enum local_time kind = zone_to_utc(zone, &when);
            assert_true(kind == LOCAL_UNIQUE ? datetime_seconds(&when) == seconds : kind == LOCAL_REPEATED);
            assert_int_equal(when.nanos, 7);
        }
    }
}

static void rules_match_tzset(void **state)
{
    (void)state;
    const char *rules[] = {"AAA3BBB,J60/1:30,J300", "<+0330>-3:30<+0430>,79/24,263/24",
                           "AAA-10BBB-10:30,M10.5.0/-1,M4.1.6/50"};
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        struct zone_rule rule;
        assert_true(zone_rule_parse(bytes_of(rules[i]), &rule));
        use_reference_zone(rules[i]);
        for (int64_t at = 1000000000; at < 5000000000;) {
            struct zone_period period = zone_rule_period(&rule, at);
            assert_int_equal(period.offset, reference_offset(at));
            assert_int_equal(period.offset, reference_offset(period.end - 1));
            assert_int_not_equal(period.offset, reference_offset(period.end));
            at = period.end;
        }
    }
}

static void gaps_and_overlaps_are_told(void **state)
{
    (void)state;
    const struct {
        const char *zone, *local, *utc;
        enum local_time kind;
    } cases[] = {
        {"America/New_York", "2024-03-10 02:30:00", "2024-03-10 07:30:00", LOCAL_SKIPPED},
        {"America/New_York", "2024-11-03 01:30:00", "2024-11-03 05:30:00", LOCAL_REPEATED},
        {"America/New_York", "2124-03-12 02:00:00", "2124-03-12 07:00:00", LOCAL_SKIPPED},
        {"Pacific/Apia", "2011-12-30 12:00:00", "2011-12-30 22:00:00", LOCAL_SKIPPED},
        {"CTT", "1988-07-01 00:00:00", "1988-06-30 15:00:00", LOCAL_UNIQUE},
        {"GMT+8", "1988-07-01 00:00:00", "1988-06-30 16:00:00", LOCAL_UNIQUE},
        {"UTC-3", "2024-01-01 00:00:00", "2024-01-01 03:00:00", LOCAL_UNIQUE},
        {"+05:45", "2024-01-01 06:00:00", "2024-01-01 00:15:00", LOCAL_UNIQUE},
        {"Z", "2024-01-01 06:00:00", "2024-01-01 06:00:00", LOCAL_UNIQUE},
        {"GMT+08:00", "0000-00-00 01:00:00", "0000-00-00 01:00:00", LOCAL_UNIQUE},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_ARENA arena = {0};
        struct err err;
        struct parsed_datetime parsed;
        char text[DATETIME_TEXT_MAX];
        assert_true(datetime_parse(bytes_of(cases[i].local), &parsed));
        assert_int_equal(zone_to_utc(zone_open(&arena, cases[i].zone, &err), &parsed.when), cases[i].kind);
        *datetime_format(text, &parsed.when) = '\0';
        assert_string_equal(text, cases[i].utc);
    }
}

static void unknown_names_are_refused(void **state)
{
    (void)state;
    const char *names[] = {
        "", "Asia", "Asia/Shangai", "GMT+25", "../zoneinfo/UTC", "/usr/share/zoneinfo/UTC", "localtime", "leapseconds"};
    AUTO_ARENA arena = {0};
    struct err err;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_null(zone_open(&arena, names[i], &err));
        assert_int_equal(err.kind, ERR_CONFIG);
    }
    assert_int_equal(setenv("TZDIR", "/usr/share/zoneinfo/Asia", 1), 0);
    assert_non_null(zone_open(&arena, "Shanghai", &err));
    assert_int_equal(unsetenv("TZDIR"), 0);
}

static void files_must_be_whole(void **state)
{
    (void)state;
    char content[8192];
    FILE *file = fopen("/usr/share/zoneinfo/Asia/Shanghai", "rb");
    assert_non_null(file);
    size_t size = fread(content, 1, sizeof content, file);
    assert_int_equal(fclose(file), 0);
    AUTO_ARENA arena = {0};
    struct err err;
    for (size_t cut = 0; cut < size; cut++)
        assert_null(zone_from_tzif(&arena, "cut", (struct bytes){content, cut}, &err));
    content[4] = '\0'; /* As version 1, which has only the first block. */
    const struct zone *zone = zone_from_tzif(&arena, "old", (struct bytes){content, size}, &err);
    assert_non_null(zone);
    assert_int_equal(zone_offset_at(zone, 583718400), 9 * 3600);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(offsets_match_localtime),    cmocka_unit_test(rules_match_tzset),
        cmocka_unit_test(gaps_and_overlaps_are_told), cmocka_unit_test(unknown_names_are_refused),
        cmocka_unit_test(files_must_be_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
