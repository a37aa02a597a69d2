/* What the server says of a table, for a copy of it. */
#include <stdlib.h>

#include "sql/drivers/mysql/labels.h"
#include "sql/text.h"

#define TABLE_OPTIONS "\n) ENGINE="

bool my_list_tables(struct sql_conn *conn, bool everywhere, struct sql_listing *listing, struct err *err)
{
#define LISTING(condition)                                                                                           \
    "SELECT TABLE_SCHEMA, TABLE_NAME, CASE TABLE_TYPE WHEN 'VIEW' THEN 'view' WHEN 'SEQUENCE' THEN 'sequence' END, " \
    "CAST(TABLE_SCHEMA AS BINARY) = CAST(DATABASE() AS BINARY) OR (@@lower_case_table_names > 0 AND TABLE_SCHEMA = " \
    "DATABASE()) FROM information_schema.TABLES WHERE " condition                                                    \
    " ORDER BY CAST(TABLE_SCHEMA AS BINARY), CAST(TABLE_NAME AS BINARY)"
    return sql_listing_read(conn,
                            everywhere ? LISTING("TABLE_SCHEMA NOT IN ('information_schema', 'performance_schema', "
                                                 "'mysql', 'sys')")
                                       : LISTING("TABLE_SCHEMA = DATABASE()"),
                            listing, err);
}

static bool define_labels(struct sql_conn *conn, const char *table, struct sql_definition *definition,
                          struct sql_defined_column *column, struct err *err)
{
    bool may_hide_some = column->field.native == MY_LABELS && !column->field.labels && column->collation &&
                         (starts_with(column->collation, "utf8mb4") || starts_with(column->collation, "utf16") ||
                          starts_with(column->collation, "utf32") || starts_with(column->collation, "gb18030"));
    if (!may_hide_some)
        return true;
    if (!my_recover_labels(conn, table, &column->field, &column->own_type, err))
        return false;
    return column->own_type ||
           sql_definition_omit(definition, conn->login->arena, err,
                               "the labels of %s, some of which the server does not show", column->field.name);
}

static bool define_columns(struct sql_conn *conn, const char *table, struct sql_definition *definition, struct err *err)
{
    struct sql_rows rows = {.arena = conn->login->arena};
    struct sql_table described = {0};
    if (!my_describe_columns(conn, table, &described, &rows, err) ||
        !sql_definition_start(definition, conn, &described, err))
        return false;
    AUTO_BUF defaults = {0};
    definition->variant = my_conn_of(conn)->mariadb;
    for (size_t i = 0; i < rows.rows; i++) {
        struct sql_defined_column *column = &definition->columns[i];
        struct field *field = &column->field;
        column->own_type = field->declared;
        if (conn->purpose == SQL_READ && !define_labels(conn, table, definition, column, err))
            return false;
        if ((field->type == TYPE_TEXT || field->type == TYPE_BYTES) && !strchr(field->declared, '('))
            field->length = 0;
        if (sql_cell_named(&rows, i, "Default") || strcasestr(my_named_text(&rows, i, "Extra"), "on update"))
            buf_printf(&defaults, "%s%s", defaults.size > 0 ? ", " : "", field->name);
    }
    return defaults.size == 0 || sql_definition_omit(definition, rows.arena, err, "default of %s", buf_text(&defaults));
}

static bool define_indexes(struct sql_conn *conn, const char *table, struct sql_definition *definition, struct err *err)
{
    struct sql_rows rows = {.arena = conn->login->arena};
    struct sql_index *index = NULL;
    if (!sql_runf(conn, &rows, err, "SHOW INDEX FROM %s", table))
        return false;
    for (size_t row = 0; row < rows.rows; row++) {
        const char *name = my_named_text(&rows, row, "Key_name"), *kind = my_named_text(&rows, row, "Index_type");
        struct sql_index begun = {name, .own_form = url_word_index("FULLTEXT SPATIAL", kind) >= 0 ? kind : NULL,
                                  .primary = strcmp(name, "PRIMARY") == 0,
                                  .unique = strcmp(my_named_text(&rows, row, "Non_unique"), "0") == 0};
        if ((!index || strcmp(index->name, name) != 0) &&
            !(index = sql_definition_add_index(definition, begun, rows.arena, err)))
            return false;
        struct sql_index_part part = {
            sql_cell_named(&rows, row, "Column_name"), strcmp(my_named_text(&rows, row, "Collation"), "D") == 0,
            .prefix = begun.own_form ? 0 : strtoll(my_named_text(&rows, row, "Sub_part"), NULL, 10)};
        if (!part.column)
            index->own_form = "";
        else if (!sql_index_add_part(index, part, rows.arena, err))
            return false;
    }
    return true;
}

