/* PostgreSQL's log: damaged messages, and telling columns apart when the catalogue has moved on. */
#include "unit.h"

#if HAVE_POSTGRESQL
#include "sql/drivers/postgresql/wal/compare.h"

#define HEADER "w\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"

static void a_message_that_is_cut_or_too_long_is_refused(void **state)
{
    (void)state;
    static const char update[] = HEADER "U\0\0\x40\1K\0\2t\0\0\0\0017nN\0\2t\0\0\0\0018u";
    struct pgoutput_message message;
    struct bytes text;
    struct err err;
    for (size_t size = 0; size <= sizeof update; size++)
        assert_int_equal(pgoutput_read((struct bytes){update, size}, &message, &err), size == sizeof update - 1);
    assert_contains(err.text, "damaged");

    assert_true(pgoutput_read((struct bytes){update, sizeof update - 1}, &message, &err));
    assert_true(message.table == 0x4001 && message.has_old && !message.whole_old);
    assert_int_equal(pgoutput_take_value(&message.row, &text), PGOUTPUT_TEXT);
    assert_true(bytes_is(text, "8"));
    assert_int_equal(pgoutput_take_value(&message.row, &text), PGOUTPUT_UNCHANGED);
}

/* Each letter is a column, numbered by its place; '-' is one that was dropped. */
static struct wal_table table_of(const char *letters, struct arena *arena)
{
    struct wal_table table = {.columns = ARENA_NEW(arena, struct wal_column, strlen(letters))};
    for (size_t i = 0; letters[i]; i++)
        if (letters[i] != '-')
            table.columns[table.column_count++] =
                (struct wal_column){arena_copy(arena, &letters[i], 1), (int64_t)i + 1, .version = 1};
    return table;
}

/* `sources` has, for each column in the log, its index before, or '+'. */
static void expect(const char *before, const char *logged, const char *present, const char *sources, bool refills)
{
    AUTO_ARENA arena = {0};
    AUTO_BUF columns = {0};
    struct wal_table old = table_of(before, &arena), now = table_of(present, &arena), after;
    struct err err;
    size_t found[8];
    for (const char *letter = logged; *letter; letter++)
        buf_add(&columns, (char[11]){0, *letter}, 11);
    struct pgoutput_list list = {wire_of(buf_bytes(&columns)), strlen(logged)};
    assert_true(compare_derive(&old, list, &now, &after, &arena, &err));
    assert_true(compare_columns(&old, &after, found));
    for (size_t i = 0; sources[i]; i++)
        assert_int_equal(found[i], sources[i] == '+' ? EVENT_NEW_COLUMN : (size_t)(sources[i] - '0'));
    (void)compare_columns(&after, &now, found);
    assert_int_equal(compare_fills_values(&after, &now, found), refills);
}

static void columns_are_told_apart_or_else_copied_again(void **state)
{
    (void)state;
    expect("abc", "axc", "axc", "012", false);
    expect("abc", "abx", "ab-x", "01+", false);
    expect("ab", "ba", "ba", "01", false);
    expect("ab", "axb", "axbz", "01+", false);
    expect("abc", "ac", "a--", "02", false);
    expect("abc", "axc", "ayc", "0+2", true);
    expect("ab", "ba", "baz", "10", true);
}
#endif

int main(void)
{
#if HAVE_POSTGRESQL
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_that_is_cut_or_too_long_is_refused),
        cmocka_unit_test(columns_are_told_apart_or_else_copied_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
#endif
}
