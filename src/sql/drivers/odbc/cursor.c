/* Reads a result in blocks of rows, into bound arrays. A value that outgrows its array is fetched again, whole. Where
 * a driver cannot do that and some column has no size, rows come one at a time. */
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "sql/drivers/odbc/odbc.h"
#include "sql/text.h"

enum {
    BLOCK_ROWS = 1000,
    PAGE_ROWS = 5000,
    BLOCK_BYTES = 2 * 1024 * 1024,
    NUMBER_WIDTH = 208, /* The text of Oracle's widest number. */
    USUAL_WIDTH = 1024, /* For a column with no size. */
    LONGEST_SIZED = 8000,
};

struct bound_column {
    SQLSMALLINT c_type;
    size_t width; /* Of one value in `data`, with the zero that ends text. */
    size_t room;  /* The same without that zero. */
    char *data;
    SQLLEN *sizes;
};

struct odbc_cursor {
    struct odbc_conn *conn;
    SQLHSTMT statement;
    struct buf sql, value;
    struct arena arena;
    struct bound_column *columns;
    size_t column_count;
    bool bound;
    SQLULEN fetched, next; /* Rows of the block. */
    SQLUSMALLINT *statuses;
    uint64_t rows;
    size_t page_rows; /* Asked of a declared cursor; 0 if there is none. */
    uint64_t page_start, page_bytes;
};

/* Gives the size of a column's largest value, or 0 if there is no telling. */
static size_t max_bytes(const struct field *field, const struct odbc_column *column, SQLSMALLINT c_type)
{
    if (field->flags & FIELD_LOOSE)
        return 0;
    if (odbc_fixed_size(c_type) > 0)
        return odbc_fixed_size(c_type);
    if (!type_holds_bytes(field->type) || field->type == TYPE_UUID)
        return 48;
    if (field->type == TYPE_DECIMAL)
        return MAX_OF((size_t)NUMBER_WIDTH, (column->size + 16) / 8 * 8);
    return field->length > LONGEST_SIZED ? 0 : field->length * (c_type == SQL_C_BINARY ? 1 : 4);
}

static bool set_attribute(struct odbc_cursor *cursor, SQLINTEGER name, SQLPOINTER value, struct err *err)
{
    return odbc_check(cursor->conn, cursor->statement, unixodbc.SetStmtAttr(cursor->statement, name, value, 0), err);
}

static bool plan_columns(struct odbc_cursor *cursor, const struct sql_scan *scan, size_t *row_width, struct err *err)
{
    const struct odbc_shape *detail = scan->shape->detail;
    cursor->column_count = scan->shape->schema.count;
    if (!(cursor->columns = ARENA_NEW(&cursor->arena, struct bound_column, cursor->column_count)))
        return err_no_memory(err);
    cursor->bound = scan->fast;
    for (size_t i = 0; i < cursor->column_count; i++) {
        const struct field *field = &scan->shape->schema.fields[i];
        struct bound_column *column = &cursor->columns[i];
        column->c_type = odbc_read_as(cursor->conn, field);
        column->room = max_bytes(field, &detail->columns[i], column->c_type);
        if (cursor->conn->dialect->reads_in_blocks && (column->room == 0 || column->room > USUAL_WIDTH))
            column->room = USUAL_WIDTH;
        cursor->bound &= column->room > 0;
        column->width =
            column->room + (column->c_type == SQL_C_WCHAR ? sizeof(SQLWCHAR) : column->c_type == SQL_C_CHAR);
        *row_width += column->width + sizeof(SQLLEN);
    }
    return true;
}

