#include "unit.h"

#include "base/clock.h"
#include "data/coerce/cast.h"
#include "fake_host.h"

#define INT(number) ((struct value){TYPE_INT, {.integer = (number)}})
#define UINT(number) ((struct value){TYPE_UINT, {.natural = (number)}})
#define DOUBLE(number) ((struct value){TYPE_DOUBLE, {.real = (number)}})
#define TEXT(text) ((struct value){TYPE_TEXT, {.bytes = {(text), sizeof(text) - 1}}})
#define DECIMAL(text) ((struct value){TYPE_DECIMAL, {.bytes = {(text), sizeof(text) - 1}}})
#define WHEN(type, ...) ((struct value){(type), {.datetime = {__VA_ARGS__}}})
#define NULL_VALUE ((struct value){.type = TYPE_NULL})

/* A cast of one column, called "c". */
struct fixture {
    struct arena arena;
    struct fake_host *fake;
    struct field from, to;
    struct fit_rules rules;
    struct batch batch;
    struct buf shown;
};

static int set_up(void **state)
{
    struct fixture *f = calloc(1, sizeof *f);
    if (!f)
        return -1;
    f->fake = fake_host_new(&f->arena, "writer");
    f->from.name = "c";
    *state = f;
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *f = *state;
    buf_free(&f->shown);
    batch_free(&f->batch);
    arena_free(&f->arena);
    free(f);
    return 0;
}

/* Casts the values as one batch, with the host's counts starting from zero. */
static bool cast_values(struct fixture *f, const struct value *values, size_t count, struct err *err)
{
    f->to.name = "c";
    f->fake->adjustments = NULL;
    const struct schema from = {.fields = &f->from, .count = 1}, to = {.fields = &f->to, .count = 1};
    assert_true(batch_reset(&f->batch, &from, count, 1 << 16, err));
    for (size_t i = 0; i < count; i++)
        column_set(&f->batch.columns[0], batch_add_row(&f->batch, i + 1), values[i]);
    struct cast *cast = cast_new(&from, &to, f->rules, &f->fake->host, err);
    assert_non_null(cast);
    bool ok = cast_apply(cast, &f->batch, err);
    cast_free(cast);
    f->batch.schema = NULL;
    return ok;
}

/* The row's value as text, or "rejected: " and the reason. */
static const char *show_row(struct fixture *f, size_t row)
{
    struct value value = column_get(&f->batch.columns[0], row);
    buf_clear(&f->shown);
    if (f->batch.fates[row] == ROW_REJECTED) {
        buf_printf(&f->shown, "rejected: %s", f->batch.rejections[row].reason);
    } else if (value.type == TYPE_NULL) {
        buf_add_text(&f->shown, "NULL");
    } else {
        assert_int_equal(value.type, f->to.type);
        value_format_canonical(&f->shown, value);
    }
    return buf_text(&f->shown);
}

static const char *cast_one(struct fixture *f, struct value value)
{
    struct err err;
    assert_true(cast_values(f, &value, 1, &err));
    return show_row(f, 0);
}

static void expect_exact(struct fixture *f, struct value value, const char *expected)
{
    assert_string_equal(cast_one(f, value), expected);
    assert_int_equal(fake_host_adjusted(f->fake, "c", ""), 0);
}

static void expect_adjusted(struct fixture *f, struct value value, const char *expected, const char *how)
{
    assert_string_equal(cast_one(f, value), expected);
    assert_int_equal(fake_host_adjusted(f->fake, "c", how), 1);
}

static void expect_rejected(struct fixture *f, struct value value, const char *reason)
{
    const char *shown = cast_one(f, value);
    assert_contains(shown, "rejected: ");
    assert_contains(shown, reason);
    assert_int_equal(fake_host_adjusted(f->fake, "c", ""), 0);
}

