#include "sql/drivers/postgresql/wal/tracked.h"

#include <stdlib.h>

#include "sql/drivers/postgresql/wal/compare.h"
#include "sql/drivers/postgresql/wal/fields.h"

static int compare_oids(const void *a, const void *b)
{
    const struct tracked_table *first = a, *second = b;
    return (first->oid > second->oid) - (first->oid < second->oid);
}

bool tracked_read(struct tracked *tracked, const struct json *position, struct err *err)
{
    AUTO_BUF text = {0};
    tracked->tables = ARENA_NEW(&tracked->arena, struct tracked_table, position->count);
    if (!tracked->tables)
        return err_no_memory(err);
    for (size_t i = 0; i < position->count; i++) {
        const struct json *member = &position->items[i];
        if (!starts_with(member->key.data, "table:") || member->kind != JSON_OBJECT)
            continue;
        struct tracked_table *table = &tracked->tables[tracked->count++];
        buf_clear(&text);
        json_write(&text, member, 0);
        table->oid = (uint32_t)json_get_int(member, "oid", 0);
        table->member = arena_string(&tracked->arena, member->key.data);
        table->text = table->committed = strdup(buf_text(&text));
        if (text.failed || !table->member || !table->text)
            return err_no_memory(err);
    }
    qsort(tracked->tables, tracked->count, sizeof *tracked->tables, compare_oids);
    return true;
}

void tracked_free(struct tracked *tracked)
{
    for (size_t i = 0; i < tracked->count; i++) {
        struct tracked_table *table = &tracked->tables[i];
        if (table->text != table->committed)
            free(table->text);
        free(table->committed);
        arena_free(&table->arena);
        generated_clear(&table->generated);
    }
    arena_free(&tracked->arena);
}

struct tracked_table *tracked_find(const struct tracked *tracked, uint32_t oid)
{
    size_t low = 0, high = tracked->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (tracked->tables[middle].oid < oid)
            low = middle + 1;
        else
            high = middle;
    }
    return low < tracked->count && tracked->tables[low].oid == oid && tracked->tables[low].text ? &tracked->tables[low]
                                                                                                : NULL;
}

bool tracked_load(struct tracked *tracked, struct tracked_table *table, struct sql_conn *conn, struct err *err)
{
    if (table->loaded)
        return true;
    if (!wal_table_parse(table->text, &table->table, &table->arena, err))
        return false;
    table->shown = fields_describe(conn, &table->table, &tracked->arena, err);
    table->loaded = table->shown != NULL;
    return table->loaded;
}

static bool announce(struct tracked *tracked, const struct event_table *table, struct schema_change change,
                     struct change_event *event, struct err *err)
{
    struct schema_change *kept = ARENA_NEW(&tracked->arena, struct schema_change, 1);
    if (!kept)
        return err_no_memory(err);
    *kept = change;
    *event = (struct change_event){.kind = EVENT_SCHEMA, .table = table, .schema_change = kept};
    return true;
}

static void set_text(struct tracked *tracked, struct tracked_table *table, char *text)
{
    if (table->text != table->committed)
        free(table->text);
    table->text = text;
    table->revision++;
    table->seen = 0;
    tracked->uncommitted = true;
    generated_clear(&table->generated);
}

/* The log sends no new RELATION message for a change that leaves its columns as they are, so `sent` goes on. */
static bool replace(struct tracked *tracked, struct tracked_table *table, const struct wal_table *after,
                    const size_t *sources, struct err *err)
{
    struct arena arena = {0};
    struct wal_table kept;
    const char *text = wal_table_format(after, &arena, err);
    size_t *sent = table->sent ? ARENA_NEW(&arena, size_t, table->sent_count) : NULL, found = 0;
    char *copy = text ? strdup(text) : NULL;
    if (!copy || (table->sent && !sent) || !wal_table_parse(text, &kept, &arena, err)) {
        free(copy);
        arena_free(&arena);
        return err_no_memory(err);
    }
    for (size_t i = 0; sent && found < table->sent_count && i < kept.column_count; i++)
        if (sources[i] == table->sent[found])
            sent[found++] = i;
    arena_free(&table->arena);
    table->arena = arena;
    table->table = kept;
    table->sent = found == table->sent_count ? sent : NULL;
    set_text(tracked, table, copy);
    return true;
}

bool tracked_alter(struct tracked *tracked, struct tracked_table *table, struct sql_conn *conn,
                   const struct wal_table *after, struct schema_change change, struct change_event *event,
                   struct err *err)
{
    AUTO_ARENA scratch = {0};
    size_t count = after->column_count, *sources = ARENA_NEW(&scratch, size_t, count);
    if (!sources)
        return err_no_memory(err);
    bool shows = compare_columns(&table->table, after, sources) || change.fills_values || change.moves_rows;
    event->schema_change = NULL;
    if (!replace(tracked, table, after, sources, err))
        return false;
    if (!shows)
        return true;
    size_t *kept = ARENA_NEW(&tracked->arena, size_t, count);
    if (!kept)
        return err_no_memory(err);
    change.kind = SCHEMA_ALTERED;
    change.before = table->shown;
    change.sources = memcpy(kept, sources, count * sizeof *kept);
    table->shown = fields_describe(conn, &table->table, &tracked->arena, err);
    return table->shown && announce(tracked, table->shown, change, event, err);
}

bool tracked_drop(struct tracked *tracked, struct tracked_table *table, struct change_event *event, struct err *err)
{
    set_text(tracked, table, NULL);
    return announce(tracked, table->shown, (struct schema_change){SCHEMA_DROPPED, .before = table->shown}, event, err);
}

void tracked_commit(struct tracked *tracked)
{
    for (size_t i = 0; tracked->uncommitted && i < tracked->count; i++) {
        struct tracked_table *table = &tracked->tables[i];
        if (table->committed != table->text)
            free(table->committed);
        table->committed = table->text;
        table->changed = table->revision > 0;
    }
    tracked->uncommitted = false;
}

void tracked_write(const struct tracked *tracked, struct json_writer *json)
{
    for (size_t i = 0; i < tracked->count; i++)
        if (tracked->tables[i].changed)
            json_put_raw(json, tracked->tables[i].member, tracked->tables[i].committed);
}
