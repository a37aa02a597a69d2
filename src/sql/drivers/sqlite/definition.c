/* A table's definition, for a copy of it. A declared type does not limit a column's values, so they are profiled. */
#include <stdlib.h>

#include "sql/ddl/declaration.h"
#include "sql/drivers/sqlite/lite.h"
#include "sql/text.h"

/* Each value is of one kind, so the sum of the distinct ones is their set. */
enum kind {
    IS_NULL = 1,
    IS_FLAG = 2,
    IS_INTEGER = 4,
    IS_REAL = 8,
    IS_OVERSIZED = 16, /* A number beyond its declared precision or scale. */
    IS_EXTREME = 32,   /* A real beyond the digits below. */
    IS_INFINITE = 64,
    IS_TIME = 128, /* Text in the usual form of its declared type. */
    IS_TEXT = 256,
    IS_BLOB = 512,
    IS_NUMBER = IS_FLAG | IS_INTEGER | IS_REAL | IS_OVERSIZED | IS_EXTREME | IS_INFINITE,
};
enum { WHOLE_DIGITS = 35, FRACTION_DIGITS = 30, MAX_DIGITS = 65 };

/* The tables that a virtual one keeps its content in have the kind "". */
bool lite_list_tables(struct sql_conn *conn, bool everywhere, struct sql_listing *listing, struct err *err)
{
    (void)everywhere;
    enum { HAS_TABLE_LIST = 3037000 };
    return sql_listing_read(
        conn,
        sqlite3_libversion_number() >= HAS_TABLE_LIST
            ? "SELECT schema, name, CASE type WHEN 'view' THEN 'view' WHEN 'virtual' THEN 'virtual "
              "table' WHEN 'shadow' THEN '' END, 1 FROM pragma_table_list WHERE schema = 'main' AND "
              "name NOT GLOB 'sqlite_*' ORDER BY name"
            : "SELECT 'main', name, CASE WHEN type = 'view' THEN 'view' WHEN rootpage = 0 THEN "
              "'virtual table' END, 1 FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT "
              "GLOB 'sqlite_*' ORDER BY name",
        listing, err);
}

/* A declared type may be any text at all, and must not become SQL. */
static bool is_plain_type(const char *declared)
{
    const char *at = declared;
    while (is_word(*at) || *at == ' ')
        at++;
    return !*at || (*at == '(' && strcmp(at + 1 + strspn(at + 1, "0123456789, +-"), ")") == 0);
}

static bool read_declared(struct column_definition *column, struct arena *arena, struct err *err)
{
    struct field *field = &column->field;
    const char *declared = field->declared ? field->declared : "", *open = strchr(declared, '(');
    AUTO_BUF type = {0};
    if (is_plain_type(declared))
        buf_add_text(&type, strcasecmp(declared, "ANY") == 0 ? "" : declared);
    else
        buf_add_quoted(&type, bytes_of(declared), '"');
    if (field->type == TYPE_DECIMAL && open) {
        char *end;
        long precision = strtol(open + 1, &end, 10), scale = *end == ',' ? strtol(end + 1, NULL, 10) : 0;
        bool sensible =
            precision > 0 && precision <= MAX_DIGITS && scale >= 0 && scale <= MIN_OF(precision, FRACTION_DIGITS);
        field->precision = sensible ? (int)precision : 0;
        field->scale = sensible ? (int)scale : 0;
    }
    return (column->own_type = buf_keep(&type, arena, err)) != NULL;
}

