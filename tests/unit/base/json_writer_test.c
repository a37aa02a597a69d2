#include <math.h>

#include "base/json/write.h"
#include "unit.h"

static void write_sample(struct json_writer json)
{
    json_begin_object(&json, NULL);
    json_put_printf(&json, "a\"b", "%s\n%d", "x", 1);
    json_begin_array(&json, "rows");
    json_begin_object(&json, NULL);
    json_put_int(&json, "low", INT64_MIN);
    json_put_uint(&json, "high", UINT64_MAX);
    json_end_object(&json);
    json_put_string(&json, NULL, NULL);
    json_end_array(&json);
    json_begin_array(&json, "none");
    json_end_array(&json);
    json_put_fixed(&json, "nan", NAN, 1);
    json_put_fixed(&json, "half", 0.5, 2);
    json_put_bool(&json, "yes", true);
    json_end_object(&json);
}

static void test_compact_text_has_no_spaces(void **state)
{
    (void)state;
    AUTO_BUF out = {0};
    write_sample(json_compact(&out));
    assert_string_equal(buf_text(&out), "{\"a\\\"b\":\"x\\n1\",\"rows\":[{\"low\":-9223372036854775808,"
                                        "\"high\":18446744073709551615},null],\"none\":[],\"nan\":null,\"half\":0.50,"
                                        "\"yes\":true}");
}

static void test_only_the_outer_levels_are_broken_into_lines(void **state)
{
    (void)state;
    AUTO_BUF out = {0};
    write_sample(json_spaced(&out, 2));
    assert_string_equal(buf_text(&out), "{\n  \"a\\\"b\": \"x\\n1\",\n  \"rows\": [\n"
                                        "    {\"low\": -9223372036854775808, \"high\": 18446744073709551615},\n"
                                        "    null\n  ],\n  \"none\": [],\n  \"nan\": null,\n  \"half\": 0.50,\n"
                                        "  \"yes\": true\n}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_compact_text_has_no_spaces),
        cmocka_unit_test(test_only_the_outer_levels_are_broken_into_lines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
