/* A message of PostgreSQL's log is refused, or all that it lists can be taken, compared and read as any type. */
#include <stdlib.h>

#include "sql/drivers/postgresql/wal/compare.h"
#include "sql/drivers/postgresql/wal/fields.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void take_values(struct pgoutput_list values, struct arena *arena)
{
    for (size_t i = 0; i < values.count; i++) {
        struct bytes text;
        struct value value;
        struct err err;
        if (pgoutput_take_value(&values, &text) != PGOUTPUT_TEXT)
            continue;
        for (enum type type = TYPE_BOOL; type <= TYPE_NAMED; type++)
            if (!fields_read_value(&(struct field){.name = "c", .type = type}, text, &value, arena, &err) &&
                err.kind != ERR_FATAL)
                abort();
    }
    if (values.items.failed)
        abort();
}

static void derive(struct pgoutput_list columns, struct arena *arena)
{
    struct wal_column old[] = {{"a", 1, .key_place = 1}, {"b", 2, .generated = true}, {"c", .number = 3}};
    struct wal_column now[] = {{"c", .number = 1}, {"d", .number = 4}};
    struct wal_table before = {.columns = old, .column_count = COUNT_OF(old)}, after;
    struct wal_table present = {.columns = now, .column_count = COUNT_OF(now)};
    struct err err;
    size_t *indexes = ARENA_NEW(arena, size_t, columns.count + COUNT_OF(old));
    if (!compare_derive(&before, columns, &present, &after, arena, &err) ||
        !compare_matches_log(&after, columns, indexes))
        abort();
    (void)compare_columns(&before, &after, indexes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { HEADER = 25 };
    AUTO_ARENA arena = {0};
    struct pgoutput_message message;
    struct err err;
    (void)pgoutput_read((struct bytes){(const char *)data, size}, &message, &err);
    char *whole = calloc(1, HEADER + size);
    whole[0] = 'w';
    memcpy(whole + HEADER, data, size);
    if (pgoutput_read((struct bytes){whole, HEADER + size}, &message, &err)) {
        take_values(message.old, &arena);
        take_values(message.row, &arena);
        if (message.kind == PGOUTPUT_RELATION)
            derive(message.listed, &arena);
    }
    free(whole);
    return 0;
}