static void use_zone(struct fixture *f, const char *name)
{
    struct err err;
    f->fake->rules.zone = zone_open(&f->arena, name, &err);
    assert_non_null(f->fake->rules.zone);
}

static void integers_keep_to_their_range(void **state)
{
    struct fixture *f = *state;
    f->to = (struct field){.type = TYPE_INT, .declared = "tinyint", .flags = FIELD_RANGED, .min = -128, .max = 127};
    expect_exact(f, INT(127), "127");
    expect_exact(f, INT(-128), "-128");
    expect_rejected(f, INT(128), "128 is out of range for tinyint");
    expect_rejected(f, INT(-129), "out of range");
    expect_exact(f, TEXT("12"), "12");
    expect_exact(f, DECIMAL("12.00"), "12");
    expect_rejected(f, DECIMAL("12.5"), "would lose its fraction");
    expect_rejected(f, TEXT("twelve"), "is not a number");

    f->to = (struct field){.type = TYPE_INT};
    expect_exact(f, UINT(INT64_MAX), "9223372036854775807");
    expect_rejected(f, UINT((uint64_t)INT64_MAX + 1), "out of range");
    f->to = (struct field){.type = TYPE_UINT};
    expect_exact(f, DECIMAL("18446744073709551615"), "18446744073709551615");
    expect_rejected(f, DECIMAL("18446744073709551616"), "out of range");
    expect_rejected(f, INT(-1), "out of range");
}

static void rounding_is_counted_or_rejected_when_exact(void **state)
{
    struct fixture *f = *state;
    f->to = (struct field){.type = TYPE_DECIMAL, .flags = FIELD_SCALED, .precision = 5, .scale = 2};
    expect_exact(f, DECIMAL("999.99"), "999.99");
    expect_exact(f, DECIMAL("1.2500"), "1.25");
    expect_adjusted(f, DECIMAL("1.255"), "1.26", "rounded");
    expect_adjusted(f, DECIMAL("-1.254"), "-1.25", "rounded");
    expect_rejected(f, DECIMAL("1000"), "out of range");
    expect_rejected(f, DECIMAL("999.995"), "out of range");

    f->rules.exact = true;
    expect_exact(f, DECIMAL("1.2500"), "1.25");
    expect_rejected(f, DECIMAL("1.255"), "would not stay exactly");
}

static void floats_lose_only_fraction_digits(void **state)
{
    struct fixture *f = *state;
    f->to = (struct field){.type = TYPE_FLOAT, .flags = FIELD_FINITE};
    expect_exact(f, DOUBLE(0.5), "0.5");
    expect_adjusted(f, DECIMAL("0.123456789012"), "0.12345679", "rounded");
    expect_rejected(f, INT(16777217), "would lose digits before the point");
    expect_rejected(f, DOUBLE(1e300), "out of range");
    expect_rejected(f, DECIMAL("NaN"), "cannot be stored");
}

static void text_is_measured_in_characters_and_bytes(void **state)
{
    struct fixture *f = *state;
    f->to = (struct field){.type = TYPE_TEXT, .length = 3};
    expect_exact(f, TEXT("abc"), "abc");
    expect_exact(f, TEXT("日本語"), "日本語");
    expect_rejected(f, TEXT("abcd"), "is too long");
    expect_rejected(f, INT(1234), "is too long");
    f->to.max_bytes = 8;
    expect_rejected(f, TEXT("日本語"), "is too long");
}

static void spaces_and_zero_bytes_never_vanish_in_silence(void **state)
{
    struct fixture *f = *state;
    f->to = (struct field){.type = TYPE_TEXT, .flags = FIELD_PADDED | FIELD_NO_ZERO_BYTE, .length = 5};
    expect_adjusted(f, TEXT("ab "), "ab", "trailing spaces");
    expect_rejected(f, TEXT("a\0b"), "holds a zero byte");
    f->rules.strip_zero_bytes = true;
    expect_adjusted(f, TEXT("a\0b"), "ab", "zero bytes");

    f->rules.exact = true;
    expect_rejected(f, TEXT("ab "), "would not stay exactly");
    f->from.flags = FIELD_PADDED;
    expect_exact(f, TEXT("ab "), "ab");
}

