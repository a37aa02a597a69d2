#include "sql/drivers/postgresql/wal/rows.h"

#include "sql/drivers/postgresql/wal/compare.h"
#include "sql/drivers/postgresql/wal/fields.h"

static bool follow_columns(const struct rows_context *context, struct tracked_table *table,
                           struct pgoutput_list columns, struct change_event *event, struct err *err)
{
    struct sql_rows listed = {.arena = context->arena};
    struct wal_table present = {0}, after;
    /* A commit reaches the log before others see it. Asking for the size waits until its lock on the table is gone. */
    if (!sql_runf(context->conn, NULL, err, "SELECT pg_catalog.pg_relation_size(%u)", table->oid))
        return false;
    if (!wal_list_tables(context->conn, context->publication, table->oid, &listed, err))
        return false;
    if (listed.rows > 0 && !wal_table_parse(sql_cell_text(&listed, 0, LISTED_TABLE), &present, context->arena, err))
        return false;
    if (!compare_derive(&table->table, columns, &present, &after, context->arena, err))
        return false;
    return tracked_alter(context->tracked, table, context->conn, &after, (struct schema_change){0}, event, err);
}

bool rows_take_relation(const struct rows_context *context, struct tracked_table *table,
                        const struct pgoutput_message *message, struct change_event *event, struct err *err)
{
    size_t count = message->listed.count, *sent = ARENA_NEW(context->arena, size_t, count);
    event->schema_change = NULL;
    if (!sent)
        return err_no_memory(err);
    if (!tracked_load(context->tracked, table, context->conn, err))
        return false;
    if (strcmp(message->schema, table->table.schema) != 0 || strcmp(message->name, table->table.name) != 0)
        return tracked_drop(context->tracked, table, event, err);
    if (!compare_matches_log(&table->table, message->listed, sent) &&
        !follow_columns(context, table, message->listed, event, err))
        return false;
    if (!table->sent || table->sent_count != count)
        table->sent = ARENA_NEW(&table->arena, size_t, count);
    if (!table->sent)
        return err_no_memory(err);
    table->sent_count = count;
    return compare_matches_log(&table->table, message->listed, table->sent) ||
           err_set(err, ERR_FATAL, "the log lists columns for %s that cannot be told apart", table->table.name);
}

/* `whole` says that a NULL is one. Otherwise it stands for a column outside the key. */
static bool read_texts(const struct tracked_table *table, struct pgoutput_list values, bool whole, struct text_row *row,
                       struct arena *arena, struct err *err)
{
    if (!table->sent || values.count != table->sent_count)
        return err_set(err, ERR_FATAL, "the log has a row of %s with other columns than it has listed",
                       table->table.name);
    row->texts = ARENA_NEW(arena, struct bytes, table->table.column_count);
    row->present = ARENA_NEW(arena, uint8_t, table->table.column_count);
    if (!row->texts || !row->present)
        return err_no_memory(err);
    for (size_t i = 0; i < values.count; i++) {
        size_t column = table->sent[i];
        enum pgoutput_value kind = pgoutput_take_value(&values, &row->texts[column]);
        row->present[column] = kind == PGOUTPUT_TEXT || (kind == PGOUTPUT_NULL && whole);
    }
    return true;
}

static bool read_values(const struct schema *schema, struct text_row row, struct event_image *image,
                        struct arena *arena, struct err *err)
{
    struct value *values = ARENA_NEW(arena, struct value, schema->count);
    if (!values)
        return err_no_memory(err);
    for (size_t i = 0; i < schema->count; i++)
        if (row.texts[i].data && !fields_read_value(&schema->fields[i], row.texts[i], &values[i], arena, err))
            return false;
    *image = (struct event_image){values, memchr(row.present, 0, schema->count) ? row.present : NULL};
    return true;
}

/* An old row has the long values that an update has left out, unless it has only the key. */
static void keep_unchanged(const struct tracked_table *table, struct text_row old, struct text_row row)
{
    for (size_t i = 0; i < table->sent_count; i++) {
        size_t column = table->sent[i];
        if (!row.present[column] && old.texts[column].data) {
            row.texts[column] = old.texts[column];
            row.present[column] = true;
        }
    }
}

static bool lacks_generated_key(const struct wal_table *table, struct text_row row)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].generated && table->columns[i].key_place > 0 && !row.present[i])
            return true;
    return false;
}

/* The log does not tell of DROP NOT NULL, but the first NULL does. */
static bool allow_nulls(const struct rows_context *context, struct tracked_table *table, struct text_row row,
                        struct change_event *event, struct err *err)
{
    struct wal_table after = table->table;
    for (size_t i = 0; i < after.column_count; i++) {
        if (row.texts[i].data || !row.present[i] || !after.columns[i].not_null)
            continue;
        if (after.columns == table->table.columns) {
            after.columns = ARENA_NEW(context->arena, struct wal_column, after.column_count);
            if (!after.columns)
                return err_no_memory(err);
            memcpy(after.columns, table->table.columns, after.column_count * sizeof *after.columns);
        }
        after.columns[i].not_null = false;
    }
    return after.columns == table->table.columns ||
           tracked_alter(context->tracked, table, context->conn, &after, (struct schema_change){0}, event, err);
}

bool rows_take_change(const struct rows_context *context, struct tracked_table *table,
                      const struct pgoutput_message *message, struct change_event *event, struct err *err)
{
    struct arena *arena = context->arena;
    struct text_row old = {0}, row = {0};
    bool deletes = message->kind == PGOUTPUT_DELETE;
    if (!tracked_load(context->tracked, table, context->conn, err))
        return false;
    *event = (struct change_event){EVENT_CHANGE, table->shown,
                                   .operation = deletes                            ? ROW_DELETE
                                                : message->kind == PGOUTPUT_INSERT ? ROW_INSERT
                                                                                   : ROW_UPDATE};
    /* The mark on an old row is that of the whole table, but each partition has its own replica identity. */
    bool whole_old = message->whole_old && !table->table.partitioned;
    if (message->has_old && !read_texts(table, message->old, whole_old, &old, arena, err))
        return false;
    if (!deletes && !read_texts(table, message->row, true, &row, arena, err))
        return false;
    if (old.texts && row.texts)
        keep_unchanged(table, old, row);

    if (table->sent_count < table->table.column_count) {
        if (old.texts && lacks_generated_key(&table->table, old) &&
            !generated_fill(&table->generated, context->conn, &table->table, old, arena, err))
            return false;
        if (row.texts && !generated_fill(&table->generated, context->conn, &table->table, row, arena, err))
            return false;
    }
    if (row.texts && !allow_nulls(context, table, row, event, err))
        return false;
    if (event->kind == EVENT_SCHEMA)
        return true;
    if (old.texts && !read_values(&table->shown->schema, old, deletes ? &event->row : &event->old, arena, err))
        return false;
    return !row.texts || read_values(&table->shown->schema, row, &event->row, arena, err);
}
