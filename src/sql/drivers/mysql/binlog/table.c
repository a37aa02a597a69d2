#include "sql/drivers/mysql/binlog/table.h"

#include <stdlib.h>

static const struct {
    const char *name;
    size_t offset;
} column_flags[] = {
    {"notNull", offsetof(struct binlog_column, not_null)},
    {"invisible", offsetof(struct binlog_column, invisible)},
    {"generated", offsetof(struct binlog_column, generated)},
    {"automatic", offsetof(struct binlog_column, automatic)},
    {"json", offsetof(struct binlog_column, holds_json)},
    {"rowEnd", offsetof(struct binlog_column, ends_version)},
    {"hidesLabels", offsetof(struct binlog_column, hides_labels)},
    {"refilled", offsetof(struct binlog_column, refilled)},
};

bool table_insert_column(struct binlog_table *table, size_t index, const struct binlog_column *column,
                         struct arena *arena)
{
    struct binlog_column *columns = arena_grow(arena, table->columns, table->column_count, sizeof *column);
    if (!columns)
        return false;
    memmove(&columns[index + 1], &columns[index], (table->column_count++ - index) * sizeof *column);
    columns[index] = *column;
    table->columns = columns;
    return true;
}

bool table_add_key(struct binlog_table *table, const struct binlog_key *key, struct arena *arena)
{
    struct binlog_key *keys = arena_grow(arena, table->keys, table->key_count, sizeof *key);
    if (!keys)
        return false;
    keys[table->key_count++] = *key;
    table->keys = keys;
    return true;
}

static const char **copy_names(const char **names, size_t count, struct arena *arena)
{
    const char **copy = ARENA_NEW(arena, const char *, count + 1);
    for (size_t i = 0; copy && names && i < count; i++)
        copy[i] = names[i];
    return copy;
}

struct binlog_table *table_copy(const struct binlog_table *table, bool keeps_origins, struct arena *arena)
{
    struct binlog_table *copy = ARENA_NEW(arena, struct binlog_table, 1);
    if (!copy)
        return NULL;
    *copy = (struct binlog_table){.name = table->name, .charset = table->charset, .versioned = table->versioned};
    for (size_t i = 0; i < table->column_count; i++) {
        struct binlog_column column = table->columns[i];
        column.origin = keeps_origins ? column.origin : column.name;
        column.refilled &= keeps_origins;
        if (!table_insert_column(copy, i, &column, arena))
            return NULL;
    }
    for (size_t i = 0; i < table->key_count; i++) {
        struct binlog_key key = table->keys[i];
        key.columns = copy_names(key.columns, key.column_count, arena);
        key.parent_columns = copy_names(key.parent_columns, key.column_count, arena);
        if (!key.columns || !key.parent_columns || !table_add_key(copy, &key, arena))
            return NULL;
    }
    return copy;
}

struct binlog_column *table_find_column(const struct binlog_table *table, const char *name)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (strcasecmp(table->columns[i].name, name) == 0)
            return &table->columns[i];
    return NULL;
}

struct binlog_key *table_find_key(const struct binlog_table *table, const char *name, bool foreign)
{
    for (size_t i = 0; i < table->key_count; i++)
        if ((table->keys[i].kind == KEY_FOREIGN) == foreign && strcasecmp(table->keys[i].name, name) == 0)
            return &table->keys[i];
    return NULL;
}

bool column_is(const struct binlog_column *column, const char *types)
{
    struct bytes name = {column->type, strcspn(column->type, "( ")};
    for (struct bytes rest = bytes_of(types), part; bytes_next_part(&rest, ' ', &part);)
        if (bytes_equal(part, name))
            return true;
    return false;
}

static unsigned number_after(const char *type, char sign)
{
    const char *found = strchr(type, sign);
    return found ? (unsigned)strtoul(found + 1, NULL, 10) : 0;
}

unsigned column_size(const struct binlog_column *column)
{
    return number_after(column->type, '(');
}

unsigned column_scale(const struct binlog_column *column)
{
    return number_after(column->type, ',');
}

bool column_is_unsigned(const struct binlog_column *column)
{
    return !strchr(column->type, '\'') && strstr(column->type, " unsigned");
}

static void put_if_set(struct json_writer *json, const char *key, const char *text)
{
    if (text)
        json_put_string(json, key, text);
}

static void write_column(struct json_writer *json, const struct binlog_column *column)
{
    json_begin_object(json, NULL);
    json_put_string(json, "name", column->name);
    json_put_string(json, "type", column->type);
    put_if_set(json, "charset", column->charset);
    put_if_set(json, "default", column->default_text);
    if (column->default_kind != DEFAULT_NONE)
        json_put_int(json, "defaultKind", column->default_kind);
    if (!column->origin || strcmp(column->origin, column->name) != 0)
        json_put_string(json, "origin", column->origin ? column->origin : "");
    for (size_t i = 0; i < COUNT_OF(column_flags); i++)
        if (*(const bool *)((const char *)column + column_flags[i].offset))
            json_put_bool(json, column_flags[i].name, true);
    json_end_object(json);
}

static void write_names(struct json_writer *json, const char *key, const char **names, size_t count)
{
    json_begin_array(json, key);
    for (size_t i = 0; i < count; i++)
        json_put_string(json, NULL, names[i]);
    json_end_array(json);
}

