/* Cursor columns as points on a line, and the arithmetic of the overlap. */
#include "base/time/datetime.h"
#include "base/time/zone.h"
#include "sql/read/increment/advance.h"
#include "unit.h"

#define SECOND MICROS_PER_SECOND
#define MINUTE (60 * SECOND)
#define HOUR (3600 * SECOND)
#define DAY (24 * HOUR)
#define JAN_31 (INT64_C(1706659200) * SECOND) /* 2024-01-31 00:00:00 */

static const struct field id = {.name = "c", .type = TYPE_INT};
static const struct field date = {.name = "c", .type = TYPE_DATE};
static const struct field text = {.name = "c", .type = TYPE_TEXT};
static const struct field instant = {.name = "c", .type = TYPE_INSTANT};
static const struct field seconds = {.name = "c", .type = TYPE_TIMESTAMP, .flags = FIELD_SCALED, .scale = 0};
static const struct field millis = {.name = "c", .type = TYPE_TIMESTAMP, .flags = FIELD_SCALED, .scale = 3};
static const struct field loose = {.name = "c", .type = TYPE_TIMESTAMP, .flags = FIELD_LOOSE};

/* Like a session whose zone repeats the hour from 02:00, this driver has no literal for a time in that hour. */
static bool add_literal(struct buf *out, struct value value, const struct field *field, bool exact)
{
    assert_true(exact);
    assert_int_equal(value.type, field->type);
    if (value.as.datetime.hour == 2)
        return false;
    char written[DATETIME_TEXT_MAX];
    buf_printf(out, "<%.*s>", BYTES_ARGS(bytes_between(written, datetime_format(written, &value.as.datetime))));
    return true;
}

static const struct sql_driver driver = {.add_literal = add_literal};

static struct cursor_type choose(const struct field *field, const char *sample, enum epoch_unit unit,
                                 const struct zone *zone)
{
    struct cursor_type type;
    struct err err;
    assert_int_equal(cursor_type_needs_sample(field), sample != NULL);
    if (!cursor_type_choose(&type, field, sample, unit, zone, &err))
        fail_msg("%s", err.text);
    return type;
}

static void assert_refused(const struct field *field, const char *sample, enum epoch_unit unit, const char *message)
{
    struct cursor_type type;
    struct err err;
    assert_false(cursor_type_choose(&type, field, sample, unit, NULL, &err));
    assert_int_equal(err.kind, ERR_CONFIG);
    assert_contains(err.text, message);
}

static int64_t parse(struct cursor_type type, const char *value)
{
    int64_t point = 0;
    struct err err;
    if (!cursor_type_parse(&type, value, &point, &err))
        fail_msg("%s", err.text);
    return point;
}

static void assert_unreadable(struct cursor_type type, const char *value, const char *message)
{
    int64_t point;
    struct err err;
    assert_false(cursor_type_parse(&type, value, &point, &err));
    assert_contains(err.text, message);
}

/* Checks the point's text in a saved cursor and in SQL, and that the saved text reads back. */
static void assert_written(struct cursor_type type, int64_t point, const char *saved, const char *literal)
{
    AUTO_BUF out = {0};
    cursor_type_format(&out, &type, point);
    assert_string_equal(buf_text(&out), saved);
    assert_int_equal(parse(type, saved), point);
    buf_clear(&out);
    assert_true(cursor_type_add_literal(&out, &type, &driver, point));
    assert_string_equal(buf_text(&out), literal);
}

static void ids_are_their_own_points(void **state)
{
    (void)state;
    struct cursor_type type = choose(&id, NULL, EPOCH_NONE, NULL);
    assert_int_equal(type.kind, CURSOR_ID);
    assert_written(type, -42, "-42", "-42");
    assert_int_equal(parse(type, "9223372036854775806"), INT64_MAX - 1);
    assert_unreadable(type, "9223372036854775807", "too large");
    assert_unreadable(type, "-9223372036854775808", "too large");
    assert_unreadable(type, "2024-01-31", "whole number");

    static const struct field whole = {.name = "c", .type = TYPE_DECIMAL, .flags = FIELD_SCALED};
    assert_int_equal(choose(&whole, NULL, EPOCH_NONE, NULL).kind, CURSOR_ID);
    assert_int_equal(choose(&loose, "17", EPOCH_NONE, NULL).kind, CURSOR_ID);
}

