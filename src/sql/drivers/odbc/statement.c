/* Running statements, reading small results, and transactions. */
#include "sql/drivers/odbc/odbc.h"
#include "sql/text.h"

enum { FIRST_PIECE = 1024 };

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

static bool run(struct odbc_conn *conn, const char *sql, struct sql_rows *rows, struct err *err)
{
    int64_t affected = 0;
    SQLHSTMT statement = odbc_statement_new(conn, err);
    bool ok = statement && odbc_enter(conn, statement, sql, err) &&
              odbc_leave(conn,
                         odbc_start(conn, statement, sql, err) && odbc_collect(conn, statement, rows, err) &&
                             odbc_finish(conn, statement, &affected, err),
                         err);
    odbc_statement_free(conn, statement);
    if (rows)
        rows->affected = (uint64_t)MAX_OF(affected, 0);
    return ok;
}

static bool set_autocommit(struct odbc_conn *conn, bool on, struct err *err)
{
    SQLPOINTER value = odbc_number(on ? SQL_AUTOCOMMIT_ON : SQL_AUTOCOMMIT_OFF);
    return odbc_check_connection(conn, unixodbc.SetConnectAttr(conn->handle, SQL_ATTR_AUTOCOMMIT, value, 0), err);
}

bool odbc_begin(struct odbc_conn *conn, struct err *err)
{
    const struct odbc_dialect *dialect = conn->dialect;
    conn->has_savepoint = false;
    conn->in_transaction = dialect->begin ? run(conn, dialect->begin, NULL, err) : set_autocommit(conn, false, err);
    return conn->in_transaction &&
           (!dialect->after_begin || conn->base.purpose == SQL_READ || run(conn, dialect->after_begin, NULL, err));
}

bool odbc_end(struct odbc_conn *conn, bool commit, struct err *err)
{
    const char *activity = commit ? "COMMIT" : "ROLLBACK";
    conn->transactions_ended++;
    if (conn->dialect->begin) {
        conn->in_transaction = !run(conn, activity, NULL, err);
        return !conn->in_transaction;
    }
    if (!sql_enter(&conn->base, activity, err))
        return false;
    SQLRETURN status = unixodbc.EndTran(SQL_HANDLE_DBC, conn->handle, commit ? SQL_COMMIT : SQL_ROLLBACK);
    if (!sql_leave(&conn->base, odbc_check_connection(conn, status, err), err))
        return false;
    /* The transaction has ended whatever follows. */
    struct err later;
    conn->in_transaction = false;
    conn->base.broken |= !set_autocommit(conn, true, &later);
    return true;
}

static bool set_savepoint(struct odbc_conn *conn, struct err *err)
{
    const struct odbc_dialect *dialect = conn->dialect;
    if (conn->has_savepoint && dialect->release && !run(conn, dialect->release, NULL, err))
        return false;
    conn->has_savepoint = true;
    return run(conn, dialect->savepoint ? dialect->savepoint : SQL_SAVEPOINT, NULL, err);
}

/* The first savepoint is the start of the transaction, since some systems allow none before its first change. */
static bool undo(struct odbc_conn *conn, struct err *err)
{
    const char *statement = conn->dialect->undo ? conn->dialect->undo : "ROLLBACK TO " SQL_SAVEPOINT;
    return conn->has_savepoint ? run(conn, statement, NULL, err) : odbc_end(conn, false, err) && odbc_begin(conn, err);
}

/* PostgreSQL's driver would drop the offset of an instant. */
static bool run_wrapped(struct odbc_conn *conn, const char *sql, struct sql_rows *rows, struct err *err)
{
    struct sql_shape shape;
    const char *query = sql_tidy(sql, rows->arena);
    if (!query)
        return err_no_memory(err);
    if (!odbc_describe(conn, query, &shape, rows->arena, err))
        return false;
    const struct odbc_shape *detail = shape.detail;
    const char *wrapped = arena_printf(rows->arena, "%s%s%s", detail->before, query, detail->after);
    if (!wrapped)
        return err_no_memory(err);
    if (!run(conn, wrapped, rows, err))
        return false;
    for (size_t i = 0; i < MIN_OF(rows->columns, shape.schema.count); i++)
        rows->names[i] = shape.schema.fields[i].name;
    return true;
}

bool odbc_execute(struct sql_conn *conn, const char *sql, struct sql_rows *rows, struct err *err)
{
    struct odbc_conn *odbc = odbc_conn_of(conn);
    if (strcmp(sql, "BEGIN") == 0)
        return odbc_begin(odbc, err);
    if (odbc->in_transaction && (strcasecmp(sql, "COMMIT") == 0 || strcasecmp(sql, "ROLLBACK") == 0))
        return odbc_end(odbc, strcasecmp(sql, "COMMIT") == 0, err);
    if (odbc->in_transaction && strcmp(sql, ODBC_FIRST_SAVEPOINT) == 0)
        return true;
    if (odbc->in_transaction && strcmp(sql, ODBC_NEXT_SAVEPOINT) == 0)
        return set_savepoint(odbc, err);
    if (odbc->in_transaction && strcmp(sql, SQL_UNDO) == 0)
        return undo(odbc, err);
    if (rows && odbc->dialect->system == ODBC_POSTGRESQL && sql_starts_with(sql, "select"))
        return run_wrapped(odbc, sql, rows, err);
    return run(odbc, sql, rows, err);
}
