#include "unit.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/number/decimal.h"

static struct decimal parsed(const char *text)
{
    struct decimal decimal;
    assert_true(decimal_parse(bytes_of(text), &decimal));
    return decimal;
}

static void writing_rounds_half_away_from_zero(void **state)
{
    (void)state;
    const struct {
        const char *text, *written;
        int scale;
        bool changed;
    } cases[] = {
        {"1.5", "1.500", 3, false},    {"+007.50", "7.5", 1, false},  {"1.005", "1.01", 2, true},
        {"-1.004", "-1.00", 2, true},  {"-9.995", "-10.00", 2, true}, {"-0.004", "0.00", 2, true},
        {"-0.005", "-0.01", 2, true},  {".5", "1", 0, true},          {"-0", "0", 0, false},
        {"1e-5", "0.00001", 5, false}, {"1.25E3", "1250", 0, false},  {"0e50", "0.0", 1, false},
        {"1250", "1300", -2, true},    {"49", "0", -2, true},         {"50", "100", -2, true},
        {"5", "0", -2, true},          {"-995.7", "-1000", -1, true}, {"1200", "1200", -2, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_BUF out = {0};
        struct decimal decimal = parsed(cases[i].text);
        assert_int_equal(decimal_write(&out, &decimal, cases[i].scale), cases[i].changed);
        assert_string_equal(buf_text(&out), cases[i].written);
    }
}

static void writing_matches_integer_arithmetic(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 20000; i++) {
        uint64_t millionths = next_random(&seed) >> (8 + i % 56), cents = (millionths + 5000) / 10000;
        char text[64], expected[64];
        (void)snprintf(text, sizeof text, "%" PRIu64 ".%03" PRIu64 "e-3", millionths / 1000, millionths % 1000);
        (void)snprintf(expected, sizeof expected, "%" PRIu64 ".%02" PRIu64, cents / 100, cents % 100);
        AUTO_BUF out = {0};
        struct decimal decimal = parsed(text);
        assert_int_equal(decimal_write(&out, &decimal, 2), millionths % 10000 != 0);
        assert_string_equal(buf_text(&out), expected);
    }
}

static void digits_are_counted(void **state)
{
    (void)state;
    const struct {
        const char *text;
        int whole, written, needed;
    } cases[] = {{"0.5", 0, 1, 1}, {"001.50", 1, 2, 1}, {"0.00", 0, 2, 0}, {"1200e-3", 1, 3, 1}, {"0.012e5", 4, 0, 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct decimal decimal = parsed(cases[i].text);
        assert_int_equal(decimal_whole_digits(&decimal), cases[i].whole);
        assert_int_equal(decimal_written_scale(&decimal), cases[i].written);
        assert_int_equal(decimal_needed_scale(&decimal), cases[i].needed);
    }
}

static void comparison_is_exact(void **state)
{
    (void)state;
    const char *rising[][2] = {
        {"-Infinity", "-inf"},
        {"-1e30", "-10e29"},
        {"-1.01", "-101e-2"},
        {"-1", "-1."},
        {"-0.0", "0e9"},
        {"1e-200000", ".1e-199999"},
        {"9007199254740992", "9007199254740992.0"},
        {"9007199254740992.0000000001", "90071992547409920000000001e-10"},
        {"Infinity", "+INF"},
        {"NaN", "nan"},
    };
    for (size_t i = 0; i < COUNT_OF(rising); i++) {
        for (size_t k = 0; k < COUNT_OF(rising); k++) {
            struct decimal a = parsed(rising[i][0]), b = parsed(rising[k][1]);
            assert_int_equal(decimal_compare(&a, &b), (i > k) - (i < k));
        }
    }
}

static void magnitudes_are_whole_and_fit(void **state)
{
    (void)state;
    uint64_t magnitude;
    struct decimal decimal = parsed("-1.8446744073709551615e19");
    assert_true(decimal_magnitude(&decimal, &magnitude) && magnitude == UINT64_MAX);
    const char *bad[] = {"18446744073709551616", "1.5", "1e200000", "NaN", "inf"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        decimal = parsed(bad[i]);
        assert_false(decimal_magnitude(&decimal, &magnitude));
    }
    assert_false(decimal_parse(bytes_of("1e200001"), &decimal));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writing_rounds_half_away_from_zero),
        cmocka_unit_test(writing_matches_integer_arithmetic),
        cmocka_unit_test(digits_are_counted),
        cmocka_unit_test(comparison_is_exact),
        cmocka_unit_test(magnitudes_are_whole_and_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