static void epochs_count_in_their_unit(void **state)
{
    (void)state;
    AUTO_ARENA arena = {0};
    const struct zone *east = zone_from_transitions(&arena, "east", 8 * 3600, NULL, 0);
    struct cursor_type type = choose(&id, NULL, EPOCH_SECONDS, east);
    assert_written(type, JAN_31, "1706659200", "1706659200");
    assert_written(choose(&id, NULL, EPOCH_MILLISECONDS, east), JAN_31 + 5000, "1706659200005", "1706659200005");
    assert_unreadable(type, "1706659200000000", "too large");
    /* `state reset --to` may give a time. */
    assert_int_equal(parse(type, "2024-01-31 08:00:00.9"), JAN_31);
}

static void dates_and_timestamps_step_by_their_precision(void **state)
{
    (void)state;
    struct cursor_type days = choose(&date, NULL, EPOCH_NONE, NULL);
    assert_written(days, JAN_31, "2024-01-31", "<2024-01-31 00:00:00>");
    assert_int_equal(parse(days, "2024-01-31 23:59:59"), JAN_31);
    assert_int_equal(parse(days, "1969-12-31 12:00:00"), -DAY);
    assert_int_equal(parse(choose(&seconds, NULL, EPOCH_NONE, NULL), "2024-01-31 00:00:01.999"), JAN_31 + SECOND);
    struct cursor_type type = choose(&millis, NULL, EPOCH_NONE, NULL);
    assert_int_equal(parse(type, "2024-01-31 00:00:00.123999"), JAN_31 + 123000);
    assert_written(type, -1000, "1969-12-31 23:59:59.999", "<1969-12-31 23:59:59.999>");
    assert_unreadable(type, "08:00:00", "a time such as");
}

static void impossible_dates_are_no_points(void **state)
{
    (void)state;
    struct cursor_type type = choose(&seconds, NULL, EPOCH_NONE, NULL);
    assert_int_equal(parse(type, "0000-00-00 00:00:00"), NO_POINT);
    assert_int_equal(parse(type, "2023-02-31 00:00:00"), NO_POINT);
    assert_int_equal(cursor_type_floor(&type, NO_POINT), NO_POINT);
}

static void only_instants_heed_zones(void **state)
{
    (void)state;
    AUTO_ARENA arena = {0};
    const struct zone *east = zone_from_transitions(&arena, "east", 8 * 3600, NULL, 0);
    struct cursor_type type = choose(&instant, NULL, EPOCH_NONE, east);
    assert_int_equal(parse(type, "2024-01-31 08:00:00"), JAN_31);
    assert_int_equal(parse(type, "2024-01-31 05:30:00+05:30"), JAN_31);
    assert_written(type, JAN_31, "2024-01-31 00:00:00+00:00", "<2024-01-31 00:00:00>");

    struct field with_zone = instant;
    with_zone.zone = zone_from_transitions(&arena, "west", -5 * 3600, NULL, 0);
    assert_int_equal(parse(choose(&with_zone, NULL, EPOCH_NONE, east), "2024-01-31 00:00:00"), JAN_31 + 5 * HOUR);
    assert_int_equal(parse(choose(&seconds, NULL, EPOCH_NONE, east), "2024-01-31 08:00:00+08:00"), JAN_31 + 8 * HOUR);
}

