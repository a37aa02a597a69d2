/* Parquet as a table format calls it, and the number of requests that reading takes. */
#include <inttypes.h>

#include "format/columnar/calendar.h"
#include "format/columnar/scaled.h"
#include "format/columnar/stored.h"
#include "format/parquet/hybrid.h"
#include "format/parquet/parquet.h"
#include "table_trials.h"
#include "unit.h"

enum { ROWS = 60000, BATCH_ROWS = 1000 };

static struct field fields[] = {
    {"key", TYPE_TEXT, .flags = FIELD_NOT_NULL},
    {"noise", .type = TYPE_INT},
    {"amount", TYPE_DECIMAL, .native = STORED_FIXED, .precision = 12, .scale = 2},
    {"more_noise", .type = TYPE_INT},
};
static const struct schema schema = {fields, COUNT_OF(fields), .named = true};

static void fill(struct batch *batch, size_t first, uint64_t *seed)
{
    struct err err;
    assert_true(batch_reset(batch, &schema, BATCH_ROWS, 1 << 20, &err));
    for (size_t number = first; number < first + BATCH_ROWS; number++) {
        size_t row = batch_add_row(batch, number);
        struct bytes key = bytes_of(arena_printf(&batch->arena, "k%06zu", number));
        struct bytes amount = bytes_of(arena_printf(&batch->arena, "-%zu.5", number));
        column_set(&batch->columns[0], row, (struct value){TYPE_TEXT, {.bytes = key}});
        column_set(&batch->columns[1], row, (struct value){TYPE_INT, {.natural = next_random(seed)}});
        column_set(&batch->columns[2], row, (struct value){number % 10 ? TYPE_DECIMAL : TYPE_NULL, {.bytes = amount}});
        column_set(&batch->columns[3], row, (struct value){TYPE_INT, {.natural = next_random(seed)}});
    }
}

static void write_file(struct buf *content, size_t group_size)
{
    struct memory_output output = memory_output(content);
    struct err err;
    for (size_t i = 0; i < schema.count; i++)
        parquet_store_as(&fields[i]);
    struct parquet_write_options options = {BLOCK_GZIP, "hoodie.orders", group_size};
    struct parquet_writer *writer = parquet_writer_open(&output.output, &schema, options, &err);
    assert_non_null(writer);
    struct batch batch = {0};
    uint64_t seed = 1;
    for (size_t first = 0; first < ROWS; first += BATCH_ROWS) {
        fill(&batch, first, &seed);
        assert_true(parquet_write(writer, &batch, &err));
    }
    uint64_t estimate = parquet_written(writer);
    parquet_add_metadata(writer, "filter", (struct bytes){"a\0b", 3});
    assert_true(parquet_finish(writer, &err));
    assert_int_equal(parquet_written(writer), content->size);
    assert_in_range(estimate, content->size * 3 / 4, content->size * 3 / 2);
    parquet_writer_close(writer);
    batch_free(&batch);
}

static size_t requests, bytes_requested;

static bool counted_read_at(struct input *input, uint64_t offset, char *out, size_t size, size_t *got, struct err *err)
{
    requests++;
    bytes_requested += size;
    return memory_read_at(input, offset, out, size, got, err);
}

static struct table_file *open_counted(struct memory_input *input, const struct buf *content)
{
    static const struct input_calls calls = {.read_at = counted_read_at};
    struct err err;
    *input = memory_input(buf_bytes(content), 0, SIZE_MAX);
    input->input.calls = &calls;
    requests = bytes_requested = 0;
    struct table_file *file = parquet_open(&input->input, content->size, (struct table_read_options){0}, &err);
    assert_non_null(file);
    return file;
}

/* Shows the last row. */
static size_t read_all(struct table_file *file, const struct schema *wanted, struct buf *last)
{
    struct batch batch = {0};
    struct err err;
    size_t rows = 0;
    assert_true(table_choose_names(file, wanted, &err));
    for (bool end = false; !end; rows += batch.rows)
        assert_true(batch_reset(&batch, wanted, SIZE_MAX, 1 << 20, &err) && table_next(file, &batch, &end, &err));
    buf_printf(last, "%" PRIu64, batch.ordinals[batch.rows - 1]);
    for (size_t i = 0; i < wanted->count; i++) {
        buf_add_char(last, ' ');
        value_describe(last, column_get(&batch.columns[i], batch.rows - 1));
    }
    batch_free(&batch);
    return rows;
}

static void columns_are_chosen_by_name(void **state)
{
    (void)state;
    AUTO_BUF content = {0};
    AUTO_BUF last = {0};
    struct memory_input input;
    write_file(&content, 0);
    assert_non_null(memmem(content.data, content.size, "hoodie.orders", 13));
    struct table_file *file = open_counted(&input, &content);
    assert_true(bytes_equal(parquet_metadata(file, "filter"), (struct bytes){"a\0b", 3}));
    assert_null(parquet_metadata(file, "other").data);
    assert_true(file->schema.fields[0].flags & FIELD_NOT_NULL);
    assert_int_equal(file->schema.fields[2].length, 6);
    struct field wanted[] = {{.name = "AMOUNT"}, {.name = "absent"}, {.name = "key"}};
    assert_int_equal(read_all(file, &(struct schema){wanted, .count = 3}, &last), ROWS);
    assert_string_equal(buf_text(&last), "60000 -59999.50 NULL \"k059999\"");
    /* The tail, and two columns that lie far apart. */
    assert_int_equal(requests, 3);
    assert_true(bytes_requested < content.size * 2 / 3);
    table_close(file);
}

