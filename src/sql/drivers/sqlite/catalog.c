/* What a file says about its tables. */
#include <ctype.h>

#include "sql/drivers/sqlite/lite.h"
#include "sql/text.h"
#include "sql/tokens.h"

bool lite_describe_query(struct sql_conn *conn, struct sql_select select, struct sql_shape *shape, struct err *err)
{
    struct arena *arena = conn->login->arena;
    AUTO_BUF sql = {0};
    sql_add_select(&sql, select);
    const char *text = buf_text(&sql);
    AUTO_STATEMENT statement = buf_ok(&sql, err) ? lite_prepare(lite_conn_of(conn), text, err) : NULL;
    if (!statement)
        return false;
    if (sqlite3_bind_parameter_count(statement) > 0)
        return err_set(err, ERR_CONFIG, "it has a parameter, such as ? or $name, where a value should be");
    int count = sqlite3_column_count(statement);
    struct field *fields = ARENA_NEW(arena, struct field, (size_t)count);
    for (int i = 0; fields && i < count; i++) {
        const char *name = sqlite3_column_name(statement, i);
        const char *declared = sqlite3_column_decltype(statement, i);
        if (!name || !(name = arena_string(arena, name)) || !(declared = arena_string(arena, declared ? declared : "")))
            return err_no_memory(err);
        fields[i] = affinity_read_type(name, declared);
    }
    *shape = (struct sql_shape){{.fields = fields, .count = (size_t)count}, NULL};
    return fields || err_no_memory(err);
}

bool lite_ask_by_name(struct sql_conn *conn, const char *query, const char *table, struct sql_rows *rows,
                      struct err *err)
{
    AUTO_BUF name = {0};
    AUTO_BUF sql = {0};
    sql_add_bare_name(&name, table);
    buf_printf(&sql, "%s COLLATE NOCASE = ", query);
    buf_add_quoted(&sql, buf_bytes(&name), '\'');
    return sql_run(conn, &sql, rows, err);
}

const char *lite_pragma_arguments(struct buf *out, const char *table)
{
    const char *dot = sql_schema_dot(table);
    AUTO_BUF name = {0};
    sql_add_bare_name(&name, table);
    buf_add_quoted(out, buf_bytes(&name), '\'');
    if (dot) {
        name.size = 0;
        sql_unquote(&name, bytes_between(table, dot));
        buf_add_text(out, ", ");
        buf_add_quoted(out, buf_bytes(&name), '\'');
    }
    return buf_text(out);
}

/* Gives a column's collation, or NULL if that is BINARY or is not built in. */
static const char *find_collation(struct sql_conn *conn, const char *table, const char *column)
{
    static const char *const known[] = {"NOCASE", "RTRIM"};
    AUTO_BUF name = {0};
    const char *own = NULL;
    sql_add_bare_name(&name, table);
    (void)sqlite3_table_column_metadata(lite_conn_of(conn)->db, NULL, buf_text(&name), column, NULL, &own, NULL, NULL,
                                        NULL);
    int index = own ? url_word_index("NOCASE RTRIM", own) : -1;
    return index < 0 ? NULL : known[index];
}

/* Whether the column's own collation may take values for equal that this one tells apart. */
static bool is_coarser(struct sql_conn *conn, const char *table, const char *column, const char *collation)
{
    AUTO_BUF name = {0};
    const char *own = NULL;
    sql_add_bare_name(&name, table);
    return collation &&
           sqlite3_table_column_metadata(lite_conn_of(conn)->db, NULL, buf_text(&name), column, NULL, &own, NULL, NULL,
                                         NULL) == SQLITE_OK &&
           own && strcasecmp(own, "BINARY") != 0 && strcasecmp(own, collation) != 0;
}

bool lite_describe_keys(struct sql_conn *conn, const char *table, struct sql_keys *keys, struct err *err)
{
    AUTO_ARENA scratch = {0};
    AUTO_BUF arguments = {0};
    struct sql_rows rows = {.arena = &scratch};
    *keys = (struct sql_keys){0};
    if (!sql_runf(conn, &rows, err,
                  "SELECT 1, 1, -1, 0, c.name, 0, NULL FROM pragma_table_xinfo(%1$s) c WHERE " LITE_IS_ROW_ID
                  " UNION ALL "
                  "SELECT i.origin = 'pk', i.\"unique\", i.seq, p.seqno, c.name, NOT c.\"notnull\", p.coll "
                  "FROM pragma_index_list(%1$s) i, pragma_index_xinfo(i.name) p JOIN pragma_table_xinfo(%1$s) c ON "
                  "c.cid = p.cid "
                  "WHERE p.key AND NOT i.partial AND NOT EXISTS (SELECT 1 FROM pragma_index_info(i.name) WHERE cid < "
                  "0) ORDER BY "
                  "1 DESC, 2 DESC, 3, 4",
                  lite_pragma_arguments(&arguments, table)))
        return false;
    for (size_t row = 0; row < rows.rows; row++) {
        if ((row == 0 || sql_cell_int(&rows, row, 3) == 0) &&
            !sql_keys_add(keys, sql_cell_int(&rows, row, 0), sql_cell_int(&rows, row, 1), conn->login->arena, err))
            return false;
        if (!sql_keys_add_column(keys, sql_cell_text(&rows, row, 4), sql_cell_int(&rows, row, 5), conn->login->arena,
                                 err))
            return false;
        keys->items[keys->count - 1].folds |=
            sql_cell(&rows, row, 6) && strcasecmp(sql_cell(&rows, row, 6), "BINARY") != 0;
        keys->items[keys->count - 1].own_collation |=
            is_coarser(conn, table, sql_cell_text(&rows, row, 4), sql_cell(&rows, row, 6));
    }
    return true;
}