static void write_key(struct json_writer *json, const struct binlog_key *key)
{
    json_begin_object(json, NULL);
    json_put_string(json, "name", key->name);
    json_put_int(json, "kind", key->kind);
    write_names(json, "columns", key->columns, key->column_count);
    if (key->partial)
        json_put_bool(json, "partial", true);
    if (key->kind == KEY_FOREIGN) {
        json_put_string(json, "parentSchema", key->parent.schema);
        json_put_string(json, "parent", key->parent.table);
        write_names(json, "parentColumns", key->parent_columns, key->column_count);
        json_put_int(json, "onDelete", key->on_delete);
        json_put_int(json, "onUpdate", key->on_update);
    }
    json_end_object(json);
}

void table_write(struct json_writer *json, const char *key, const struct binlog_table *table)
{
    json_begin_object(json, key);
    json_put_string(json, "schema", table->name.schema);
    json_put_string(json, "table", table->name.table);
    put_if_set(json, "charset", table->charset);
    if (table->versioned)
        json_put_bool(json, "versioned", true);
    json_begin_array(json, "columns");
    for (size_t i = 0; i < table->column_count; i++)
        write_column(json, &table->columns[i]);
    json_end_array(json);
    json_begin_array(json, "keys");
    for (size_t i = 0; i < table->key_count; i++)
        write_key(json, &table->keys[i]);
    json_end_array(json);
    json_end_object(json);
}

struct table_reader {
    struct arena *arena;
    bool failed;
};

static const char *read_text(struct table_reader *reader, const struct json *object, const char *key, bool required)
{
    const char *text = json_get_string(object, key), *copy = text ? arena_string(reader->arena, text) : NULL;
    reader->failed |= !copy && (text || required);
    return copy;
}

static const char **read_names(struct table_reader *reader, const struct json *list, size_t count)
{
    const char **names = ARENA_NEW(reader->arena, const char *, count + 1);
    reader->failed |= !names || !list || list->count != count;
    for (size_t i = 0; !reader->failed && i < count; i++) {
        names[i] = list->items[i].kind == JSON_STRING ? arena_string(reader->arena, list->items[i].text.data) : NULL;
        reader->failed = !names[i];
    }
    return names;
}

static void read_column(struct table_reader *reader, const struct json *saved, struct binlog_table *table)
{
    struct binlog_column column = {.name = read_text(reader, saved, "name", true),
                                   .type = read_text(reader, saved, "type", true),
                                   .charset = read_text(reader, saved, "charset", false),
                                   .default_text = read_text(reader, saved, "default", false),
                                   .default_kind = (enum default_kind)json_get_int(saved, "defaultKind", DEFAULT_NONE)};
    const char *origin = read_text(reader, saved, "origin", false);
    column.origin = !origin ? column.name : *origin ? origin : NULL;
    for (size_t i = 0; i < COUNT_OF(column_flags); i++)
        *(bool *)((char *)&column + column_flags[i].offset) = json_get_bool(saved, column_flags[i].name);
    reader->failed |= !table_insert_column(table, table->column_count, &column, reader->arena);
}

static void read_key(struct table_reader *reader, const struct json *saved, struct binlog_table *table)
{
    const struct json *columns = json_get(saved, "columns");
    struct binlog_key key = {.kind = (enum binlog_key_kind)json_get_int(saved, "kind", KEY_PLAIN),
                             .name = read_text(reader, saved, "name", true),
                             .column_count = columns ? columns->count : 0,
                             .partial = json_get_bool(saved, "partial"),
                             .on_delete = (enum key_action)json_get_int(saved, "onDelete", KEY_NO_ACTION),
                             .on_update = (enum key_action)json_get_int(saved, "onUpdate", KEY_NO_ACTION)};
    key.columns = read_names(reader, columns, key.column_count);
    if (key.kind == KEY_FOREIGN) {
        key.parent.schema = read_text(reader, saved, "parentSchema", true);
        key.parent.table = read_text(reader, saved, "parent", true);
        key.parent_columns = read_names(reader, json_get(saved, "parentColumns"), key.column_count);
    }
    reader->failed |= !table_add_key(table, &key, reader->arena);
}

struct binlog_table *table_read(const struct json *saved, struct arena *arena, struct err *err)
{
    const struct json *columns = json_get(saved, "columns"), *keys = json_get(saved, "keys");
    struct binlog_table *table = ARENA_NEW(arena, struct binlog_table, 1);
    struct table_reader reader = {.arena = arena};
    if (table && columns && keys) {
        table->name.schema = read_text(&reader, saved, "schema", true);
        table->name.table = read_text(&reader, saved, "table", true);
        table->charset = read_text(&reader, saved, "charset", false);
        table->versioned = json_get_bool(saved, "versioned");
        for (size_t i = 0; i < columns->count; i++)
            read_column(&reader, &columns->items[i], table);
        for (size_t i = 0; i < keys->count; i++)
            read_key(&reader, &keys->items[i], table);
        if (!reader.failed)
            return table;
    }
    err_record(err, ERR_FATAL, "a table's definition in the saved position cannot be read");
    return NULL;
}
