/* Merging a run of changes into a set. The table is (id, a, b), and its key is id. */
#include <inttypes.h>
#include <stdlib.h>

#include "sql/apply/plan.h"
#include "unit.h"

enum { ID, A, B, WIDTH };
enum { MAX_ROWS = 64, KEYS = 12, ABSENT = -1, DEFAULT = -2 };

struct fixture {
    struct sql_change_table table;
    struct field fields[WIDTH];
    struct batch batch;
    uint8_t operations[MAX_ROWS], present[WIDTH][MAX_ROWS], *present_by_field[WIDTH];
    uint8_t old_types[MAX_ROWS];
    union cell old_cells[MAX_ROWS];
    struct column old_key;
    struct arena arena;
};

static void start(struct fixture *f, enum sql_grouping grouping)
{
    static const size_t key[] = {ID};
    static const char *const names[] = {"id", "a", "b"};
    struct err err;
    for (size_t i = 0; i < WIDTH; i++) {
        f->fields[i] = (struct field){.name = names[i], .type = TYPE_INT};
        f->present_by_field[i] = f->present[i];
    }
    f->table =
        (struct sql_change_table){.base.schema = {f->fields, WIDTH, key, 1}, .exact_key = true, .grouping = grouping};
    assert_true(batch_reset(&f->batch, &f->table.base.schema, MAX_ROWS, SIZE_MAX, &err));
    f->old_key = (struct column){f->old_types, f->old_cells};
    f->batch.changes = (struct changes){&f->table.base, f->operations, &f->old_key, f->present_by_field};
    arena_reset(&f->arena);
}

static int set_up(void **state)
{
    struct fixture *f = calloc(1, sizeof *f);
    if (!f)
        return -1;
    start(f, GROUP_BY_KEY);
    *state = f;
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *f = *state;
    batch_free(&f->batch);
    arena_free(&f->arena);
    free(f);
    return 0;
}

static size_t add(struct fixture *f, enum row_operation operation, int64_t id, int64_t a, int64_t b)
{
    const int64_t values[WIDTH] = {id, a, b};
    size_t row = batch_add_row(&f->batch, 0);
    f->operations[row] = (uint8_t)operation;
    for (size_t i = 0; i < WIDTH; i++) {
        f->present[i][row] = values[i] != ABSENT;
        column_set(&f->batch.columns[i], row,
                   (struct value){values[i] == ABSENT ? TYPE_NULL : TYPE_INT, {.integer = values[i]}});
    }
    return row;
}

static void add_delete(struct fixture *f, int64_t id)
{
    add(f, ROW_DELETE, id, ABSENT, ABSENT);
}

static void add_rekey(struct fixture *f, int64_t from, int64_t to, int64_t a)
{
    column_set(&f->old_key, add(f, ROW_REKEY, to, a, ABSENT), (struct value){TYPE_INT, {.integer = from}});
}

static struct change_set plan_from(struct fixture *f, size_t first)
{
    struct change_set set;
    assert_true(sql_plan_set(&f->batch, first, f->batch.rows, &f->arena, &set));
    return set;
}

static int64_t cell(const struct fixture *f, size_t field, size_t row)
{
    return f->batch.columns[field].cells[row].integer;
}

static void the_last_value_of_each_column_wins(void **state)
{
    struct fixture *f = *state;
    add(f, ROW_INSERT, 1, 10, 20);
    add(f, ROW_UPDATE, 1, 11, ABSENT);
    add(f, ROW_UPDATE, 1, 12, ABSENT);
    struct change_set set = plan_from(f, 0);
    assert_int_equal(set.end, 3);
    assert_int_equal(set.count, 1);
    assert_int_equal(set.entries[0].operation, ROW_INSERT);
    assert_int_equal(set.entries[0].sources[A], 2);
    assert_int_equal(set.entries[0].sources[B], 0);
    assert_int_equal(set.entries[0].early_updates, 0);
}

static void an_insert_after_a_delete_keeps_nothing_of_the_old_row(void **state)
{
    struct fixture *f = *state;
    add(f, ROW_UPDATE, 1, 10, 20);
    add_delete(f, 1);
    add(f, ROW_INSERT, 1, 11, ABSENT);
    struct change_set set = plan_from(f, 0);
    assert_int_equal(set.count, 1);
    assert_int_equal(set.entries[0].operation, ROW_INSERT);
    assert_true(set.entries[0].delete_first);
    assert_int_equal(set.entries[0].sources[B], NO_ROW);
    assert_int_equal(set.entries[0].early_updates, 1);
}

static void an_update_after_a_delete_is_a_miss(void **state)
{
    struct fixture *f = *state;
    add_delete(f, 1);
    add(f, ROW_UPDATE, 1, 10, 20);
    struct change_set set = plan_from(f, 0);
    assert_int_equal(set.entries[0].operation, ROW_DELETE);
    assert_int_equal(set.misses.count, 1);
    assert_int_equal(set.misses.first_row, 1);
}

