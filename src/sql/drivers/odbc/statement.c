/* Statement handles: running one, and reading a small result. */
#include "sql/drivers/odbc/odbc.h"

enum { FIRST_PIECE = 1024, NAME_UNITS = 1024 };

SQLHSTMT odbc_statement_new(struct odbc_conn *conn, struct err *err)
{
    SQLHSTMT statement = NULL;
    SQLRETURN status = unixodbc.AllocHandle(SQL_HANDLE_STMT, conn->handle, &statement);
    return SQL_SUCCEEDED(status) || odbc_check_connection(conn, status, err) ? statement : NULL;
}

void odbc_statement_free(struct odbc_conn *conn, SQLHSTMT statement)
{
    if (statement && !SQL_SUCCEEDED(unixodbc.FreeHandle(SQL_HANDLE_STMT, statement)))
        conn->base.broken = true;
}

static void set_running(struct odbc_conn *conn, SQLHSTMT statement)
{
    pthread_mutex_lock(&conn->cancel_lock);
    conn->running = statement;
    pthread_mutex_unlock(&conn->cancel_lock);
}

bool odbc_enter(struct odbc_conn *conn, SQLHSTMT statement, const char *activity, struct err *err)
{
    set_running(conn, statement);
    if (sql_enter(&conn->base, activity, err))
        return true;
    set_running(conn, NULL);
    return false;
}

bool odbc_leave(struct odbc_conn *conn, bool ok, struct err *err)
{
    set_running(conn, NULL);
    return sql_leave(&conn->base, ok, err);
}

static bool send_text(struct odbc_conn *conn, SQLHSTMT statement, const char *sql, bool run, struct err *err)
{
    AUTO_BUF room = {0};
    void *text = odbc_argument(&room, conn->wide, sql);
    if (!text)
        return room.failed ? err_no_memory(err) : err_set(err, ERR_CONFIG, "the statement is not valid UTF-8");
    SQLRETURN status =
        (SQLRETURN)(conn->wide ? (run ? unixodbc.ExecDirectW : unixodbc.PrepareW)(statement, text, SQL_NTS)
                               : (run ? unixodbc.ExecDirect : unixodbc.Prepare)(statement, text, SQL_NTS));
    return odbc_check(conn, statement, status, err);
}

bool odbc_prepare(struct odbc_conn *conn, SQLHSTMT statement, const char *sql, struct err *err)
{
    return send_text(conn, statement, sql, false, err);
}

bool odbc_start(struct odbc_conn *conn, SQLHSTMT statement, const char *sql, struct err *err)
{
    return send_text(conn, statement, sql, true, err);
}

bool odbc_finish(struct odbc_conn *conn, SQLHSTMT statement, int64_t *affected, struct err *err)
{
    *affected = 0;
    for (SQLRETURN status = SQL_SUCCESS; status != SQL_NO_DATA;) {
        SQLLEN count = -1;
        (void)unixodbc.RowCount(statement, &count);
        *affected = count < 0 || *affected < 0 ? -1 : *affected + count;
        status = unixodbc.MoreResults(statement);
        if (!odbc_check(conn, statement, status, err))
            return false;
    }
    return true;
}

bool odbc_get(struct odbc_conn *conn, SQLHSTMT statement, size_t column, SQLSMALLINT c_type, struct buf *out,
              bool *is_null, struct err *err)
{
    size_t ending = c_type == SQL_C_WCHAR ? sizeof(SQLWCHAR) : c_type == SQL_C_CHAR;
    out->size = 0;
    *is_null = false;
    for (size_t piece = FIRST_PIECE;;) {
        char *end = buf_reserve(out, piece + ending);
        if (!end)
            return err_no_memory(err);
        SQLLEN left = 0;
        SQLRETURN status =
            unixodbc.GetData(statement, (SQLUSMALLINT)(column + 1), c_type, end, (SQLLEN)(piece + ending), &left);
        if (!SQL_SUCCEEDED(status))
            return odbc_check(conn, statement, status, err) &&
                   err_set(err, ERR_FATAL, "the ODBC driver gave only a part of column %zu", column + 1);
        *is_null = left == SQL_NULL_DATA;
        if (left != SQL_NO_TOTAL && left <= (SQLLEN)piece) {
            out->size += (size_t)MAX_OF(left, 0);
            return true;
        }
        out->size += piece;
        piece = left == SQL_NO_TOTAL ? out->size : (size_t)left - piece;
    }
}

bool odbc_describe_column(struct odbc_conn *conn, SQLHSTMT statement, size_t index, struct buf *name,
                          struct odbc_column *column, struct err *err)
{
    SQLWCHAR text[NAME_UNITS] = {0};
    SQLSMALLINT size = 0, nullable;
    SQLUSMALLINT number = (SQLUSMALLINT)(index + 1);
    *column = (struct odbc_column){0};
    SQLRETURN status =
        (SQLRETURN)(conn->wide ? unixodbc.DescribeColW(statement, number, text, NAME_UNITS, &size, &column->type,
                                                       &column->size, &column->digits, &nullable)
                               : unixodbc.DescribeCol(statement, number, (SQLCHAR *)text, NAME_UNITS, &size,
                                                      &column->type, &column->size, &column->digits, &nullable));
    if (!SQL_SUCCEEDED(status))
        return odbc_check(conn, statement, status, err);
    size_t units = (size_t)MIN_OF(MAX_OF(size, 0), NAME_UNITS - 1);
    odbc_add_text(name, conn->wide, (struct bytes){(char *)text, units * (conn->wide ? sizeof *text : 1)});
    column->size = column->size > INT32_MAX ? 0 : column->size;
    return buf_ok(name, err);
}

static bool collect_row(struct odbc_conn *conn, SQLHSTMT statement, struct sql_rows *rows, struct err *err)
{
    AUTO_BUF given = {0};
    AUTO_BUF text = {0};
    for (size_t i = 0; i < rows->columns; i++) {
        bool is_null;
        if (!odbc_get(conn, statement, i, conn->wide ? SQL_C_WCHAR : SQL_C_CHAR, &given, &is_null, err))
            return false;
        text.size = 0;
        odbc_add_text(&text, conn->wide, buf_bytes(&given));
        if (!buf_ok(&text, err) || !sql_rows_put(rows, i, is_null ? NULL : buf_bytes(&text).data, text.size, err))
            return false;
    }
    return true;
}

bool odbc_collect(struct odbc_conn *conn, SQLHSTMT statement, struct sql_rows *rows, struct err *err)
{
    SQLSMALLINT count = 0;
    if (!odbc_check(conn, statement, unixodbc.NumResultCols(statement, &count), err) ||
        (rows && count > 0 && !sql_rows_start(rows, (size_t)count, err)))
        return false;
    for (size_t i = 0; rows && i < (size_t)count; i++) {
        AUTO_BUF name = {0};
        struct odbc_column column;
        if (!odbc_describe_column(conn, statement, i, &name, &column, err) ||
            !sql_rows_name(rows, i, buf_text(&name), err))
            return false;
    }
    for (SQLRETURN status; count > 0 && (status = unixodbc.Fetch(statement)) != SQL_NO_DATA;) {
        watch_tick(conn->base.watch);
        if (!odbc_check(conn, statement, status, err) || (rows && !collect_row(conn, statement, rows, err)))
            return false;
    }
    return true;
}
