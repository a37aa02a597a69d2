/* Plain statements, and what SQLite's errors mean. */
#include "base/clock.h"
#include "sql/drivers/sqlite/lite.h"

bool lite_fail(struct lite_conn *conn, struct err *err)
{
    int code = sqlite3_extended_errcode(conn->db);
    enum err_kind kind = ERR_FATAL;
    switch (code & 0xFF) {
    case SQLITE_CONSTRAINT:
    case SQLITE_MISMATCH:
    case SQLITE_TOOBIG:
        kind = ERR_DIRTY_ROW;
        break;
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
        kind = ERR_TRANSIENT;
        break;
    case SQLITE_ERROR:
        kind = ERR_CONFIG;
        break;
    default:
        break;
    }
    return err_set(err, kind, "%s", sqlite3_errmsg(conn->db));
}

sqlite3_stmt *lite_prepare(struct lite_conn *conn, const char *sql, struct err *err)
{
    sqlite3_stmt *statement = NULL;
    AUTO_STATEMENT second = NULL;
    const char *rest = "";
    if (!sql_enter(&conn->base, sql, err))
        return NULL;
    bool ok = sqlite3_prepare_v2(conn->db, sql, -1, &statement, &rest) == SQLITE_OK || lite_fail(conn, err);
    if (ok && (!statement || sqlite3_prepare_v2(conn->db, rest, -1, &second, NULL) != SQLITE_OK || second))
        ok = err_set(err, ERR_CONFIG, "it must be exactly one statement");
    if (sql_leave(&conn->base, ok, err))
        return statement;
    (void)sqlite3_finalize(statement);
    return NULL;
}

static bool run(struct lite_conn *conn, sqlite3_stmt *statement, struct sql_rows *rows, struct err *err)
{
    int columns = sqlite3_column_count(statement);
    if (rows && !sql_rows_start(rows, (size_t)columns, err))
        return false;
    for (int i = 0; rows && i < columns; i++)
        if (!sql_rows_name(rows, (size_t)i, sqlite3_column_name(statement, i), err))
            return false;
    int status;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
        for (int i = 0; rows && i < columns; i++) {
            const char *text = (const char *)sqlite3_column_text(statement, i);
            if (!sql_rows_put(rows, (size_t)i, text, (size_t)sqlite3_column_bytes(statement, i), err))
                return false;
        }
    }
    if (rows)
        rows->affected = (uint64_t)sqlite3_changes(conn->db);
    return status == SQLITE_DONE || lite_fail(conn, err);
}

bool lite_execute(struct sql_conn *conn, const char *sql, struct sql_rows *rows, struct err *err)
{
    struct lite_conn *lite = lite_conn_of(conn);
    if (!sql_enter(conn, sql, err))
        return false;
    bool ok = true;
    for (const char *rest = sql; ok && *rest;) {
        AUTO_STATEMENT statement = NULL;
        ok = sqlite3_prepare_v2(lite->db, rest, -1, &statement, &rest) == SQLITE_OK || lite_fail(lite, err);
        if (ok && statement)
            ok = run(lite, statement, rows, err);
    }
    return sql_leave(conn, ok, err);
}

bool lite_check_syntax(struct sql_conn *conn, const char *sql, struct err *err)
{
    /* Preparing a PRAGMA carries it out. */
    if (strcasestr(sql, "pragma"))
        return true;
    AUTO_STATEMENT statement = lite_prepare(lite_conn_of(conn), sql, err);
    return statement || (!conn->broken && !strstr(err->text, "syntax error") && !strstr(err->text, "incomplete input"));
}

bool lite_try_query(struct sql_conn *conn, const char *sql, int limit_ms, struct err *err)
{
    struct lite_conn *lite = lite_conn_of(conn);
    AUTO_STATEMENT statement = lite_prepare(lite, sql, err);
    if (!statement || !sqlite3_stmt_readonly(statement))
        return statement != NULL;
    if (!sql_enter(conn, sql, err))
        return false;
    lite->deadline = clock_nanos() + limit_ms * NANOS_PER_MILLI;
    int status = sqlite3_step(statement);
    lite->deadline = 0;
    bool out_of_time = (status == SQLITE_INTERRUPT || status == SQLITE_BUSY) && !lite->stop;
    return sql_leave(conn, status == SQLITE_ROW || status == SQLITE_DONE || out_of_time || lite_fail(lite, err), err);
}
