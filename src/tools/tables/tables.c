#include "tools/tables/tables.h"

#include <stdlib.h>

#include "base/json/write.h"
#include "data/definition.h"
#include "engine/survey.h"

/* A job names a writer. This one is never created. */
static const struct writer_plugin no_writer = {.plugin = {.kind = PLUGIN_WRITER, .name = "nothing"}};

struct lister {
    struct table_listing *listing;
    struct draft draft;
    bool with_columns;
    const struct copy_entry *entry; /* That of the next reader. */
};

/* NULL stays NULL. A reader's texts end with it, so the listing keeps copies. */
static const char *keep(struct lister *lister, const char *text)
{
    return text ? draft_keep(&lister->draft, bytes_of(text)) : NULL;
}

static struct listed_table *add_table(struct lister *lister, const char *name, struct err *err)
{
    struct table_listing *listing = lister->listing;
    struct listed_table *tables = arena_grow(lister->draft.arena, listing->tables, listing->count, sizeof *tables);
    if (!tables) {
        (void)err_no_memory(err);
        return NULL;
    }
    listing->tables = tables;
    tables[listing->count] = (struct listed_table){keep(lister, name), .rows = -1, .bytes = -1, .files = -1};
    return &tables[listing->count++];
}

static void add_to_key(struct lister *lister, struct listed_table *table, const char *column)
{
    const char **items =
        (const char **)arena_grow(lister->draft.arena, (void *)table->key.items, table->key.count, sizeof *items);
    lister->draft.failed |= !items;
    if (!items)
        return;
    items[table->key.count++] = keep(lister, column);
    table->key.items = items;
}

static void take_summary(struct lister *lister, struct listed_table *table, const struct table_summary *summary)
{
    table->rows = summary->rows;
    table->bytes = summary->bytes;
    for (size_t i = 0; i < summary->key.count; i++)
        add_to_key(lister, table, summary->key.items[i]);
}

static bool add_summaries(struct lister *lister, const struct surveyed_reader *reader, struct err *err)
{
    const struct table_summary *summaries;
    size_t count;
    if (!reader->plugin->summarize(reader->job, &summaries, &count, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        struct listed_table *table = add_table(lister, summaries[i].name, err);
        if (!table)
            return false;
        take_summary(lister, table, &summaries[i]);
    }
    return true;
}

static const char *name_type(struct lister *lister, const struct column_definition *column)
{
    const struct field *field = &column->field;
    const char *own = column->own_named_type ? column->own_named_type : column->own_type;
    if (!is_blank(own) || !is_blank(field->declared))
        return keep(lister, is_blank(own) ? field->declared : own);
    if (field->type == TYPE_DECIMAL && field->precision > 0)
        return draft_printf(&lister->draft, "decimal(%d,%d)", field->precision, field->scale);
    return field->type == TYPE_NULL ? "any" : type_name(field->type);
}

static bool add_columns(struct lister *lister, const struct surveyed_reader *reader, size_t index,
                        const struct schema *schema, struct listed_table *table, struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct table_definition definition;
    if (!definition_from_schema(&definition, schema, &scratch, err))
        return false;
    if (reader->plugin->define && !reader->plugin->define(reader->job, index, 0, &definition, err))
        return false;
    struct listed_column *columns = ARENA_NEW(lister->draft.arena, struct listed_column, definition.column_count + 1);
    if (!columns)
        return err_no_memory(err);
    for (size_t i = 0; i < definition.column_count; i++) {
        const struct column_definition *own = &definition.columns[i];
        const char *given = own->default_sql ? own->default_sql : own->default_text;
        columns[i] = (struct listed_column){keep(lister, own->field.name), name_type(lister, own),
                                            own->automatic ? "automatic" : keep(lister, given),
                                            keep(lister, own->comment), .not_null = own->not_null};
        for (size_t k = 0; k < table->key.count; k++)
            if (strcasecmp(table->key.items[k], own->field.name) == 0)
                columns[i].key_place = k + 1;
    }
    table->columns = columns;
    table->column_count = definition.column_count;
    return true;
}

/* Outside a database, the size of a split is in bytes. */
static bool measure_by_splits(const struct surveyed_reader *reader, struct listed_table *table, struct err *err)
{
    struct splits splits = {0};
    if (!reader->plugin->split(reader->job, &splits, err))
        return false;
    uint64_t rows = 0, bytes = 0;
    for (size_t i = 0; i < splits.count; i++) {
        rows += splits.items[i].rows;
        bytes += splits.items[i].size;
    }
    table->rows = rows > 0 || splits.count == 0 ? (int64_t)rows : -1;
    table->bytes = (int64_t)bytes;
    return true;
}

/* An entry that names its target is one table, however many files its reader sees. */
static bool add_named_table(struct lister *lister, const struct copy_entry *entry, const struct surveyed_reader *reader,
                            struct err *err)
{
    struct source source = {0};
    struct listed_table *table = add_table(lister, entry->table, err);
    if (!table)
        return false;
    table->format = entry->format;
    if (entry->format) {
        table->bytes = (int64_t)entry->bytes;
        table->files = (int64_t)entry->files;
    } else if (reader->plugin->plugin.endpoint) {
        table->format = reader->plugin->plugin.endpoint->formats;
    }
    if (entry->format && !lister->with_columns)
        return true;
    const struct table_summary *summaries;
    size_t count = 0;
    if (reader->plugin->summarize && !reader->plugin->summarize(reader->job, &summaries, &count, err))
        return false;
    if (count > 0)
        take_summary(lister, table, summaries);
    if (!reader->plugin->describe(reader->job, &source, err))
        return false;
    if (source.table_count == 0)
        return true;
    const struct schema *schema = source.tables[0].schema;
    for (size_t i = 0; count == 0 && i < schema->key_count; i++)
        add_to_key(lister, table, schema->fields[schema->key[i]].name);
    if (lister->with_columns && !add_columns(lister, reader, 0, schema, table, err))
        return false;
    return entry->format || table->bytes >= 0 || measure_by_splits(reader, table, err);
}

/* A reader that has summarized its tables describes the same ones, in that order. */
static bool add_found_tables(struct lister *lister, const struct surveyed_reader *reader, struct err *err)
{
    size_t first = lister->listing->count;
    struct source source = {0};
    if (reader->plugin->summarize && !add_summaries(lister, reader, err))
        return false;
    if (reader->plugin->summarize && !lister->with_columns)
        return true;
    if (!reader->plugin->describe(reader->job, &source, err))
        return false;
    for (size_t i = 0; i < source.table_count; i++) {
        const struct schema *schema = source.tables[i].schema;
        bool summarized = first + i < lister->listing->count;
        struct listed_table *table =
            summarized ? &lister->listing->tables[first + i] : add_table(lister, source.tables[i].name, err);
        if (!table)
            return false;
        for (size_t k = 0; !summarized && k < schema->key_count; k++)
            add_to_key(lister, table, schema->fields[schema->key[k]].name);
        if (lister->with_columns && !add_columns(lister, reader, i, schema, table, err))
            return false;
    }
    return true;
}

static bool visit_reader(void *context, const struct surveyed_reader *reader, struct err *err)
{
    struct lister *lister = context;
    const struct copy_entry *entry = lister->entry;
    lister->entry = entry->next;
    return strcmp(entry->table, "@table") == 0 ? add_found_tables(lister, reader, err)
                                               : add_named_table(lister, entry, reader, err);
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct listed_table *)left)->name, ((const struct listed_table *)right)->name);
}