static void fractions_of_a_second_round_as_the_target_does(void **state)
{
    struct fixture *f = *state;
    const struct value late = WHEN(TYPE_TIMESTAMP, 2023, 12, 31, 23, 59, 59, .nanos = 500000000);
    f->to = (struct field){.type = TYPE_TIMESTAMP, .flags = FIELD_SCALED};
    expect_adjusted(f, late, "2024-01-01 00:00:00", "rounded");
    f->to.rounding = ROUND_DOWN;
    expect_adjusted(f, late, "2023-12-31 23:59:59", "rounded");
    f->rules.exact = true;
    expect_rejected(f, late, "would not stay exactly");

    f->to = (struct field){.type = TYPE_DATE};
    expect_exact(f, WHEN(TYPE_TIMESTAMP, .year = 2024, 2, 29), "2024-02-29");
    expect_rejected(f, late, "would lose its time of day");
}

static void times_keep_to_their_range(void **state)
{
    struct fixture *f = *state;
    f->to = (struct field){.type = TYPE_INSTANT, .flags = FIELD_RANGED, .min = 1, .max = INT32_MAX};
    expect_exact(f, WHEN(TYPE_INSTANT, .year = 2038, 1, 19, 3, 14, 7), "2038-01-19 03:14:07+00:00");
    expect_rejected(f, WHEN(TYPE_INSTANT, .year = 2038, 1, 19, 3, 14, 8), "out of range");
    expect_rejected(f, WHEN(TYPE_INSTANT, .year = 1970, 1, 1), "out of range");
}

static void zones_convert_between_instants_and_wall_clocks(void **state)
{
    struct fixture *f = *state;
    use_zone(f, "America/New_York");
    f->to = (struct field){.type = TYPE_TIMESTAMP};
    expect_exact(f, WHEN(TYPE_INSTANT, .year = 2024, 6, 1, 12), "2024-06-01 08:00:00");
    expect_exact(f, WHEN(TYPE_TIMESTAMP, .year = 2024, 6, 1, 12), "2024-06-01 12:00:00");

    const struct value repeated = WHEN(TYPE_TIMESTAMP, .year = 2024, 11, 3, 1, 30);
    f->to = (struct field){.type = TYPE_INSTANT};
    expect_exact(f, WHEN(TYPE_TIMESTAMP, .year = 2024, 1, 1, 12), "2024-01-01 17:00:00+00:00");
    expect_rejected(f, WHEN(TYPE_TIMESTAMP, .year = 2024, 3, 10, 2, 30), "the zone skips");
    expect_adjusted(f, repeated, "2024-11-03 05:30:00+00:00", "earlier instant");
    f->rules.exact = true;
    expect_rejected(f, repeated, "would not stay exactly");
}

static void an_exact_job_does_not_guess_the_unit_of_a_number(void **state)
{
    struct fixture *f = *state;
    f->to = (struct field){.type = TYPE_INSTANT};
    expect_exact(f, INT(86400000), "1970-01-02 00:00:00+00:00");

    struct err err;
    f->fake->host.exact = true;
    assert_false(cast_values(f, &INT(86400), 1, &err));
    assert_int_equal(err.kind, ERR_CONFIG);
    assert_contains(err.text, "epochUnit");
    f->fake->rules.epoch_nanos = NANOS_PER_SECOND;
    expect_exact(f, INT(86400), "1970-01-02 00:00:00+00:00");
}