static bool bind_columns(struct odbc_cursor *cursor, size_t row_width, struct err *err)
{
    size_t rows = MAX_OF(MIN_OF(BLOCK_BYTES / row_width, (size_t)BLOCK_ROWS), 1);
    if (!(cursor->statuses = ARENA_NEW(&cursor->arena, SQLUSMALLINT, rows)))
        return err_no_memory(err);
    if (!set_attribute(cursor, SQL_ATTR_ROW_ARRAY_SIZE, odbc_number(rows), err))
        return false;
    if (!set_attribute(cursor, SQL_ATTR_ROWS_FETCHED_PTR, &cursor->fetched, err))
        return false;
    if (!set_attribute(cursor, SQL_ATTR_ROW_STATUS_PTR, cursor->statuses, err))
        return false;
    for (size_t i = 0; i < cursor->column_count; i++) {
        struct bound_column *column = &cursor->columns[i];
        column->data = arena_aligned(&cursor->arena, rows * column->width);
        column->sizes = ARENA_NEW(&cursor->arena, SQLLEN, rows);
        if (!column->data || !column->sizes)
            return err_no_memory(err);
        SQLRETURN status = unixodbc.BindCol(cursor->statement, (SQLUSMALLINT)(i + 1), column->c_type, column->data,
                                            (SQLLEN)column->width, column->sizes);
        if (!odbc_check(cursor->conn, cursor->statement, status, err))
            return false;
    }
    return true;
}

static bool fetch_page(struct odbc_conn *conn, SQLHSTMT statement, size_t rows, struct err *err)
{
    char sql[64];
    (void)snprintf(sql, sizeof sql, "FETCH %zu FROM rowferry", rows);
    (void)unixodbc.FreeStmt(statement, SQL_CLOSE);
    return odbc_start(conn, statement, sql, err);
}

/* Pages grow while their rows are small. */
static bool fetch_next_page(struct odbc_cursor *cursor, struct err *err)
{
    size_t fitting = cursor->page_rows * BLOCK_BYTES / (cursor->page_bytes + 1);
    cursor->page_rows = MAX_OF(MIN_OF(MIN_OF(fitting, cursor->page_rows * 4), (size_t)PAGE_ROWS), 1);
    cursor->page_start = cursor->rows;
    cursor->page_bytes = 0;
    return fetch_page(cursor->conn, cursor->statement, cursor->page_rows, err);
}

static bool execute(struct odbc_cursor *cursor, const struct sql_scan *scan, struct err *err)
{
    SQLSMALLINT count = 0;
    if (!odbc_start(cursor->conn, cursor->statement, buf_text(&cursor->sql), err))
        return false;
    if (cursor->page_rows > 0 && !fetch_next_page(cursor, err))
        return false;
    if (!odbc_check(cursor->conn, cursor->statement, unixodbc.NumResultCols(cursor->statement, &count), err))
        return false;
    if ((size_t)count != cursor->column_count)
        return sql_refuse_changed_columns(NULL, err);
    /* "*" gives the columns in the table's present order, so names are checked. A wrapped query has none to check. */
    const struct odbc_shape *detail = scan->shape->detail;
    for (size_t i = 0; !*detail->before && i < cursor->column_count; i++) {
        AUTO_BUF name = {0};
        struct odbc_column column;
        if (!odbc_describe_column(cursor->conn, cursor->statement, i, &name, &column, err))
            return false;
        if (strcasecmp(buf_text(&name), scan->shape->schema.fields[i].name) != 0)
            return sql_refuse_changed_columns(scan->shape->schema.fields[i].name, err);
    }
    return true;
}

/* The result of a wrapped query shows no names to check, so there "*" gives way to the planned columns. */
static void add_select(struct buf *sql, const struct sql_driver *driver, const struct sql_scan *scan)
{
    const struct odbc_shape *detail = scan->shape->detail;
    const struct schema *schema = &scan->shape->schema;
    bool by_name = *detail->before && scan->select.columns && strcmp(scan->select.columns, "*") == 0 &&
                   !sql_mentions(scan->select.rest, "join");
    for (size_t i = 0; by_name && i < schema->count; i++) {
        buf_add_text(sql, i > 0 ? ", " : "SELECT ");
        sql_add_name(sql, driver, schema->fields[i].name);
    }
    buf_add_text(sql, by_name ? " " : "");
    sql_add_select(sql, by_name ? (struct sql_select){NULL, scan->select.rest} : scan->select);
}