bool lite_identify_table(struct sql_conn *conn, const char *name, struct buf *out, struct err *err)
{
    (void)conn, (void)err;
    size_t start = out->size;
    const char *dot = sql_schema_dot(name);
    sql_unquote(out, dot ? bytes_between(name, dot) : bytes_of("main"));
    buf_add_char(out, '.');
    sql_add_bare_name(out, name);
    for (size_t i = start; i < out->size; i++)
        out->data[i] = (char)tolower((unsigned char)out->data[i]);
    return true;
}

static bool hides_conflicts(const char *definition)
{
    struct sql_token token;
    while ((token = sql_next_token(&definition)).kind != SQL_TOKEN_END)
        if (sql_token_is(token, "on") && sql_take_token(&definition, "conflict") &&
            sql_take_token(&definition, "replace ignore"))
            return true;
    return false;
}

/* In a STRICT table, a column of the type ANY converts nothing. */
static void read_strictness(struct sql_table *table, const char *definition)
{
    bool strict = false;
    for (struct sql_token token; (token = sql_next_token(&definition)).kind != SQL_TOKEN_END;)
        strict = !sql_token_is(token, ")") && (strict || sql_token_is(token, "strict"));
    for (size_t i = 0; strict && i < table->column_count; i++)
        if (table->columns[i].field.declared && strcasecmp(table->columns[i].field.declared, "ANY") == 0)
            table->columns[i].field.native = LITE_NONE;
}

bool lite_describe_table(struct sql_conn *conn, const char *name, struct sql_table *table, struct err *err)
{
    enum { NAME, DECLARED, NOT_NULL, HAS_DEFAULT, HIDDEN, ROW_ID };
    AUTO_BUF arguments = {0};
    struct sql_rows rows = {.arena = conn->login->arena};
    if (!sql_runf(conn, &rows, err,
                  "SELECT name, type, \"notnull\", dflt_value IS NOT NULL, hidden, " LITE_IS_ROW_ID
                  " FROM pragma_table_xinfo(%1$s) c",
                  lite_pragma_arguments(&arguments, name)))
        return false;
    if (rows.rows == 0)
        return err_set(err, ERR_CONFIG, "no such table");
    table->columns = ARENA_NEW(rows.arena, struct sql_column, rows.rows);
    if (!table->columns)
        return err_no_memory(err);
    table->column_count = rows.rows;
    table->transactional = true;
    for (size_t i = 0; i < rows.rows; i++) {
        struct sql_column *column = &table->columns[i];
        int64_t hidden = sql_cell_int(&rows, i, HIDDEN); /* 1 in a virtual table; 2 or 3 when generated. */
        column->automatic = sql_cell_int(&rows, i, ROW_ID);
        bool not_null = sql_cell_int(&rows, i, NOT_NULL) && !column->automatic;
        column->field = affinity_read_type(sql_cell_text(&rows, i, NAME), sql_cell_text(&rows, i, DECLARED));
        column->field.flags |= (not_null ? FIELD_NOT_NULL : 0) | (hidden > 1 ? FIELD_COMPUTED : 0);
        column->invisible = hidden == 1;
        column->collation = find_collation(conn, name, column->field.name);
        column->not_null = not_null || column->automatic;
        column->required = not_null && !hidden && !sql_cell_int(&rows, i, HAS_DEFAULT);
    }
    if (!lite_look_up(conn, LITE_SCHEMA, name, &rows, err))
        return false;
    for (size_t i = 0; i < rows.rows; i++) {
        const char *type = sql_cell_text(&rows, i, LITE_TYPE);
        if (strcmp(type, "table") == 0)
            read_strictness(table, sql_cell_text(&rows, i, LITE_STATEMENT));
        table->has_triggers |= strcmp(type, "trigger") == 0;
        table->hides_conflicts |=
            strcmp(type, "table") == 0 && hides_conflicts(sql_cell_text(&rows, i, LITE_STATEMENT));
    }
    return lite_describe_keys(conn, name, &table->keys, err);
}