static void text_bounds_follow_the_sample(void **state)
{
    (void)state;
    assert_written(choose(&text, "2020-05-05 10:00:00.25", EPOCH_NONE, NULL), JAN_31 + SECOND, "2024-01-31 00:00:01",
                   "'2024-01-31 00:00:01'");
    assert_written(choose(&loose, "2020-05-05", EPOCH_NONE, NULL), JAN_31, "2024-01-31", "'2024-01-31'");
    struct cursor_type iso = choose(&text, "2020-05-05T10:00:00+08:00", EPOCH_NONE, NULL);
    assert_written(iso, JAN_31, "2024-01-31 00:00:00", "'2024-01-31T00:00:00'");
    assert_true(iso.has_offset);
    assert_int_equal(iso.offset, 8 * 3600);
}

static void columns_that_do_not_sort_as_time_are_refused(void **state)
{
    (void)state;
    static const struct field price = {
        .name = "c", .type = TYPE_DECIMAL, .declared = "decimal(9,2)", .flags = FIELD_SCALED, .scale = 2};
    assert_refused(&price, NULL, EPOCH_NONE, "its type is decimal(9,2)");
    assert_refused(&seconds, NULL, EPOCH_SECONDS, "takes no unit");
    static const char *const samples[] = {"17", "", "31/01/2024", "2024-1-31 8:00:00", "2024-01-31 08:00"};
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        assert_refused(&text, samples[i], EPOCH_NONE, "neither an integer nor a time");
}

static void an_overlap_is_never_shortened(void **state)
{
    (void)state;
    struct sql_conn conn = {.driver = &driver};
    struct advance advance = {.conn = &conn, .type = choose(&id, NULL, EPOCH_NONE, NULL)};
    assert_int_equal(advance_step_back(&advance, 10, 1000), -990);
    assert_int_equal(advance_step_back(&advance, NO_POINT + 5, 1000), NO_POINT);
    assert_int_equal(advance_step_back(&advance, NO_POINT, 0), NO_POINT);

    advance.type = choose(&date, NULL, EPOCH_NONE, NULL);
    assert_int_equal(advance_step_back(&advance, JAN_31, 10 * MINUTE), JAN_31 - DAY);
    assert_int_equal(advance_step_back(&advance, JAN_31, 0), JAN_31);

    advance.type = choose(&seconds, NULL, EPOCH_NONE, NULL);
    assert_int_equal(advance_step_back(&advance, JAN_31, 1), JAN_31 - SECOND);
    assert_int_equal(advance_step_back(&advance, JAN_31 + 3 * HOUR, 10 * MINUTE), JAN_31 + HOUR + 50 * MINUTE);
    assert_int_equal(advance_exact_bound(&advance, JAN_31 + 2 * HOUR, 1), JAN_31 + 3 * HOUR);
}

static void a_range_is_half_open(void **state)
{
    (void)state;
    struct sql_conn conn = {.driver = &driver};
    struct advance advance = {.conn = &conn, .column = "c", .type = choose(&id, NULL, EPOCH_NONE, NULL)};
    static const struct {
        int64_t from, to;
        const char *sql;
    } cases[] = {{1, 5, "c >= 1 AND c < 5"}, {NO_POINT, 5, "c < 5"}, {1, NO_POINT, "c >= 1"}, {NO_POINT, NO_POINT, ""}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_BUF sql = {0};
        advance_add_range(&advance, &sql, cases[i].from, cases[i].to);
        assert_string_equal(buf_text(&sql), cases[i].sql);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_are_their_own_points),
        cmocka_unit_test(epochs_count_in_their_unit),
        cmocka_unit_test(dates_and_timestamps_step_by_their_precision),
        cmocka_unit_test(impossible_dates_are_no_points),
        cmocka_unit_test(only_instants_heed_zones),
        cmocka_unit_test(text_bounds_follow_the_sample),
        cmocka_unit_test(columns_that_do_not_sort_as_time_are_refused),
        cmocka_unit_test(an_overlap_is_never_shortened),
        cmocka_unit_test(a_range_is_half_open),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
