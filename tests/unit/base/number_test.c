#include "unit.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "base/number/number.h"

enum { ROUNDS = 30000 };

static const char *show(double value, bool single)
{
    static char text[NUMBER_TEXT_MAX + 1];
    *(single ? float_format(text, (float)value) : double_format(text, value)) = '\0';
    return text;
}

static double reference_parse(const char *text, bool single)
{
    return single ? strtof(text, NULL) : strtod(text, NULL);
}

static int significant_digits(const char *text)
{
    int count = 0, zeros = 0;
    for (; *text && *text != 'e'; text++) {
        if (*text == '0') {
            zeros += count > 0;
        } else if (is_digit(*text)) {
            count += zeros + 1;
            zeros = 0;
        }
    }
    return count;
}

static void check_parse(const char *text, bool single)
{
    double expected = reference_parse(text, single), wide = 0;
    float narrow = 0;
    bool parsed = single ? float_parse(bytes_of(text), &narrow) : double_parse(bytes_of(text), &wide);
    double actual = single ? narrow : wide;
    bool fits = !isinf(expected) && (expected != 0 || significant_digits(text) == 0);
    if (parsed != fits || (parsed && (actual != expected || !signbit(actual) != !signbit(expected))))
        fail_msg("%s gives %d and %a, not %a", text, parsed, actual, expected);
}

/* The text reads back, no shorter one does, and of its length it is the nearest that does. */
static void check_shortest(double value, bool single)
{
    if (!isfinite(value) || value == 0)
        return;
    const char *text = show(value, single);
    int digits = significant_digits(text);
    char nearest[64], shorter[64];
    (void)snprintf(nearest, sizeof nearest, "%.*e", digits - 1, value);
    (void)snprintf(shorter, sizeof shorter, "%.*e", MAX_OF(digits - 2, 0), value);
    if (reference_parse(text, single) != value || (digits > 1 && reference_parse(shorter, single) == value) ||
        (reference_parse(nearest, single) == value && strtold(nearest, NULL) != strtold(text, NULL)))
        fail_msg("%a is written as %s", value, text);
    check_parse(text, single);
}

static void integers_match_printf(void **state)
{
    (void)state;
    uint64_t seed = 1, power = 1;
    for (int i = 0; i < ROUNDS; i++) {
        uint64_t bits = i < 40 ? power - (uint64_t)(i % 2) : next_random(&seed) >> i % 64, natural;
        power *= i % 2 ? 10 : 1;
        int64_t number = (int64_t)(i % 3 ? bits : ~bits), integer;
        char expected[32], actual[NUMBER_TEXT_MAX];
        (void)snprintf(expected, sizeof expected, "%" PRIu64, bits);
        *uint_format(actual, bits) = '\0';
        assert_string_equal(actual, expected);
        assert_true(uint_parse(bytes_of(actual), &natural) && natural == bits);
        (void)snprintf(expected, sizeof expected, "%" PRId64, number);
        *int_format(actual, number) = '\0';
        assert_string_equal(actual, expected);
        assert_true(int_parse(bytes_of(actual), &integer) && integer == number);
    }
}