static bool start(struct odbc_cursor *cursor, const struct sql_scan *scan, struct err *err)
{
    struct odbc_conn *conn = cursor->conn;
    const struct odbc_shape *detail = scan->shape->detail;
    size_t row_width = 1;
    cursor->page_rows = conn->dialect->declare &&
                        (scan->select.columns || sql_starts_with(scan->select.rest, "select with table values"));
    buf_printf(&cursor->sql, "%s%s", cursor->page_rows > 0 ? conn->dialect->declare : "", detail->before);
    add_select(&cursor->sql, conn->base.driver, scan);
    buf_add_text(&cursor->sql, detail->after);
    const char *sql = buf_text(&cursor->sql);
    log_debug("reader: %s", sql);
    if (!buf_ok(&cursor->sql, err) || (cursor->page_rows > 0 && !odbc_begin(conn, err)))
        return false;
    if (!plan_columns(cursor, scan, &row_width, err))
        return false;
    cursor->statement = odbc_statement_new(conn, err);
    if (!cursor->statement || !odbc_enter(conn, cursor->statement, sql, err))
        return false;
    bool ok = execute(cursor, scan, err);
    if (!odbc_leave(conn, ok, err))
        return false;
    return !cursor->bound || bind_columns(cursor, row_width, err);
}

struct sql_cursor *odbc_scan(struct sql_conn *conn, const struct sql_scan *scan, struct err *err)
{
    struct odbc_cursor *cursor = calloc(1, sizeof *cursor);
    if (!cursor) {
        err_no_memory(err);
        return NULL;
    }
    cursor->conn = odbc_conn_of(conn);
    if (start(cursor, scan, err))
        return (struct sql_cursor *)cursor;
    odbc_close_cursor((struct sql_cursor *)cursor);
    return NULL;
}

/* `data->data` is NULL for NULL. */
static bool get_whole(struct odbc_cursor *cursor, size_t index, struct bytes *data, struct err *err)
{
    SQLSMALLINT c_type = cursor->columns[index].c_type;
    size_t fixed = odbc_fixed_size(c_type);
    bool is_null;
    if (fixed == 0) {
        if (!odbc_get(cursor->conn, cursor->statement, index, c_type, &cursor->value, &is_null, err))
            return false;
        *data = is_null ? (struct bytes){0} : buf_bytes(&cursor->value);
        return true;
    }
    SQLLEN size = 0;
    cursor->value.size = 0;
    char *room = buf_reserve(&cursor->value, fixed);
    if (!room)
        return err_no_memory(err);
    SQLRETURN status =
        unixodbc.GetData(cursor->statement, (SQLUSMALLINT)(index + 1), c_type, room, (SQLLEN)fixed, &size);
    *data = (struct bytes){size == SQL_NULL_DATA ? NULL : room, fixed};
    return odbc_check(cursor->conn, cursor->statement, status, err);
}

static bool get_value(struct odbc_cursor *cursor, size_t index, struct bytes *data, struct err *err)
{
    if (!cursor->bound)
        return get_whole(cursor, index, data, err);
    const struct bound_column *column = &cursor->columns[index];
    SQLLEN size = column->sizes[cursor->next];
    *data = (struct bytes){size == SQL_NULL_DATA ? NULL : column->data + cursor->next * column->width, (size_t)size};
    if (odbc_fixed_size(column->c_type) > 0)
        data->size = column->room;
    if (size == SQL_NULL_DATA || data->size <= column->room)
        return true;
    if (!cursor->conn->dialect->reads_in_blocks)
        return err_set(err, ERR_FATAL,
                       "column %zu holds a value beyond the size that the ODBC driver gave for it; "
                       "\"fastPath\": false reads any size",
                       index + 1);
    SQLRETURN status = unixodbc.SetPos(cursor->statement, cursor->next + 1, SQL_POSITION, SQL_LOCK_NO_CHANGE);
    return (SQL_SUCCEEDED(status) || odbc_check(cursor->conn, cursor->statement, status, err)) &&
           get_whole(cursor, index, data, err);
}

