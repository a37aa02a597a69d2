/* A table's columns and keys. */
#include <ctype.h>

#include "sql/drivers/odbc/odbc.h"
#include "sql/text.h"

/* The columns of SQLPrimaryKeys and SQLStatistics. */
enum { SCHEMA = 1, TABLE = 2, KEY_COLUMN = 3, KEY_POSITION = 4 };
enum { NON_UNIQUE = 3, INDEX_NAME = 5, INDEX_COLUMN = 8, INDEX_FILTER = 12 };

/* A name as the catalog spells it. */
static const char *fold(const struct odbc_conn *conn, struct buf *out, struct bytes written)
{
    SQLUSMALLINT folding = odbc_info(conn, SQL_IDENTIFIER_CASE);
    if (!sql_unquote(out, written) && (folding == SQL_IC_UPPER || folding == SQL_IC_LOWER))
        for (size_t i = 0; i < out->size; i++)
            out->data[i] = (char)(folding == SQL_IC_UPPER ? toupper : tolower)((unsigned char)out->data[i]);
    return buf_text(out);
}

static bool ask_catalog(struct odbc_conn *conn, bool primary, const char *schema, const char *table,
                        struct sql_rows *rows, struct err *err)
{
    AUTO_BUF schema_room = {0};
    AUTO_BUF table_room = {0};
    void *owner = odbc_argument(&schema_room, conn->wide, schema);
    void *name = odbc_argument(&table_room, conn->wide, table);
    SQLSMALLINT size = owner ? SQL_NTS : 0;
    SQLHSTMT statement = odbc_statement_new(conn, err);
    bool ok = statement && odbc_enter(conn, statement, "reading the keys", err);
    if (ok) {
        SQLRETURN status;
        if (primary && conn->wide)
            status = unixodbc.PrimaryKeysW(statement, NULL, 0, owner, size, name, SQL_NTS);
        else if (primary)
            status = unixodbc.PrimaryKeys(statement, NULL, 0, owner, size, name, SQL_NTS);
        else if (conn->wide)
            status = unixodbc.StatisticsW(statement, NULL, 0, owner, size, name, SQL_NTS, SQL_INDEX_ALL, SQL_QUICK);
        else
            status = unixodbc.Statistics(statement, NULL, 0, owner, size, name, SQL_NTS, SQL_INDEX_ALL, SQL_QUICK);
        ok = odbc_check(conn, statement, status, err) && odbc_collect(conn, statement, rows, err);
        ok = odbc_leave(conn, ok, err);
    }
    odbc_statement_free(conn, statement);
    /* A driver may lack these calls, and rows of several tables say nothing about ours. */
    bool usable = ok;
    for (size_t row = 0; usable && row < rows->rows; row++)
        usable = strcmp(sql_cell_text(rows, row, SCHEMA), sql_cell_text(rows, 0, SCHEMA)) == 0 &&
                 strcasecmp(sql_cell_text(rows, row, TABLE), table) == 0;
    rows->rows = usable ? rows->rows : 0;
    return ok || err->kind == ERR_CONFIG || err->kind == ERR_FATAL;
}

static bool add_primary_key(const struct odbc_conn *conn, const struct sql_rows *rows, struct sql_keys *keys,
                            struct err *err)
{
    if (rows->rows > 0 && !sql_keys_add(keys, true, true, rows->arena, err))
        return false;
    for (size_t position = 1; position <= rows->rows; position++)
        for (size_t row = 0; row < rows->rows; row++)
            if (sql_cell_int(rows, row, KEY_POSITION) == (int64_t)position &&
                !sql_keys_add_column(keys, sql_cell_text(rows, row, KEY_COLUMN), conn->dialect->system == ODBC_SQLITE,
                                     rows->arena, err))
                return false;
    keys->count -= keys->count > 0 && keys->items[0].column_count != rows->rows;
    return true;
}

/* Not every driver says that an index is partial, so none is trusted to tell every row from the others. */
static bool add_indexes(const struct sql_rows *rows, struct sql_keys *keys, struct err *err)
{
    const char *last = "";
    for (size_t row = 0; row < rows->rows; row++) {
        const char *name = sql_cell_text(rows, row, INDEX_NAME);
        if (!*name || !is_blank(sql_cell(rows, row, INDEX_FILTER)))
            continue;
        if ((strcmp(name, last) != 0 &&
             !sql_keys_add(keys, false, sql_cell_int(rows, row, NON_UNIQUE) == 0, rows->arena, err)) ||
            !sql_keys_add_column(keys, sql_cell_text(rows, row, INDEX_COLUMN), true, rows->arena, err))
            return false;
        last = name;
    }
    return true;
}