static const struct plugin *const *with_no_writer(const struct plugin *const *plugins, struct arena *arena)
{
    size_t count = 0;
    while (plugins[count])
        count++;
    const struct plugin **all = ARENA_NEW(arena, const struct plugin *, count + 2);
    for (size_t i = 0; all && i <= count; i++)
        all[i] = i < count ? plugins[i] : &no_writer.plugin;
    return all;
}

bool tables_list(const struct copy_request *request, bool with_columns, struct job_input input,
                 struct table_listing *listing, struct arena *arena, struct err *err)
{
    struct lister lister = {listing, {.arena = arena}, .with_columns = with_columns};
    struct copy_job built;
    *listing = (struct table_listing){0};
    if (!copy_build_reading(request, no_writer.plugin.name, !with_columns, &built, &lister.entry, arena, err))
        return false;
    input.text = bytes_of(built.text);
    input.plugins = with_no_writer(request->plugins, arena);
    if (!input.plugins)
        return err_no_memory(err);
    struct job *job = job_load(&input, err);
    bool ok = job && survey_job(job, visit_reader, &lister, err);
    job_free(job);
    if (ok && listing->count > 1)
        qsort(listing->tables, listing->count, sizeof *listing->tables, by_name);
    return ok && (!lister.draft.failed || err_no_memory(err));
}

static void put_estimate(struct json_writer *json, const char *key, int64_t number)
{
    if (number < 0)
        json_put_null(json, key);
    else
        json_put_int(json, key, number);
}

static void put_columns(struct json_writer *json, const struct listed_table *table)
{
    json_begin_array(json, "columns");
    for (const struct listed_column *column = table->columns; column < table->columns + table->column_count; column++) {
        json_begin_object(json, NULL);
        json_put_string(json, "name", column->name);
        json_put_string(json, "type", column->type);
        json_put_bool(json, "nullable", !column->not_null);
        json_put_string(json, "default", column->default_value);
        json_put_string(json, "comment", column->comment);
        json_end_object(json);
    }
    json_end_array(json);
}

void tables_write_json(struct buf *out, const struct table_listing *listing)
{
    struct json_writer json = json_spaced(out, 1);
    json_begin_array(&json, NULL);
    for (size_t i = 0; i < listing->count; i++) {
        const struct listed_table *table = &listing->tables[i];
        json_begin_object(&json, NULL);
        json_put_string(&json, "name", table->name);
        put_estimate(&json, "rows", table->rows);
        put_estimate(&json, "bytes", table->bytes);
        json_begin_array(&json, "key");
        for (size_t k = 0; k < table->key.count; k++)
            json_put_string(&json, NULL, table->key.items[k]);
        json_end_array(&json);
        json_put_string(&json, "format", table->format);
        put_estimate(&json, "files", table->files);
        if (table->columns)
            put_columns(&json, table);
        json_end_object(&json);
    }
    json_end_array(&json);
    buf_add_char(out, '\n');
}