static bool next_block(struct odbc_cursor *cursor, bool *end, struct err *err)
{
    /* MariaDB's driver leaves an earlier NULL standing where a bit follows it. */
    for (size_t i = 0; cursor->bound && i < cursor->column_count; i++)
        for (size_t row = 0; row < cursor->fetched; row++)
            cursor->columns[i].sizes[row] = SQL_NO_TOTAL;
    cursor->next = 0;
    cursor->fetched = !cursor->bound;
    SQLRETURN status = unixodbc.Fetch(cursor->statement);
    watch_tick(cursor->conn->base.watch);
    *end = status == SQL_NO_DATA;
    /* The sizes show which values were cut short. */
    if (!odbc_check(cursor->conn, cursor->statement, status, err) &&
        (status != SQL_SUCCESS_WITH_INFO || strcmp(err->sqlstate, "01004") != 0))
        return false;
    for (size_t row = 0; cursor->bound && !*end && row < cursor->fetched; row++)
        if (cursor->statuses[row] == SQL_ROW_ERROR)
            return err_set(err, ERR_FATAL, "the ODBC driver could not deliver row %zu", (size_t)cursor->rows + row + 1);
    return true;
}

static bool fill(struct odbc_cursor *cursor, struct batch *batch, bool *end, struct err *err)
{
    *end = false;
    while (!batch_full(batch)) {
        if (cursor->next >= cursor->fetched) {
            if (!next_block(cursor, end, err))
                return false;
            if (*end && (cursor->page_rows == 0 || cursor->rows - cursor->page_start < cursor->page_rows))
                return true;
            if (*end && !fetch_next_page(cursor, err))
                return false;
            cursor->next = *end ? cursor->fetched : 0;
            *end = false;
            continue;
        }
        size_t row = batch_add_row(batch, ++cursor->rows);
        for (size_t i = 0; i < cursor->column_count; i++) {
            struct bytes data;
            batch->columns[i].types[row] = TYPE_NULL;
            if (!get_value(cursor, i, &data, err))
                return false;
            cursor->page_bytes += data.data ? data.size : 0;
            if (data.data && !odbc_read_cell(batch, i, row, cursor->columns[i].c_type, data))
                return err_no_memory(err);
        }
        cursor->next++;
    }
    return true;
}

bool odbc_fetch(struct sql_cursor *any, struct batch *batch, bool *end, struct err *err)
{
    struct odbc_cursor *cursor = (struct odbc_cursor *)any;
    if (!odbc_enter(cursor->conn, cursor->statement, buf_text(&cursor->sql), err))
        return false;
    bool ok = fill(cursor, batch, end, err);
    return odbc_leave(cursor->conn, ok, err);
}

void odbc_close_cursor(struct sql_cursor *any)
{
    struct odbc_cursor *cursor = (struct odbc_cursor *)any;
    struct odbc_conn *conn = cursor->conn;
    struct err ignored;
    odbc_statement_free(conn, cursor->statement);
    if (conn->in_transaction && !conn->base.broken && !odbc_end(conn, false, &ignored))
        conn->base.broken = true;
    buf_free(&cursor->sql);
    buf_free(&cursor->value);
    arena_free(&cursor->arena);
    free(cursor);
}

bool odbc_try_query(struct sql_conn *conn, const char *sql, int limit_ms, struct err *err)
{
    struct odbc_conn *odbc = odbc_conn_of(conn);
    const char *declare = odbc->dialect->declare;
    AUTO_BUF text = {0};
    buf_printf(&text, "%s%s", declare ? declare : "", sql);
    SQLHSTMT statement = buf_ok(&text, err) ? odbc_statement_new(odbc, err) : NULL;
    if (!statement)
        return false;
    (void)unixodbc.SetStmtAttr(statement, SQL_ATTR_QUERY_TIMEOUT, odbc_number((uintptr_t)(limit_ms + 999) / 1000), 0);
    bool transactions = !odbc->dialect->begin && odbc_info(odbc, SQL_TXN_CAPABLE) != SQL_TC_NONE;
    err->sqlstate[0] = '\0';
    bool ok = !transactions || odbc_begin(odbc, err);
    ok = ok && odbc_enter(odbc, statement, sql, err);
    if (ok) {
        ok = odbc_start(odbc, statement, buf_text(&text), err);
        if (ok && declare)
            ok = fetch_page(odbc, statement, 1, err);
        ok = ok && odbc_check(odbc, statement, unixodbc.Fetch(statement), err);
        ok = odbc_leave(odbc, ok, err);
    }
    odbc_statement_free(odbc, statement);
    /* Closing the connection undoes what the query did. */
    conn->broken = true;
    return ok || (err->kind != ERR_CANCELLED && url_word_index("HYT00 HY008 57014 70100", err->sqlstate) >= 0);
}
