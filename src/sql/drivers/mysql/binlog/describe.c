#include "sql/drivers/mysql/binlog/describe.h"

#include "base/utf8.h"
#include "sql/drivers/mysql/charsets.h"
#include "sql/stored_text.h"

static uint64_t character_bytes(const char *charset)
{
    if (!charset)
        return 1;
    return word_is_in(charset, "utf8mb4 utf16 utf16le utf32 gb18030")     ? 4
           : word_is_in(charset, "utf8mb3 ujis eucjpms")                  ? 3
           : word_is_in(charset, "ucs2 gbk gb2312 big5 euckr sjis cp932") ? 2
                                                                          : 1;
}

/* In bytes. */
static uint64_t greatest_size(const struct binlog_column *column, const struct field *own)
{
    if (own->native == MY_LABELS) {
        uint64_t longest = 0, all = 0;
        for (size_t i = 0; own->labels && i < own->label_count; i++) {
            uint64_t length = utf8_length(bytes_of(own->labels[i]));
            longest = MAX_OF(longest, length);
            all += length + (i > 0);
        }
        return (own->flags & FIELD_LABEL_SET ? all : longest) * character_bytes(column->charset);
    }
    if (column_is(column, "inet4 inet6"))
        return column_is(column, "inet4") ? 15 : 39;
    if (column_is(column, "char varchar"))
        return own->length * character_bytes(column->charset);
    return own->length > 0 || strchr(column->type, '(') ? own->length : UINT32_MAX;
}

/* A query's field has fewer limits than the column that it comes from: see read/shape.c. */
static struct field read_as(const struct my_conn *conn, const struct binlog_column *column, const struct field *own)
{
    struct field field = {.name = column->name,
                          .type = own->type == TYPE_NAMED ? TYPE_TEXT : own->type,
                          .native = own->native == MY_LABELS ? MY_LABELS : MY_RAW,
                          .flags = column->not_null ? FIELD_NOT_NULL : 0,
                          .zero_dates = conn->settings->zero_dates,
                          .zone = own->zone};
    if (field.type == TYPE_INT && !column_is(column, "bigint")) {
        int bits = column_is(column, "tinyint") ? 8 : column_is(column, "smallint") ? 16 : 32;
        field.flags |= FIELD_RANGED;
        field.min = own->min >= 0 ? 0 : -(INT64_C(1) << (bits - 1));
        field.max = (uint64_t)(field.min + (INT64_C(1) << bits) - 1);
    } else if (field.type == TYPE_DECIMAL || (field.type >= TYPE_DURATION && field.type <= TYPE_INSTANT)) {
        field.flags |= FIELD_SCALED;
        field.scale = own->scale;
        field.precision = own->precision;
    } else if (field.type == TYPE_TEXT || field.type == TYPE_BYTES) {
        field.precision = (int)MIN_OF(greatest_size(column, own), (uint64_t)INT32_MAX);
    }
    if (column->charset && strcmp(column->charset, "binary") == 0)
        field.type = TYPE_BYTES;
    if (column->charset && my_charset_is_lossy(conn, column->charset))
        field.stored_text = own->stored_text;
    return field;
}

static bool define_column(struct my_conn *conn, const struct binlog_column *column, struct column_definition *defined,
                          struct err *err)
{
    *defined = (struct column_definition){.field = {.name = column->name, .declared = column->type},
                                          .not_null = column->not_null,
                                          .invisible = column->invisible,
                                          .own_type = column->type,
                                          .default_kind = column->default_kind,
                                          .default_text = column->default_text,
                                          .automatic = column->automatic};
    struct field *field = &defined->field;
    if (!my_read_column_type(conn, field, column->charset, err))
        return false;
    if (column->holds_json && field->type == TYPE_TEXT)
        field->type = TYPE_JSON;
    return true;
}

static bool define_key(const struct binlog_key *key, struct table_definition *definition, struct arena *arena,
                       struct err *err)
{
    if (key->kind == KEY_FOREIGN) {
        struct foreign_key foreign = {key->name,      key->parent.schema,         key->parent.table,
                                      key->columns,   key->parent_columns,        key->column_count,
                                      key->on_delete, .on_update = key->on_update};
        return definition_add_foreign_key(definition, foreign, arena, err);
    }
    if (key->kind == KEY_PLAIN || (key->partial && key->kind != KEY_PRIMARY))
        return true;
    struct index_definition index = {key->name, .primary = key->kind == KEY_PRIMARY, .unique = true};
    for (size_t i = 0; i < key->column_count; i++)
        if (!index_add_part(&index, (struct index_part){.column = key->columns[i]}, arena, err))
            return false;
    return definition_add_index(definition, index, arena, err);
}

static bool define_keys(const struct binlog_table *table, struct table_definition *definition, struct schema *schema,
                        struct arena *arena, struct err *err)
{
    for (size_t i = 0; i < table->key_count; i++)
        if (!define_key(&table->keys[i], definition, arena, err))
            return false;
    const struct index_definition *key = definition_key(definition);
    if (!key)
        return true;
    size_t *fields = ARENA_NEW(arena, size_t, key->part_count);
    if (!fields)
        return err_no_memory(err);
    for (size_t i = 0; i < key->part_count; i++)
        fields[i] = (size_t)(definition_find_column(definition, key->parts[i].column) - definition->columns);
    schema->key = fields;
    schema->key_count = key->part_count;
    return true;
}

bool binlog_describe(struct my_conn *conn, const struct binlog_table *table, struct row_source *source, struct err *err)
{
    struct arena *arena = conn->base.login->arena;
    size_t count = table->column_count;
    struct event_table *described = ARENA_NEW(arena, struct event_table, 1);
    struct table_definition *definition = ARENA_NEW(arena, struct table_definition, 1);
    struct column_definition *columns = ARENA_NEW(arena, struct column_definition, count);
    struct field *fields = ARENA_NEW(arena, struct field, count);
    const struct my_charset **charsets = ARENA_NEW(arena, const struct my_charset *, count);
    if (!described || !definition || !columns || !fields || !charsets)
        return err_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        const struct binlog_column *column = &table->columns[i];
        if (!define_column(conn, column, &columns[i], err))
            return false;
        fields[i] = read_as(conn, column, &columns[i].field);
        if (!strchr(column->type, '(') && type_holds_bytes(fields[i].type)) {
            columns[i].field.precision = fields[i].precision;
            columns[i].field.length = 0;
        }
        bool converts = column->charset && !word_is_in(column->charset, "utf8mb3 utf8mb4 binary");
        if (converts && !(charsets[i] = my_charset_learn(conn, column->charset, err)))
            return false;
    }
    *definition = (struct table_definition){.dialect = conn->mariadb ? "mariadb" : "mysql",
                                            .columns = columns,
                                            .column_count = count,
                                            .indexes_named_by_table = true};
    *described =
        (struct event_table){{bytes_of(table->name.schema), bytes_of(""), bytes_of(table->name.table)},
                             {.fields = fields, .count = count, .named = true, .table_name = table->name.table},
                             definition};
    *source =
        (struct row_source){table, described, charsets, conn->mysql && mysql_get_server_version(conn->mysql) < 80000};
    return define_keys(table, definition, &described->schema, arena, err);
}