static bool define_columns(struct sql_conn *conn, const char *table, struct table_definition *definition,
                           struct err *err)
{
    struct arena *arena = conn->login->arena;
    AUTO_BUF bare = {0};
    sql_add_bare_name(&bare, table);
    for (size_t i = 0; i < definition->column_count; i++) {
        struct column_definition *column = &definition->columns[i];
        int autoincrement = 0;
        if (!read_declared(column, arena, err))
            return false;
        column->pads = column->own_collation && strcmp(column->own_collation, "RTRIM") == 0;
        int status = sqlite3_table_column_metadata(lite_conn_of(conn)->db, NULL, buf_text(&bare), column->field.name,
                                                   NULL, NULL, NULL, NULL, &autoincrement);
        if (status != SQLITE_OK || !autoincrement)
            continue;
        struct sql_rows rows = {.arena = arena};
        if (!lite_look_up(conn, LITE_COUNTERS, table, &rows, err))
            return false;
        column->next_value = (uint64_t)MAX_OF(sql_cell_int(&rows, 0, LITE_COUNTER), 0) + 1;
    }
    return true;
}

/* Gives the collation of an index's part, if it is built in and differs from the column's. Otherwise NULL. */
static const char *own_collation(const struct table_definition *definition, const char *name, const char *collation)
{
    static const char *const known[] = {"BINARY", "NOCASE", "RTRIM"};
    const struct column_definition *column = definition_find_column(definition, name);
    int index = url_word_index("BINARY NOCASE RTRIM", collation);
    if (!column || index < 0 || strcmp(known[index], column->own_collation ? column->own_collation : "BINARY") == 0)
        return NULL;
    return known[index];
}

/* The statement of the table's entry of that type and name; a NULL name is any. NULL if there is none. */
static const char *find_statement(const struct sql_rows *entries, const char *type, const char *name)
{
    for (size_t row = 0; row < entries->rows; row++)
        if (strcmp(sql_cell_text(entries, row, LITE_TYPE), type) == 0 &&
            (!name || strcmp(sql_cell_text(entries, row, LITE_NAME), name) == 0))
            return sql_cell(entries, row, LITE_STATEMENT)
                       ? lite_first_statement(sql_cell(entries, row, LITE_STATEMENT), entries->arena)
                       : NULL;
    return NULL;
}

static bool define_indexes(struct sql_conn *conn, const char *table, const struct sql_rows *entries,
                           struct table_definition *definition, struct err *err)
{
    enum { NAME, PLACE, PRIMARY, UNIQUE, COLUMN, DESCENDING, ORDER, COLLATION };
    struct sql_rows rows = {.arena = conn->login->arena};
    AUTO_BUF arguments = {0};
    if (!sql_runf(conn, &rows, err,
                  "SELECT 'PRIMARY', 0, 1, 1, c.name, 0, 1e9, '' FROM pragma_table_xinfo(%1$s) c WHERE " LITE_IS_ROW_ID
                  " UNION ALL SELECT i.name, p.seqno, i.origin = 'pk', i.\"unique\", p.name, p.\"desc\", i.seq, p.coll "
                  "FROM pragma_index_list(%1$s) i, pragma_index_xinfo(i.name) p WHERE p.key ORDER BY 7 DESC, 2",
                  lite_pragma_arguments(&arguments, table)))
        return false;
    for (size_t row = 0; row < rows.rows;) {
        struct index_definition index = {sql_cell_text(&rows, row, NAME), .primary = sql_cell_int(&rows, row, PRIMARY),
                                         .unique = sql_cell_int(&rows, row, UNIQUE)};
        const char *statement = find_statement(entries, "index", index.name);
        index.constraint = !statement;
        do {
            struct index_part part = {sql_cell(&rows, row, COLUMN), .descending = sql_cell_int(&rows, row, DESCENDING)};
            part.own_collation = own_collation(definition, part.column, sql_cell_text(&rows, row, COLLATION));
            if (!index_add_part(&index, part, rows.arena, err))
                return false;
        } while (sql_cell_int(&rows, ++row, PLACE) > 0);
        definition->unfinished |= starts_with(index.name, LITE_MARK);
        if (starts_with(index.name, LITE_MARK))
            continue;
        if (statement && !declaration_read_index(SYNTAX_SQLITE, lite_find_columns(statement), &index, rows.arena, err))
            return false;
        if (!definition_add_index(definition, index, rows.arena, err))
            return false;
    }
    return true;
}