static void an_insert_joins_an_update_only_if_it_sets_the_same_columns(void **state)
{
    struct fixture *f = *state;
    add(f, ROW_UPDATE, 1, 10, ABSENT);
    add(f, ROW_INSERT, 1, 11, 21);
    add(f, ROW_UPDATE, 2, 10, ABSENT);
    add(f, ROW_INSERT, 2, ABSENT, 21);
    assert_int_equal(plan_from(f, 0).end, 3);
}

static void a_change_of_key_joins_only_if_nothing_else_touches_either_key(void **state)
{
    struct fixture *f = *state;
    add(f, ROW_UPDATE, 1, 10, 20);
    add_rekey(f, 2, 3, ABSENT);
    add(f, ROW_UPDATE, 2, 10, 20);
    add_rekey(f, 4, 2, ABSENT);
    add(f, ROW_UPDATE, 5, 10, 20);
    add_rekey(f, 5, 6, ABSENT);
    struct change_set set = plan_from(f, 0);
    assert_int_equal(set.end, 2);
    assert_int_equal(set.rekey_count, 1);
    assert_int_equal(set.rekeys[0], 1);
    assert_int_equal(plan_from(f, 2).end, 3);
    assert_int_equal(plan_from(f, 4).end, 5);

    /* The server might take two different keys for equal, so nothing shows that they are untouched. */
    f->table.exact_key = false;
    assert_int_equal(plan_from(f, 0).end, 1);
}

static void a_truncate_stands_alone(void **state)
{
    struct fixture *f = *state;
    add(f, ROW_INSERT, 1, 10, 20);
    add(f, ROW_TRUNCATE, ABSENT, ABSENT, ABSENT);
    add(f, ROW_INSERT, 2, 10, 20);
    assert_int_equal(plan_from(f, 0).end, 1);
    struct change_set set = plan_from(f, 1);
    assert_int_equal(set.end, 2);
    assert_int_equal(set.count, 0);
}