static void nulls_need_a_nullable_column(void **state)
{
    struct fixture *f = *state;
    f->to = (struct field){.type = TYPE_INT};
    expect_exact(f, NULL_VALUE, "NULL");
    expect_rejected(f, TEXT(""), "is not a number");
    f->rules.empty_as_null = true;
    expect_adjusted(f, TEXT(""), "NULL", "empty text");
    f->to.flags = FIELD_NOT_NULL;
    expect_rejected(f, NULL_VALUE, "the value is NULL, and the column is NOT NULL");
    expect_rejected(f, TEXT(""), "the text is empty, and the column is NOT NULL");
}

static void zero_dates_stay_only_where_the_target_holds_them(void **state)
{
    struct fixture *f = *state;
    const struct value zero = WHEN(TYPE_DATE, .year = 0);
    f->to = (struct field){.type = TYPE_DATE, .flags = FIELD_ZERO_DATE};
    expect_exact(f, zero, "0000-00-00");
    f->to.flags = 0;
    expect_adjusted(f, zero, "NULL", "written as NULL");
    f->to.flags = FIELD_NOT_NULL;
    expect_rejected(f, zero, "cannot hold this zero or impossible date");
    f->from.zero_dates = ZERO_DATES_ROUND;
    expect_adjusted(f, zero, "0001-01-01", "rounded to a real one");
}

static void a_batch_keeps_its_good_rows_and_the_values_as_read(void **state)
{
    struct fixture *f = *state;
    const struct value values[] = {DECIMAL("1.5"), DECIMAL("1.55"), DECIMAL("100"), NULL_VALUE, DECIMAL("2.04")};
    struct err err;
    f->to = (struct field){.type = TYPE_DECIMAL, .flags = FIELD_SCALED, .precision = 3, .scale = 1};
    assert_true(cast_values(f, values, COUNT_OF(values), &err));
    assert_int_equal(f->batch.marked, 1);
    assert_int_equal(f->batch.fates[2], ROW_REJECTED);
    assert_string_equal(show_row(f, 0), "1.5");
    assert_string_equal(show_row(f, 1), "1.6");
    assert_string_equal(show_row(f, 4), "2.0");
    assert_int_equal(fake_host_adjusted(f->fake, "c", "rounded"), 2);
    assert_true(bytes_is(column_get(&f->batch.as_read[0], 1).as.bytes, "1.55"));
}

static void hopeless_columns_are_refused_before_any_row(void **state)
{
    (void)state;
    struct field date = {.name = "born", .type = TYPE_DATE}, number = {.name = "age", .type = TYPE_INT};
    const struct schema from = {.fields = &date, .count = 1}, to = {.fields = &number, .count = 1};
    struct err err;
    assert_false(cast_check(&from, &to, &err));
    assert_int_equal(err.kind, ERR_CONFIG);
    assert_contains(err.text, "born (date) cannot go into age");
    assert_false(cast_check(&from, &(struct schema){0}, &err));
    assert_contains(err.text, "gives 1 columns, but the writer takes 0");
    date.flags = FIELD_LOOSE;
    assert_true(cast_check(&from, &to, &err));
}

#define CAST_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CAST_TEST(integers_keep_to_their_range),
        CAST_TEST(rounding_is_counted_or_rejected_when_exact),
        CAST_TEST(floats_lose_only_fraction_digits),
        CAST_TEST(text_is_measured_in_characters_and_bytes),
        CAST_TEST(spaces_and_zero_bytes_never_vanish_in_silence),
        CAST_TEST(fractions_of_a_second_round_as_the_target_does),
        CAST_TEST(times_keep_to_their_range),
        CAST_TEST(zones_convert_between_instants_and_wall_clocks),
        CAST_TEST(an_exact_job_does_not_guess_the_unit_of_a_number),
        CAST_TEST(nulls_need_a_nullable_column),
        CAST_TEST(zero_dates_stay_only_where_the_target_holds_them),
        CAST_TEST(a_batch_keeps_its_good_rows_and_the_values_as_read),
        cmocka_unit_test(hopeless_columns_are_refused_before_any_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
