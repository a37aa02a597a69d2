/* Each fast path against the plain code that it stands for. */
#include "unit.h"

#include <stdlib.h>

#include "format/text/columns.h"
#include "format/text/quick.h"
#include "text_properties.h"

static void vector_and_portable_marks_equal_a_plain_search(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        char marks[MARK_COUNT], block[MARK_BLOCK];
        size_t count = 1 + next_random(&seed) % MARK_COUNT;
        for (size_t i = 0; i < count; i++)
            marks[i] = (char)next_random(&seed);
        uint64_t expected = 0;
        for (size_t i = 0; i < MARK_BLOCK; i++) {
            /* Neighbours of a mark are what trips arithmetic on words. */
            static const uint8_t flips[] = {0, 1, 0x80, 0x81, 0x7F, 0xFF, 2, 4, 8, 16, 32, 64};
            block[i] = (char)(marks[next_random(&seed) % count] ^ flips[next_random(&seed) % COUNT_OF(flips)]);
            expected |= (uint64_t)(memchr(marks, block[i], count) != NULL) << i;
        }
        struct mark_set set;
        mark_set_init(&set, (struct bytes){marks, count});
        assert_int_equal(marks_in_block(&set, block), expected);
        assert_int_equal(marks_in_block_portable(&set, block), expected);
        assert_int_equal(marks_in_pair(&set, word_load(block), word_load(block + 8)), (uint16_t)expected != 0);
        assert_int_equal(marks_in_pair_portable(&set, word_load(block), word_load(block + 8)), (uint16_t)expected != 0);
    }
}

static void copying_finds_a_mark_at_any_place(void **state)
{
    (void)state;
    struct mark_set set;
    mark_set_init(&set, (struct bytes){",", 1});
    for (size_t size = 1; size < 70; size++) {
        char *in = malloc(size), *out = malloc(size); /* Exact sizes, so that a sanitizer sees any overshoot. */
        for (size_t place = 0; place <= size; place++) {
            for (size_t i = 0; i < size; i++)
                in[i] = (char)(i == place ? ',' : '0' + i);
            assert_int_equal(copy_and_find_marks(&set, out, in, size), place < size);
            assert_memory_equal(in, out, size);
        }
        free(in);
        free(out);
    }
}

static bool convert_quickly(const struct text_column *column, struct bytes text, struct value *value)
{
    *value = (struct value){column->type, {.bytes = text}};
    if (column->type == TYPE_DECIMAL)
        return quick_decimal(text);
    return column->type == TYPE_INT ? quick_integer(text, &value->as)
                                    : quick_timestamp(text, column->date_sizes, &value->as);
}

static void quick_conversions_equal_the_general_ones(void **state)
{
    (void)state;
    static const char *const samples[] = {"12345678901", "-1234.567", "0.000001", "2024-02-29 23:59:58.123456789"};
    static const char changes[] = "0123456789-+.: eTZ/\x80\xB9";
    struct text_trial trial;
    start_trial(
        &trial,
        "{column: [{index: 0, type: 'long'}, {index: 0, type: 'double'}, {index: 0, type: 'date'},"
        "{index: 0, type: 'date', format: 'yyyy-MM-dd'}, {index: 0, type: 'date', format: 'yyyy-MM-dd HH:mm:ss'},"
        "{index: 0, type: 'date', format: 'yyyy-MM-dd HH:mm:ss.SSS'}]}",
        bytes_of(""));
    struct text_layout layout;
    struct text_columns columns = {0};
    assert_true(text_layout_init(&layout, &trial.config, quiet_host(&trial.arena), &trial.err) &&
                text_columns_parse(&layout, &trial.arena, &columns, &trial.err));
    uint64_t seed = 1, taken[6] = {0};
    for (size_t round = 0; round < 600000 && columns.count > 0; round++) {
        char text[64] = {0};
        const char *sample = samples[next_random(&seed) % COUNT_OF(samples)];
        memcpy(text, sample, strlen(sample) + 1);
        size_t size = next_random(&seed) % (strlen(sample) + 1), which = round % columns.count;
        for (size_t left = next_random(&seed) % 3; left > 0; left--)
            text[next_random(&seed) % (size + 1)] = changes[next_random(&seed) % (sizeof changes - 1)];
        struct value quick, general = {0};
        if (!convert_quickly(&columns.items[which], (struct bytes){text, size}, &quick))
            continue;
        taken[which]++;
        if (!text_column_convert(&columns.items[which], (struct bytes){text, size}, layout.host->rules, &trial.arena,
                                 &general, &trial.err))
            fail_msg("%s", trial.err.text);
        AUTO_BUF quick_text = {0};
        AUTO_BUF general_text = {0};
        value_format_canonical(&quick_text, quick);
        value_format_canonical(&general_text, general);
        assert_int_equal(quick.type, general.type);
        assert_string_equal(buf_text(&quick_text), buf_text(&general_text));
    }
    for (size_t i = 0; i < COUNT_OF(taken); i++)
        assert_true(taken[i] > 100);
    arena_free(&trial.arena);
}

static void quick_integers_are_written_as_the_general_ones(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int64_t round = -1000; round < 1000000; round++) {
        /* Every four digits come in each half, then numbers of every length. */
        int64_t value = round <= 10000 ? round * 10001 : (int64_t)(next_random(&seed) >> round % 64);
        char quick[NUMBER_TEXT_MAX], general[NUMBER_TEXT_MAX];
        assert_true(bytes_equal(bytes_between(quick, quick_int_format(quick, value)),
                                bytes_between(general, int_format(general, value))));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vector_and_portable_marks_equal_a_plain_search),
        cmocka_unit_test(copying_finds_a_mark_at_any_place),
        cmocka_unit_test(quick_integers_are_written_as_the_general_ones),
        cmocka_unit_test(quick_conversions_equal_the_general_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
