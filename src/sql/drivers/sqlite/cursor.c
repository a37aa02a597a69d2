/* Steps through a query's rows. Each value keeps the type that it is stored in. */
#include <stdlib.h>

#include "base/log.h"
#include "sql/drivers/sqlite/lite.h"
#include "sql/text.h"

struct lite_cursor {
    struct lite_conn *conn;
    struct buf sql;
    sqlite3_stmt *statement;
    const struct schema *planned; /* Until the result has been checked against it. */
    uint64_t rows;
};

static bool check_columns(sqlite3_stmt *statement, const struct schema *planned, struct err *err)
{
    if ((size_t)sqlite3_column_count(statement) != planned->count)
        return sql_refuse_changed_columns(NULL, err);
    for (size_t i = 0; i < planned->count; i++) {
        const char *name = sqlite3_column_name(statement, (int)i);
        if (!name || strcmp(name, planned->fields[i].name) != 0)
            return sql_refuse_changed_columns(planned->fields[i].name, err);
    }
    return true;
}

/* Copies the rows to a temporary table, whose columns have no type and so change no value, and reads that. */
static bool spool(struct lite_cursor *cursor, struct err *err)
{
    const struct schema *planned = cursor->planned;
    AUTO_BUF sql = {0};
    buf_add_text(&sql, "DROP TABLE IF EXISTS temp.rowferry_spool; CREATE TEMP TABLE rowferry_spool ");
    for (size_t i = 0; i < planned->count; i++)
        buf_printf(&sql, "%sc%zu", i > 0 ? ", " : "(", i);
    buf_printf(&sql, "); INSERT INTO temp.rowferry_spool SELECT * FROM (%s)", buf_text(&cursor->sql));
    if (!sql_run(&cursor->conn->base, &sql, NULL, err))
        return false;
    AUTO_STATEMENT spooled = lite_prepare(cursor->conn, buf_text(&cursor->sql), err);
    cursor->planned = NULL;
    buf_set(&cursor->sql, bytes_of("SELECT * FROM temp.rowferry_spool"));
    return spooled && check_columns(spooled, planned, err);
}

static bool start(struct lite_cursor *cursor, const struct sql_scan *scan, struct err *err)
{
    struct lite_conn *conn = cursor->conn;
    bool blocks = false;
    sql_add_select(&cursor->sql, scan->select);
    log_debug("reader: %s", buf_text(&cursor->sql));
    if (!buf_ok(&cursor->sql, err) || (!conn->base.in_snapshot && !lite_blocks_own_writer(conn, &blocks, err)))
        return false;
    cursor->planned = &scan->shape->schema;
    if (blocks && !spool(cursor, err))
        return false;
    cursor->statement = lite_prepare(conn, buf_text(&cursor->sql), err);
    return cursor->statement != NULL;
}

struct sql_cursor *lite_scan(struct sql_conn *conn, const struct sql_scan *scan, struct err *err)
{
    struct lite_cursor *cursor = calloc(1, sizeof *cursor);
    if (!cursor) {
        err_no_memory(err);
        return NULL;
    }
    cursor->conn = lite_conn_of(conn);
    if (start(cursor, scan, err))
        return (struct sql_cursor *)cursor;
    lite_close_cursor((struct sql_cursor *)cursor);
    return NULL;
}

static bool read_value(struct batch *batch, struct column *column, size_t row, sqlite3_value *value)
{
    int kind = sqlite3_value_type(value);
    if (kind == SQLITE_INTEGER) {
        column_set(column, row, (struct value){TYPE_INT, {.integer = sqlite3_value_int64(value)}});
    } else if (kind == SQLITE_FLOAT) {
        column_set(column, row, (struct value){TYPE_DOUBLE, {.real = sqlite3_value_double(value)}});
    } else if (kind == SQLITE_NULL) {
        column->types[row] = TYPE_NULL;
    } else {
        const char *data = kind == SQLITE_TEXT ? (const char *)sqlite3_value_text(value) : sqlite3_value_blob(value);
        size_t size = (size_t)sqlite3_value_bytes(value);
        return (data || (kind == SQLITE_BLOB && size == 0)) &&
               batch_set_bytes(batch, column, row, kind == SQLITE_TEXT ? TYPE_TEXT : TYPE_BYTES,
                               (struct bytes){data, size});
    }
    return true;
}

static bool step(struct lite_cursor *cursor, struct batch *batch, bool *end, struct err *err)
{
    while (!batch_full(batch)) {
        int status = sqlite3_step(cursor->statement);
        *end = status == SQLITE_DONE;
        if (status != SQLITE_ROW && !*end)
            return lite_fail(cursor->conn, err);
        /* The first step compiles the statement again if the schema has changed. */
        if (cursor->planned && !check_columns(cursor->statement, cursor->planned, err))
            return false;
        cursor->planned = NULL;
        if (*end)
            break;
        size_t row = batch_add_row(batch, ++cursor->rows);
        for (size_t i = 0; i < batch->schema->count; i++)
            if (!read_value(batch, &batch->columns[i], row, sqlite3_column_value(cursor->statement, (int)i)))
                return err_no_memory(err);
    }
    return true;
}

bool lite_fetch(struct sql_cursor *any, struct batch *batch, bool *end, struct err *err)
{
    struct lite_cursor *cursor = (struct lite_cursor *)any;
    struct sql_conn *conn = &cursor->conn->base;
    if (!sql_enter(conn, buf_text(&cursor->sql), err))
        return false;
    bool ok = step(cursor, batch, end, err);
    return sql_leave(conn, ok, err);
}

void lite_close_cursor(struct sql_cursor *any)
{
    struct lite_cursor *cursor = (struct lite_cursor *)any;
    (void)sqlite3_finalize(cursor->statement);
    buf_free(&cursor->sql);
    free(cursor);
}