/* Reads what only SHOW CREATE TABLE tells reliably. information_schema's AUTO_INCREMENT may be a day old. */
static bool read_create_statement(struct sql_conn *conn, const char *table, struct sql_definition *definition,
                                  struct err *err)
{
    struct sql_rows rows = {.arena = conn->login->arena};
    if (!sql_runf(conn, &rows, err, "SHOW CREATE TABLE %s", table))
        return !conn->broken && err->kind != ERR_CANCELLED;
    const char *text = sql_cell_text(&rows, 0, 1), *options = strstr(text, TABLE_OPTIONS);
    for (const char *line = text; (line = strstr(line, "\n  CONSTRAINT ")); line++) {
        const char *name = line + strlen("\n  CONSTRAINT "), *end = strchrnul(name, '\n');
        const char *foreign = memmem(name, (size_t)(end - name), " FOREIGN KEY (", strlen(" FOREIGN KEY ("));
        const char *after = foreign ? foreign : memmem(name, (size_t)(end - name), " CHECK (", strlen(" CHECK ("));
        AUTO_BUF plain = {0};
        sql_unquote(&plain, bytes_between(name, after ? after : end));
        if (!sql_definition_omit(definition, rows.arena, err, "%s %s", foreign ? "foreign key" : "check",
                                 buf_text(&plain)))
            return false;
    }
    const char *next = options ? strstr(options, " AUTO_INCREMENT=") : NULL;
    definition->next_value = next ? strtoull(next + strlen(" AUTO_INCREMENT="), NULL, 10) : 0;
    definition->unfinished = options && strstr(options, " COMMENT='" SQL_UNFINISHED "'");
    bool commented =
        strstr(text, " COMMENT '") || (options && !definition->unfinished && strstr(options, " COMMENT='"));
    if (commented && !sql_definition_omit(definition, rows.arena, err, "comments"))
        return false;
    if (options && strstr(options, " WITH SYSTEM VERSIONING") &&
        !sql_definition_omit(definition, rows.arena, err, "earlier versions of its rows"))
        return false;
    return !options || !strstr(options, "PARTITION BY") ||
           sql_definition_omit(definition, rows.arena, err, "partitions");
}

bool my_define(struct sql_conn *conn, const char *table, struct sql_definition *definition, struct err *err)
{
    struct sql_rows rows = {.arena = conn->login->arena};
    AUTO_BUF sql = {0};
    buf_add_text(&sql, "SELECT CONCAT('trigger ', TRIGGER_NAME) FROM information_schema.TRIGGERS WHERE ");
    my_add_table_match(&sql, "EVENT_OBJECT_SCHEMA", "EVENT_OBJECT_TABLE", table);
    if (!define_columns(conn, table, definition, err))
        return false;
    if (!define_indexes(conn, table, definition, err))
        return false;
    if (!read_create_statement(conn, table, definition, err))
        return false;
    if (conn->purpose != SQL_READ)
        return true;
    return sql_run(conn, &sql, &rows, err) && sql_definition_omit_rows(definition, &rows, err);
}

void my_add_profile(struct buf *sql, const struct sql_defined_column *column, const char *name, unsigned risks)
{
    if (column->field.type == TYPE_UINT && (risks & TYPE_RISK_LARGE_UNSIGNED))
        buf_printf(sql, "MAX(%s) > 9223372036854775807", name);
    else if (type_holds_datetime(column->field.type) && column->not_null && (risks & TYPE_RISK_ZERO_DATES))
        buf_printf(sql,
                   "MAX(COALESCE(DAY(%1$s) BETWEEN 1 AND 28 AND MONTH(%1$s) > 0 OR DAY(%1$s) BETWEEN 1 AND "
                   "DAY(LAST_DAY(%1$s)), 0) = 0)",
                   name);
}

void my_read_profile(struct sql_defined_column *column, int64_t value, unsigned risks)
{
    (void)risks;
    if (column->field.type != TYPE_UINT)
        column->not_null = value == 0;
    else if (value == 0)
        column->field.type = TYPE_INT;
    else
        column->out_of_range = true;
}