static bool read_create_statement(const struct sql_rows *entries, struct table_definition *definition, struct err *err)
{
    const char *statement = find_statement(entries, "table", NULL), *options;
    if (!statement || !starts_with(statement, "CREATE TABLE"))
        return true;
    if (!declaration_read_table(SYNTAX_SQLITE, statement, definition, &options, entries->arena, err))
        return false;
    definition->own_form = statement;
    definition->own_options = is_blank(options) ? NULL : options;
    /* A name after DEFAULT is taken for a text. */
    for (size_t i = 0; i < definition->column_count; i++) {
        struct column_definition *column = &definition->columns[i];
        const char *at = column->default_sql ? column->default_sql : "";
        struct sql_token token = sql_next_token_in(SYNTAX_SQLITE, &at);
        if (*at || (token.kind != SQL_TOKEN_QUOTED && token.kind != SQL_TOKEN_WORD) || is_digit(*token.text.data) ||
            sql_token_is(token, "null true false current_time current_date current_timestamp"))
            continue;
        AUTO_BUF text = {0};
        AUTO_BUF literal = {0};
        sql_add_token_value(&text, SYNTAX_SQLITE, token);
        buf_add_quoted(&literal, buf_bytes(&text), '\'');
        if (!(column->default_sql = buf_keep(&literal, entries->arena, err)))
            return false;
    }
    return sql_definition_read_defaults(definition, SYNTAX_SQLITE, entries->arena, err);
}

static bool list_triggers(const struct sql_rows *entries, struct table_definition *definition, struct err *err)
{
    for (size_t row = 0; row < entries->rows; row++) {
        if (strcmp(sql_cell_text(entries, row, LITE_TYPE), "trigger") != 0)
            continue;
        struct table_extra extra = {
            .what = arena_printf(entries->arena, "trigger %s", sql_cell_text(entries, row, LITE_NAME))};
        if (!definition_add_extra(definition, extra, entries->arena, err))
            return false;
    }
    return true;
}

bool lite_define(struct sql_conn *conn, const char *table, enum sql_detail detail, struct table_definition *definition,
                 struct err *err)
{
    struct sql_table described = {0};
    struct sql_rows entries = {.arena = conn->login->arena};
    if (!lite_describe_table(conn, table, &described, err))
        return false;
    if (!sql_definition_start(definition, "sqlite", &described, entries.arena, err))
        return false;
    if (!define_columns(conn, table, definition, err))
        return false;
    if (!lite_look_up(conn, LITE_SCHEMA, table, &entries, err))
        return false;
    if (!define_indexes(conn, table, &entries, definition, err))
        return false;
    const char *statement = find_statement(&entries, "table", NULL),
               *mark = statement ? strstr(statement, LITE_COPY_MARK) : NULL;
    definition->copied = mark && mark < lite_find_columns(statement);
    if (detail != DEFINE_OUTLINE && !read_create_statement(&entries, definition, err))
        return false;
    return detail != DEFINE_ATTACHMENTS || list_triggers(&entries, definition, err);
}

/* Appends a test for text that is a real date or time. With the modifier '+0 days', SQLite's functions turn the 31st of
 * February into another day, which then fails the comparison. */
static void add_time_test(struct buf *sql, enum type type, const char *name)
{
    int whole = type == TYPE_DURATION ? (int)strlen("00:00:00") : (int)strlen("0000-00-00 00:00:00");
    if (type == TYPE_DATE || type == TYPE_TIMESTAMP)
        buf_printf(sql, "%1$s >= '0001' AND (date(%1$s, '+0 days') IS (%1$s || '')", name);
    if (type == TYPE_TIMESTAMP || type == TYPE_DURATION)
        buf_printf(sql,
                   "%3$s(substr(%1$s, 1, %2$d), '+0 days') IS replace(substr(%1$s, 1, %2$d), 'T', ' ') AND "
                   "(length(%1$s) = %2$d OR "
                   "(length(%1$s) <= %2$d + 7 AND substr(%1$s, %2$d + 1) GLOB '.[0-9]*' AND substr(%1$s, %2$d + 2) NOT "
                   "GLOB '*[^0-9]*'))",
                   name, whole, type == TYPE_DURATION ? "(time" : " OR datetime");
    buf_add_text(sql, type == TYPE_DATE || type == TYPE_TIMESTAMP || type == TYPE_DURATION ? ")" : "0");
}