static void integers_stop_at_their_limits(void **state)
{
    (void)state;
    int64_t integer;
    uint64_t natural;
    assert_true(int_parse(bytes_of("-9223372036854775808"), &integer) && integer == INT64_MIN);
    assert_true(int_parse(bytes_of("+0000000000000000000000007"), &integer) && integer == 7);
    assert_true(uint_parse(bytes_of("18446744073709551615"), &natural) && natural == UINT64_MAX);
    assert_false(uint_parse(bytes_of("18446744073709551616"), &natural));
    assert_false(uint_parse(bytes_of("-1"), &natural));
    const char *bad[] = {"", "-", "+", "1 ", " 1", "1.0", "--1", "9223372036854775808", "-9223372036854775809"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(int_parse(bytes_of(bad[i]), &integer));
}

static void floats_choose_their_notation(void **state)
{
    (void)state;
    const struct {
        double value;
        const char *text;
    } cases[] = {{12.345, "12.345"},
                 {3, "3"},
                 {1200, "1200"},
                 {0.0, "0"},
                 {-0.0, "-0"},
                 {0.001, "0.001"},
                 {999999999999999.9, "999999999999999.9"},
                 {1e15, "1e15"},
                 {1e-15, "0.000000000000001"},
                 {9e-16, "9e-16"},
                 {-1.5e-20, "-1.5e-20"},
                 {1e23, "1e23"},
                 {5e-324, "5e-324"},
                 {DBL_MAX, "1.7976931348623157e308"},
                 {NAN, "NaN"},
                 {INFINITY, "Infinity"},
                 {-INFINITY, "-Infinity"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(show(cases[i].value, false), cases[i].text);
    assert_string_equal(show(0.1F, true), "0.1");
    assert_string_equal(show(FLT_MAX, true), "3.4028235e38");
    assert_string_equal(show(16777216.0F, true), "16777216");
}

static void floats_are_shortest(void **state)
{
    (void)state;
    for (int exponent = -1074; exponent < 1024; exponent++) {
        double power = ldexp(1, exponent);
        check_shortest(power, false);
        check_shortest(nextafter(power, 0), false);
        check_shortest(nextafter(power, INFINITY), false);
        if (exponent >= -149 && exponent < 128) {
            check_shortest(power, true);
            check_shortest(nextafterf((float)power, 0), true);
        }
    }
    uint64_t seed = 2;
    for (int i = 0; i < ROUNDS; i++) {
        uint64_t bits = next_random(&seed);
        double wide;
        float narrow;
        memcpy(&wide, &bits, sizeof wide);
        memcpy(&narrow, &bits, sizeof narrow);
        check_shortest(wide, false);
        check_shortest(narrow, true);
        check_shortest((double)(bits >> i % 64) / 1000, false);
    }
}

static void parsing_matches_strtod(void **state)
{
    (void)state;
    uint64_t seed = 3;
    char text[1300];
    for (int i = 0; i < ROUNDS; i++) {
        int range = i % 2 ? 700 : 90, exponent = (int)(next_random(&seed) % (unsigned)range) - range / 2;
        uint64_t whole = next_random(&seed) >> next_random(&seed) % 64;
        (void)snprintf(text, sizeof text, "%s%" PRIu64 ".%.*de%d", i % 5 ? "" : "-", whole, i % 4, i % 7, exponent);
        check_parse(text, false);
        check_parse(text, true);
        (void)snprintf(text, sizeof text, "%" PRIu64, whole); /* Many of these are exact ties. */
        check_parse(text, false);
        check_parse(text, true);
    }
    /* Halfway between two doubles, where a digit a thousand places on decides. */
    for (int i = 0; i < 300; i++) {
        double low = ldexp((double)(next_random(&seed) >> 11), i * 6 - 1100);
        (void)snprintf(text, sizeof text, "%.1100Le", ((long double)low + nextafter(low, INFINITY)) / 2);
        check_parse(text, false);
        text[1100] = '1';
        check_parse(text, false);
    }
}

static void parsing_refuses_what_is_no_number(void **state)
{
    (void)state;
    double value;
    const char *bad[] = {"", ".", "e5", "1e", "1e+", "0x10", "1,5", " 1", "1f", "-nan", "infinit", "1e309", "1e-400"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(double_parse(bytes_of(bad[i]), &value));
    assert_true(double_parse(bytes_of("-INF"), &value) && value == -INFINITY);
    assert_true(double_parse(bytes_of("nan"), &value) && isnan(value));
    assert_true(double_parse(bytes_of("0e-9999"), &value) && value == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_match_printf),        cmocka_unit_test(integers_stop_at_their_limits),
        cmocka_unit_test(floats_choose_their_notation), cmocka_unit_test(floats_are_shortest),
        cmocka_unit_test(parsing_matches_strtod),       cmocka_unit_test(parsing_refuses_what_is_no_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
