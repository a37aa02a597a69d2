#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/json/write.h"
#include "serve/runs/report_summary.h"
#include "unit.h"

static const struct json *summarise(const char *report, struct arena *arena)
{
    char path[64];
    int file = memfd_create("report", 0);
    assert_int_equal(write(file, report, strlen(report)), strlen(report));
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    const struct json *summary = report_summary_read(path, arena);
    (void)close(file);
    return summary;
}

static void assert_summary(const char *report, const char *expected)
{
    AUTO_ARENA arena = {0};
    AUTO_BUF text = {0};
    json_write(&text, summarise(report, &arena), 0);
    assert_string_equal(buf_text(&text), expected);
}

static void test_layout_and_order_do_not_matter(void **state)
{
    (void)state;
    assert_summary("{\"tables\":[{\"read\":1,\"error\":\"x\"}],\"read\":7}", "{\"read\":7}");
    assert_summary(" {\n\t\"read\" :\n7 , \"cursors\": [ {\"a\": [1, 2]} ]\n}\n",
                   "{\"read\":7,\"cursors\":[{\"a\":[1,2]}]}");
}

static void test_punctuation_in_strings_is_text(void **state)
{
    (void)state;
    assert_summary("{\"status\":\"\\\\\",\"error\":\"\\\"}],\\\"read\\\":1\",\"read\":2}",
                   "{\"error\":\"\\\"}],\\\"read\\\":1\",\"read\":2}");
}

static void test_a_report_that_breaks_off_early_gives_nothing(void **state)
{
    (void)state;
    assert_summary("", "null");
    assert_summary("{\"read\": 7, \"written\": 6", "null");
}

static void test_reading_stops_after_the_last_wanted_member(void **state)
{
    (void)state;
#define HEAD "{\"read\":4,\"written\":3,\"rejected\":1,\"bytes\":9,\"error\":null,\"nothingDone\":null,\"cursors\":null"
    assert_summary(HEAD ",\"tables\":[{", HEAD "}");
}

static void test_a_long_list_is_cut_after_a_whole_item(void **state)
{
    (void)state;
    enum { ITEMS = 100000 };
    static const char item[] = "{\"table\":\"a,b\",\"at\":5}";
    AUTO_ARENA arena = {0};
    AUTO_BUF report = {0};
    buf_add_text(&report, "{\"cursors\":[");
    for (int i = 0; i < ITEMS; i++)
        buf_printf(&report, "%s%s", i > 0 ? "," : "", item);
    buf_add_text(&report, "],\"written\":3}");
    const struct json *summary = summarise(buf_text(&report), &arena);
    const struct json *cursors = json_get(summary, "cursors");
    assert_non_null(cursors);
    assert_int_equal(cursors->count, SUMMARY_MAX_MEMBER_BYTES / sizeof item);
    assert_int_equal(json_get_int(&cursors->items[cursors->count - 1], "at", 0), 5);
    assert_int_equal(json_get_int(summary, "written", 0), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_layout_and_order_do_not_matter),
        cmocka_unit_test(test_punctuation_in_strings_is_text),
        cmocka_unit_test(test_a_report_that_breaks_off_early_gives_nothing),
        cmocka_unit_test(test_reading_stops_after_the_last_wanted_member),
        cmocka_unit_test(test_a_long_list_is_cut_after_a_whole_item),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