static void entries_are_in_key_order_but_inserts_keep_theirs(void **state)
{
    struct fixture *f = *state;
    add(f, ROW_INSERT, 9, 10, 20);
    add(f, ROW_UPDATE, 7, 10, 20);
    add(f, ROW_INSERT, 1, 10, 20);
    add_delete(f, 3);
    const int64_t expected[] = {3, 7, 9, 1};
    struct change_set set = plan_from(f, 0);
    assert_int_equal(set.count, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_int_equal(cell(f, ID, set.entries[i].first_row), expected[i]);
}

static void neighbours_end_at_another_operation_or_a_repeated_key(void **state)
{
    struct fixture *f = *state;
    start(f, GROUP_NEIGHBOURS);
    add(f, ROW_UPDATE, 2, 10, 20);
    add(f, ROW_UPDATE, 1, 10, 20);
    add(f, ROW_UPDATE, 2, 11, 20);
    add_delete(f, 3);
    struct change_set set = plan_from(f, 0);
    assert_int_equal(set.end, 2);
    assert_int_equal(set.entries[0].first_row, 0);
    assert_int_equal(plan_from(f, 2).end, 3);
}

static void text_keys_are_compared_by_their_bytes(void **state)
{
    struct fixture *f = *state;
    char keys[][3] = {"ab", "AB", "ab"};
    f->fields[ID].type = TYPE_TEXT;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        column_set(&f->batch.columns[ID], add(f, ROW_UPDATE, 0, 10, 20),
                   (struct value){TYPE_TEXT, {.bytes = bytes_of(keys[i])}});
    struct change_set set = plan_from(f, 0);
    assert_int_equal(set.count, 2);
    assert_int_equal(set.entries[0].sources[A], 2);
    assert_int_equal(set.entries[1].sources[A], 1);
}

/* A table in memory. A row that is missing is all zero, so that two tables compare as bytes. */
struct model {
    struct model_row {
        int64_t exists, values[WIDTH];
    } rows[KEYS];
    int64_t misses, refusals;
};

static void set_present(const struct fixture *f, struct model_row *stored, size_t row)
{
    for (size_t i = A; i < WIDTH; i++)
        if (f->present[i][row])
            stored->values[i] = cell(f, i, row);
}

static const struct model_row new_row = {true, {0, DEFAULT, DEFAULT}};

/* The meaning of one change, as `enum row_operation` gives it. */
static void apply_change(const struct fixture *f, struct model *model, size_t row)
{
    enum row_operation operation = (enum row_operation)f->operations[row];
    if (f->batch.fates[row] != ROW_KEPT)
        return;
    if (operation == ROW_TRUNCATE) {
        memset(model->rows, 0, sizeof model->rows);
        return;
    }
    struct model_row *to = &model->rows[cell(f, ID, row)];
    struct model_row *from = operation == ROW_REKEY ? &model->rows[f->old_cells[row].integer] : to;
    if (operation == ROW_DELETE) {
        *to = (struct model_row){0};
    } else if (operation != ROW_INSERT && !from->exists) {
        model->misses++;
    } else if (from != to && to->exists) {
        model->refusals++;
    } else {
        struct model_row result = from->exists ? *from : new_row;
        set_present(f, &result, row);
        *from = (struct model_row){0};
        *to = result;
    }
}

static void apply_entry(const struct fixture *f, struct model *model, const struct set_entry *entry)
{
    struct model_row *stored = &model->rows[cell(f, ID, entry->first_row)];
    if (entry->operation == ROW_REKEY)
        return;
    model->misses += stored->exists ? 0 : entry->early_updates;
    if (entry->operation == ROW_DELETE || entry->delete_first)
        *stored = (struct model_row){0};
    if (entry->operation == ROW_INSERT && !stored->exists)
        *stored = new_row;
    for (size_t i = A; stored->exists && i < WIDTH; i++)
        if (entry->sources[i] != NO_ROW)
            stored->values[i] = cell(f, i, entry->sources[i]);
}

/* Returns how many entries stand for more than one change. */
static size_t apply_as_sets(struct fixture *f, struct model *model)
{
    size_t merged = 0;
    for (size_t first = 0; first < f->batch.rows;) {
        struct change_set set = plan_from(f, first);
        assert_true(set.end > first && set.end <= f->batch.rows);
        for (size_t row = first; set.count == 0 && row < set.end; row++)
            apply_change(f, model, row);
        /* Backwards, since the result must not depend on their order. */
        for (size_t i = set.count; i-- > 0;) {
            apply_entry(f, model, &set.entries[i]);
            merged += set.entries[i].sources[ID] != NO_ROW && set.entries[i].sources[ID] != set.entries[i].first_row;
        }
        for (size_t i = 0; i < set.rekey_count; i++)
            apply_change(f, model, set.rekeys[i]);
        model->misses += (int64_t)set.misses.count;
        first = set.end;
    }
    return merged;
}

static void add_random_change(struct fixture *f, uint64_t *random, uint64_t keys)
{
    uint64_t kind = next_random(random) % 100;
    int64_t id = (int64_t)(next_random(random) % keys), other = (int64_t)(next_random(random) % keys);
    int64_t a = next_random(random) % 3 ? (int64_t)f->batch.rows + 100 : ABSENT;
    int64_t b = next_random(random) % 3 ? (int64_t)f->batch.rows + 200 : ABSENT;
    if (kind < 70)
        add(f, kind < 30 ? ROW_INSERT : ROW_UPDATE, id, a, b);
    else if (kind < 90)
        add_delete(f, id);
    else if (kind < 99)
        add_rekey(f, other, id, a);
    else
        add(f, ROW_TRUNCATE, ABSENT, ABSENT, ABSENT);
    if (next_random(random) % 20 == 0)
        batch_reject(&f->batch, f->batch.rows - 1, NO_COLUMN, "refused");
}

static void sets_give_the_result_of_one_change_at_a_time(void **state)
{
    struct fixture *f = *state;
    size_t merged = 0;
    for (uint64_t seed = 0; seed < 20000; seed++) {
        uint64_t random = seed, keys = 1 + next_random(&random) % KEYS;
        start(f, seed % 4 ? GROUP_BY_KEY : GROUP_NEIGHBOURS);
        struct model expected = {0};
        for (size_t id = 0; id < keys; id++)
            if (next_random(&random) % 2)
                expected.rows[id] = (struct model_row){true, {0, 1, 2}};
        struct model actual = expected;
        for (size_t count = 1 + next_random(&random) % MAX_ROWS; count > 0; count--)
            add_random_change(f, &random, keys);

        for (size_t row = 0; row < f->batch.rows; row++)
            apply_change(f, &expected, row);
        merged += apply_as_sets(f, &actual);
        if (memcmp(&actual, &expected, sizeof actual) != 0)
            fail_msg("with seed %" PRIu64 " the sets give another table, or other counts", seed);
    }
    assert_true(merged > 20000); /* A planner that merged nothing would pass the rest. */
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_last_value_of_each_column_wins),
        TEST(an_insert_after_a_delete_keeps_nothing_of_the_old_row),
        TEST(an_update_after_a_delete_is_a_miss),
        TEST(an_insert_joins_an_update_only_if_it_sets_the_same_columns),
        TEST(a_change_of_key_joins_only_if_nothing_else_touches_either_key),
        TEST(a_truncate_stands_alone),
        TEST(entries_are_in_key_order_but_inserts_keep_theirs),
        TEST(neighbours_end_at_another_operation_or_a_repeated_key),
        TEST(text_keys_are_compared_by_their_bytes),
        TEST(sets_give_the_result_of_one_change_at_a_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