bool odbc_describe_keys(struct sql_conn *conn, const char *table, struct sql_keys *keys, struct err *err)
{
    struct odbc_conn *odbc = odbc_conn_of(conn);
    struct sql_rows rows = {.arena = conn->login->arena};
    AUTO_BUF owner = {0};
    AUTO_BUF name = {0};
    const char *dot = sql_schema_dot(table), *schema = NULL;
    *keys = (struct sql_keys){0};
    /* Without schemas the first part names another database, whose keys these calls would not give. */
    if (dot && !odbc->dialect->own_schema && odbc_info(odbc, SQL_MAX_SCHEMA_NAME_LEN) == 0)
        return true;
    if (dot)
        schema = fold(odbc, &owner, bytes_between(table, dot));
    else if (odbc->dialect->own_schema && !sql_execute(conn, odbc->dialect->own_schema, &rows, err))
        return false;
    else
        schema = sql_cell(&rows, 0, 0);
    fold(odbc, &name, bytes_of(dot ? dot + 1 : table));
    if (!ask_catalog(odbc, true, schema, buf_text(&name), &rows, err) || !add_primary_key(odbc, &rows, keys, err))
        return false;
    return ask_catalog(odbc, false, schema, buf_text(&name), &rows, err) && add_indexes(&rows, keys, err);
}

static bool read_declarations(struct odbc_conn *conn, const char *name, struct sql_table *table, struct err *err)
{
    enum { DECLARED, COMPUTED, REQUIRED };
    struct sql_rows rows = {.arena = conn->base.login->arena};
    AUTO_BUF sql = {0};
    conn->dialect->add_columns_query(&sql, name);
    if (!sql_run(&conn->base, &sql, &rows, err))
        return false;
    if (rows.rows != table->column_count)
        return err_set(err, ERR_CONFIG, "the catalog does not list its columns");
    for (size_t i = 0; i < rows.rows; i++) {
        struct sql_column *column = &table->columns[i];
        column->field.declared = sql_cell_text(&rows, i, DECLARED);
        if (!conn->dialect->correct_type(&column->field, err))
            return false;
        column->required = column->not_null = sql_cell_int(&rows, i, REQUIRED);
        column->field.flags |=
            (sql_cell_int(&rows, i, COMPUTED) ? FIELD_COMPUTED : 0) | (column->required ? FIELD_NOT_NULL : 0);
    }
    return true;
}

/* A refused row is found by going back to a savepoint, so transactions without them are of no use. */
static bool find_transactions(struct odbc_conn *conn, const char *table, bool *usable, struct err *err)
{
    if (conn->dialect->add_no_rollback_query) {
        AUTO_ARENA scratch = {0};
        AUTO_BUF sql = {0};
        struct sql_rows rows = {.arena = &scratch};
        conn->dialect->add_no_rollback_query(&sql, table);
        bool asked = sql_run(&conn->base, &sql, &rows, err);
        *usable = false;
        if (!asked || rows.rows > 0)
            return asked;
    }
    *usable = conn->dialect->system != ODBC_STANDARD;
    if (*usable || odbc_info(conn, SQL_TXN_CAPABLE) == SQL_TC_NONE)
        return true;
    if (!odbc_begin(conn, err))
        return false;
    *usable = sql_execute(&conn->base, ODBC_NEXT_SAVEPOINT, NULL, err) && sql_execute(&conn->base, SQL_UNDO, NULL, err);
    return (*usable || err->kind == ERR_CONFIG || err->kind == ERR_FATAL) && odbc_end(conn, false, err);
}

bool odbc_describe_table(struct sql_conn *conn, const char *name, struct sql_table *table, struct err *err)
{
    struct odbc_conn *odbc = odbc_conn_of(conn);
    struct arena *arena = conn->login->arena;
    struct sql_shape shape;
    const char *query = arena_printf(arena, "SELECT * FROM %s WHERE 1 = 2", name);
    if (!query)
        return err_no_memory(err);
    if (!odbc_describe(odbc, query, &shape, arena, err))
        return false;
    table->column_count = shape.schema.count;
    if (!(table->columns = ARENA_NEW(arena, struct sql_column, table->column_count)))
        return err_no_memory(err);
    for (size_t i = 0; i < table->column_count; i++)
        table->columns[i].field = shape.schema.fields[i];
    if (odbc->dialect->add_columns_query && !read_declarations(odbc, name, table, err))
        return false;
    if (!find_transactions(odbc, name, &table->transactional, err))
        return false;
    return odbc_describe_keys(conn, name, &table->keys, err);
}