void lite_add_profile(struct buf *sql, const struct column_definition *column, const char *name, unsigned risks)
{
    const struct field *field = &column->field;
    if (!(risks & TYPE_RISK_MIXED_TYPES) || column->automatic)
        return;
    buf_printf(sql,
               "sum(DISTINCT CASE WHEN %1$s IS NULL THEN %2$d WHEN typeof(%1$s) = 'blob' THEN %3$d WHEN typeof(%1$s) = "
               "'text' THEN CASE WHEN ",
               name, IS_NULL, IS_BLOB);
    add_time_test(sql, field->type, name);
    buf_printf(sql,
               " THEN %2$d ELSE %3$d END WHEN abs(%1$s + 0.0) = 9e999 THEN %4$d WHEN abs(%1$s + 0.0) >= 1e34 OR (%1$s "
               "<> 0 AND "
               "abs(%1$s + 0.0) < 1e-13) THEN %5$d",
               name, IS_TIME, IS_TEXT, IS_INFINITE, IS_EXTREME);
    if (field->precision > 0)
        buf_printf(sql,
                   " WHEN abs(%1$s + 0.0) >= 1e%2$d OR (typeof(%1$s) = 'real' AND round(%1$s, %3$d) <> %1$s) THEN %4$d",
                   name, field->precision - field->scale, field->scale, IS_OVERSIZED);
    buf_printf(sql, " WHEN typeof(%1$s) = 'real' THEN %2$d WHEN %1$s IN (0, 1) THEN %3$d ELSE %4$d END)", name, IS_REAL,
               IS_FLAG, IS_INTEGER);
}

static enum type type_of_numbers(enum type declared, unsigned kinds)
{
    bool integers = kinds & (IS_FLAG | IS_INTEGER), reals = kinds & ~(unsigned)(IS_FLAG | IS_INTEGER);
    if (declared == TYPE_DECIMAL || (integers && reals))
        return TYPE_DECIMAL;
    return reals ? TYPE_DOUBLE : declared == TYPE_BOOL && kinds == IS_FLAG ? TYPE_BOOL : TYPE_INT;
}

void lite_read_profile(struct column_definition *column, int64_t value, unsigned risks)
{
    struct field *field = &column->field;
    enum type declared = field->type;
    unsigned kinds = (unsigned)value & ~(unsigned)IS_NULL;
    column->has_null = value & IS_NULL;
    if (kinds & IS_BLOB)
        field->type = TYPE_BYTES;
    else if (kinds != 0 && !(kinds & ~(unsigned)IS_NUMBER))
        field->type = type_of_numbers(declared, kinds);
    else if (kinds != 0 && kinds != IS_TIME)
        field->type = TYPE_TEXT;
    if (field->type == TYPE_DURATION)
        field->type = TYPE_TIME;
    if (kinds & (IS_OVERSIZED | IS_EXTREME | IS_INFINITE))
        field->precision = field->scale = 0;
    column->measured = !(kinds & (IS_EXTREME | IS_INFINITE));
    column->whole_digits = WHOLE_DIGITS;
    column->fraction_digits = FRACTION_DIGITS;
    column->out_of_range = ((kinds & IS_INFINITE) && (risks & TYPE_RISK_INFINITE_REALS) && field->type != TYPE_BYTES) ||
                           (field->type == TYPE_TEXT && declared != TYPE_TEXT && declared != TYPE_NULL);
}