static void row_groups_have_statistics_and_take_one_request(void **state)
{
    (void)state;
    AUTO_BUF content = {0};
    AUTO_BUF last = {0};
    AUTO_ARENA arena = {0};
    struct memory_input input;
    struct err err;
    write_file(&content, 1 << 20);
    struct table_file *file = open_counted(&input, &content);
    assert_true(file->part_count > 3);
    size_t first = file->parts[0].rows, end = first + file->parts[1].rows;
    struct parquet_statistics keys = {0}, amounts = {0};
    assert_true(parquet_statistics(file, 1, 0, &arena, &keys, &err) &&
                parquet_statistics(file, 1, 2, &arena, &amounts, &err));
    assert_true(bytes_is(keys.least.as.bytes, arena_printf(&arena, "k%06zu", first)));
    assert_true(bytes_is(keys.most.as.bytes, arena_printf(&arena, "k%06zu", end - 1)));
    assert_true(bytes_is(amounts.least.as.bytes, arena_printf(&arena, "-%zu.50", end - 1)));
    assert_true(bytes_is(amounts.most.as.bytes, arena_printf(&arena, "-%zu.50", first + 1)));
    assert_int_equal(amounts.nulls, (end - first) / 10);
    table_seek(file, 1, 2);
    assert_int_equal(read_all(file, &schema, &last), end - first);
    assert_contains(buf_text(&last), arena_printf(&arena, "%zu \"k%06zu\"", end, end - 1));
    assert_int_equal(requests, 2);
    table_close(file);
}

static void values_that_were_not_cast_are_refused(void **state)
{
    (void)state;
    AUTO_BUF content = {0};
    struct memory_output output = memory_output(&content);
    struct batch batch = {0};
    struct err err;
    uint64_t seed = 1;
    for (enum type wrong = TYPE_NULL; wrong <= TYPE_BOOL; wrong++) {
        struct parquet_writer *writer =
            parquet_writer_open(&output.output, &schema, (struct parquet_write_options){0}, &err);
        fill(&batch, 0, &seed);
        batch.columns[0].types[7] = (uint8_t)wrong;
        assert_false(parquet_write(writer, &batch, &err));
        assert_contains(err.text, "column key");
        parquet_writer_close(writer);
    }
    batch_free(&batch);
}

static void decimals_of_any_width_come_back(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (int round = 0; round < 5000; round++) {
        int digits = 1 + (int)(next_random(&seed) % 76), scale = (int)(next_random(&seed) % (unsigned)digits);
        char text[80], octets[32], back[200], *end = text + (round & 1);
        text[0] = '-';
        for (int i = 0; i < digits; i++) {
            if (i == digits - scale)
                *end++ = '.';
            *end++ = (char)(i == 0 || round % 7 == 0 ? '9' : '0' + next_random(&seed) % 10);
        }
        struct bytes units = {octets, scaled_size(digits)};
        scaled_parse_bytes(bytes_between(text, end), scale, octets, units.size);
        assert_true(
            bytes_equal(bytes_between(back, scaled_format_bytes(back, units, scale)), bytes_between(text, end)));
    }
}

/* The day numbers are those of java.util.GregorianCalendar. */
static void hybrid_days_are_julian_before_the_change(void **state)
{
    (void)state;
    static const struct {
        int64_t days;
        const char *date;
    } cases[] = {{-141427, "1582-10-15"}, {-141428, "1582-10-04"}, {-171596, "1500-02-29"}, {-719164, "0001-01-01"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct datetime when = datetime_from_days(cases[i].days);
        char text[DATETIME_TEXT_MAX];
        calendar_from_hybrid(&when);
        *date_format(text, &when) = '\0';
        assert_string_equal(text, cases[i].date);
    }
}

/* The example in Parquet's description of its encodings. */
static void old_bit_packing_has_the_highest_bit_first(void **state)
{
    (void)state;
    static const char packed[16] = {0x05, 0x39, 0x77};
    struct hybrid levels = hybrid_of_run((struct bytes){packed, 3}, 3, RUN_PACKED_HIGH_FIRST);
    uint32_t values[8];
    assert_true(hybrid_take(&levels, values, 8));
    assert_memory_equal(values, ((uint32_t[]){0, 1, 2, 3, 4, 5, 6, 7}), sizeof values);
    assert_false(hybrid_take(&levels, values, 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_are_chosen_by_name),
        cmocka_unit_test(row_groups_have_statistics_and_take_one_request),
        cmocka_unit_test(values_that_were_not_cast_are_refused),
        cmocka_unit_test(decimals_of_any_width_come_back),
        cmocka_unit_test(old_bit_packing_has_the_highest_bit_first),
        cmocka_unit_test(hybrid_days_are_julian_before_the_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
