/* A table's definition, for a copy of it. A declared type does not limit a column's values, so they are profiled. */
#include <stdlib.h>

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

static bool read_declared(struct sql_defined_column *column, struct arena *arena, struct err *err)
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

static bool define_columns(struct sql_conn *conn, const char *table, struct sql_definition *definition, struct err *err)
{
    struct arena *arena = conn->login->arena;
    struct sql_rows rows = {.arena = arena};
    AUTO_BUF bare = {0};
    sql_add_bare_name(&bare, table);
    for (size_t i = 0; i < definition->column_count; i++) {
        struct sql_defined_column *column = &definition->columns[i];
        int autoincrement = 0;
        if (!read_declared(column, arena, err))
            return false;
        if (sqlite3_table_column_metadata(lite_conn_of(conn)->db, NULL, buf_text(&bare), column->field.name, NULL, NULL,
                                          NULL, NULL, &autoincrement) != SQLITE_OK)
            continue;
        if (autoincrement && !lite_ask_by_name(conn, "SELECT seq FROM sqlite_sequence WHERE name", table, &rows, err))
            return false;
        if (autoincrement)
            definition->next_value = (uint64_t)MAX_OF(sql_cell_int(&rows, 0, 0), 0) + 1;
    }
    return true;
}

/* Gives the collation of an index's part, if it is built in and differs from the column's. Otherwise NULL. */
static const char *own_collation(const struct sql_definition *definition, const char *name, const char *collation)
{
    static const char *const known[] = {"BINARY", "NOCASE", "RTRIM"};
    const struct sql_defined_column *column = sql_definition_find(definition, name);
    int index = url_word_index("BINARY NOCASE RTRIM", collation);
    if (!column || index < 0 || strcmp(known[index], column->collation ? column->collation : "BINARY") == 0)
        return NULL;
    return known[index];
}

/* An index's own form is its statement from the list of columns on. */
static bool define_indexes(struct sql_conn *conn, const char *arguments, struct sql_definition *definition,
                           struct err *err)
{
    enum { NAME, PLACE, PRIMARY, UNIQUE, COLUMN, DESCENDING, STATEMENT, ORDER, COLLATION };
    struct sql_rows rows = {.arena = conn->login->arena};
    struct sql_index *index = NULL;
    if (!sql_runf(
            conn, &rows, err,
            "SELECT 'PRIMARY', 0, 1, 1, c.name, 0, NULL, 1e9, '' FROM pragma_table_xinfo(%1$s) c WHERE " LITE_IS_ROW_ID
            " UNION ALL SELECT i.name, p.seqno, i.origin = 'pk', i.\"unique\", p.name, p.\"desc\", CASE WHEN i.partial "
            "OR "
            "EXISTS (SELECT 1 FROM pragma_index_info(i.name) WHERE cid < 0) THEN (SELECT sql FROM sqlite_master "
            "WHERE name = i.name) END, i.seq, p.coll FROM pragma_index_list(%1$s) i, pragma_index_xinfo(i.name) p "
            "WHERE p.key "
            "ORDER BY 8 DESC, 2",
            arguments))
        return false;
    for (size_t row = 0; row < rows.rows; row++) {
        const char *statement = sql_cell(&rows, row, STATEMENT);
        struct sql_index begun = {sql_cell_text(&rows, row, NAME), .primary = sql_cell_int(&rows, row, PRIMARY),
                                  .unique = sql_cell_int(&rows, row, UNIQUE)};
        if (starts_with(begun.name, LITE_MARK)) {
            definition->unfinished = true;
            continue;
        }
        if (statement)
            begun.own_form = strchr(statement, ';') ? "" : lite_find_columns(statement);
        if ((!index || sql_cell_int(&rows, row, PLACE) == 0) &&
            !(index = sql_definition_add_index(definition, begun, rows.arena, err)))
            return false;
        struct sql_index_part part = {sql_cell_text(&rows, row, COLUMN),
                                      .descending = sql_cell_int(&rows, row, DESCENDING)};
        part.collation = own_collation(definition, part.column, sql_cell_text(&rows, row, COLLATION));
        if (!index->own_form && !sql_index_add_part(index, part, rows.arena, err))
            return false;
    }
    return true;
}

/* Lists what the table has and a copy will lack. */
static bool list_omissions(struct sql_conn *conn, const char *table, const char *arguments,
                           struct sql_definition *definition, struct err *err)
{
    struct sql_rows rows = {.arena = conn->login->arena};
    bool ok = sql_runf(
        conn, &rows, err,
        "SELECT 'foreign key to ' || \"table\" FROM pragma_foreign_key_list(%1$s) WHERE seq = 0 UNION ALL "
        "SELECT 'default of ' || group_concat(name, ', ') FROM pragma_table_xinfo(%1$s) WHERE dflt_value IS NOT "
        "NULL GROUP BY 1 = 1",
        arguments);
    if (!ok || !sql_definition_omit_rows(definition, &rows, err))
        return false;
    ok = lite_ask_by_name(
        conn,
        "SELECT CASE type WHEN 'trigger' THEN 'trigger ' || name ELSE 'checks' END FROM sqlite_master "
        "WHERE (type = 'trigger' OR (type = 'table' AND (sql LIKE '%check(%' OR sql LIKE '%check (%'))) "
        "AND tbl_name",
        table, &rows, err);
    return ok && sql_definition_omit_rows(definition, &rows, err);
}

bool lite_define(struct sql_conn *conn, const char *table, struct sql_definition *definition, struct err *err)
{
    struct sql_table described = {0};
    AUTO_BUF text = {0};
    const char *arguments = lite_pragma_arguments(&text, table);
    if (!lite_describe_table(conn, table, &described, err))
        return false;
    if (!sql_definition_start(definition, conn, &described, err))
        return false;
    if (!define_columns(conn, table, definition, err))
        return false;
    if (!define_indexes(conn, arguments, definition, err))
        return false;
    return conn->purpose != SQL_READ || list_omissions(conn, table, arguments, definition, err);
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

void lite_add_profile(struct buf *sql, const struct sql_defined_column *column, const char *name, unsigned risks)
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

void lite_read_profile(struct sql_defined_column *column, int64_t value, unsigned risks)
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
