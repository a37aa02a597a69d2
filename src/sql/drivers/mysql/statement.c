/* Plain statements, and what a server's errors mean. */
#include <errmsg.h>
#include <errno.h>
#include <mysqld_error.h>
#include <stdio.h>

#include "sql/drivers/mysql/my.h"

/* Numbers that only one of the two servers has, so the library's header may lack them or mean another by them. */
enum {
    MYSQL_QUERY_TIMEOUT = 3024,
    MYSQL_JSON_TOO_DEEP = 3157,
    MYSQL_WRONG_SRID = 3643,
    MYSQL_CHECK_VIOLATED = 3819,
    MYSQL_CANNOT_CONVERT_STRING = 3854,
    MYSQL_CANNOT_CONVERT_PARAMETER = 3988,
    MYSQL_IDLE_DISCONNECT = 4031,
};

static bool is_connection_error(unsigned number, const char *sqlstate)
{
    switch (number) {
    case CR_CONNECTION_ERROR:
    case CR_CONN_HOST_ERROR:
    case CR_SERVER_GONE_ERROR:
    case CR_SERVER_HANDSHAKE_ERR:
    case CR_SERVER_LOST:
    case CR_SERVER_LOST_EXTENDED:
    case CR_SSL_CONNECTION_ERROR:
    case ER_CON_COUNT_ERROR:
    case ER_TOO_MANY_USER_CONNECTIONS:
    case ER_USER_LIMIT_REACHED:
    case ER_SERVER_SHUTDOWN:
    case ER_CONNECTION_KILLED:
    case ER_NET_READ_ERROR:
    case ER_NET_READ_INTERRUPTED:
    case ER_NET_ERROR_ON_WRITE:
    case ER_NET_WRITE_INTERRUPTED:
    case CR_ERR_NET_READ:
    case CR_ERR_NET_WRITE:
        return true;
    default:
        return number == MYSQL_IDLE_DISCONNECT && strcmp(sqlstate, "HY000") == 0;
    }
}

static enum err_kind classify(unsigned number, const char *sqlstate)
{
    switch (number) {
    case ER_LOCK_DEADLOCK:
    case ER_LOCK_WAIT_TIMEOUT:
    case ER_CHECKREAD:
    case ER_QUERY_INTERRUPTED:
        return ERR_TRANSIENT;
    case ER_DBACCESS_DENIED_ERROR:
    case ER_TABLEACCESS_DENIED_ERROR:
    case ER_COLUMNACCESS_DENIED_ERROR:
    case ER_SPECIFIC_ACCESS_DENIED_ERROR:
    case ER_PROCACCESS_DENIED_ERROR:
        return ERR_FATAL;
    case ER_NON_UNIQ_ERROR:
    case ER_NO_DB_ERROR:
    case ER_UNKNOWN_SYSTEM_VARIABLE:
    case ER_OPERAND_COLUMNS:
        return ERR_CONFIG;
    case WARN_DATA_TRUNCATED:
    case ER_TRUNCATED_WRONG_VALUE_FOR_FIELD:
    case ER_INVALID_CHARACTER_STRING:
    case ER_CANNOT_CONVERT_CHARACTER:
    case ER_WRONG_VALUE_FOR_TYPE:
    case ER_WRONG_VALUE:
    case ER_WARN_INVALID_TIMESTAMP:
    case ER_NO_PARTITION_FOR_GIVEN_VALUE:
    case ER_ROW_DOES_NOT_MATCH_GIVEN_PARTITION_SET:
    case ER_TOO_BIG_ROWSIZE:
    case ER_VIEW_CHECK_FAILED:
    case ER_SUBQUERY_NO_1_ROW:
    case ER_SIGNAL_EXCEPTION:
    case MYSQL_JSON_TOO_DEEP:
    case MYSQL_WRONG_SRID:
    case MYSQL_CHECK_VIOLATED:
    case MYSQL_CANNOT_CONVERT_STRING:
    case MYSQL_CANNOT_CONVERT_PARAMETER:
        return ERR_DIRTY_ROW;
    default:
        break;
    }
    if (is_connection_error(number, sqlstate))
        return ERR_TRANSIENT;
    if (starts_with(sqlstate, "22") || starts_with(sqlstate, "23") || starts_with(sqlstate, "45"))
        return ERR_DIRTY_ROW;
    return starts_with(sqlstate, "42") ? ERR_CONFIG : ERR_FATAL;
}

bool my_error(struct err *err, unsigned number, const char *sqlstate, const char *message)
{
    err_record(err, classify(number, sqlstate), "%s (error %u)", message, number);
    err->native = (int)number;
    (void)snprintf(err->sqlstate, sizeof err->sqlstate, "%s", sqlstate);
    return false;
}

static bool fail_on(struct my_conn *conn, unsigned number, const char *sqlstate, const char *message, struct err *err)
{
    conn->base.broken |= is_connection_error(number, sqlstate) || (number >= CR_MIN_ERROR && number <= CR_MAX_ERROR);
    /* The library reports a packet that it has no room for as a lost connection. */
    if (number == CR_SERVER_LOST && errno == ENOMEM)
        return err_no_memory(err);
    return my_error(err, number, sqlstate, message);
}

bool my_fail(struct my_conn *conn, struct err *err)
{
    return fail_on(conn, mysql_errno(conn->mysql), mysql_sqlstate(conn->mysql), mysql_error(conn->mysql), err);
}

bool my_fail_statement(struct my_conn *conn, MYSQL_STMT *statement, struct err *err)
{
    if (mysql_stmt_errno(statement) == 0)
        return my_fail(conn, err);
    return fail_on(conn, mysql_stmt_errno(statement), mysql_stmt_sqlstate(statement), mysql_stmt_error(statement), err);
}

MYSQL_STMT *my_prepare(struct my_conn *conn, const char *sql, struct err *err)
{
    MYSQL_STMT *statement = mysql_stmt_init(conn->mysql);
    if (!statement) {
        err_no_memory(err);
        return NULL;
    }
    if (sql_enter(&conn->base, sql, err)) {
        bool ok = mysql_stmt_prepare(statement, sql, strlen(sql)) == 0 || my_fail_statement(conn, statement, err);
        if (sql_leave(&conn->base, ok, err))
            return statement;
    }
    (void)mysql_stmt_close(statement);
    return NULL;
}

static bool keep_rows(struct my_conn *conn, MYSQL_RES *result, struct sql_rows *rows, struct err *err)
{
    size_t columns = mysql_num_fields(result);
    if (rows && !sql_rows_start(rows, columns, err))
        return false;
    for (size_t i = 0; rows && i < columns; i++)
        if (!sql_rows_name(rows, i, mysql_fetch_fields(result)[i].name, err))
            return false;
    for (MYSQL_ROW row; (row = mysql_fetch_row(result));) {
        watch_tick(conn->base.watch);
        for (size_t i = 0; rows && i < columns; i++)
            if (!sql_rows_put(rows, i, row[i], mysql_fetch_lengths(result)[i], err))
                return false;
    }
    return mysql_errno(conn->mysql) == 0 || my_fail(conn, err);
}

static bool read_result(struct my_conn *conn, struct sql_rows *rows, struct err *err)
{
    if (mysql_field_count(conn->mysql) == 0) {
        if (rows)
            rows->affected = mysql_affected_rows(conn->mysql);
        return true;
    }
    MYSQL_RES *result = mysql_use_result(conn->mysql);
    if (!result)
        return my_fail(conn, err);
    bool ok = keep_rows(conn, result, rows, err);
    mysql_free_result(result);
    return ok;
}

bool my_drain(struct my_conn *conn, struct err *err)
{
    for (int status; (status = mysql_next_result(conn->mysql)) >= 0;)
        if (status > 0 ? !my_fail(conn, err) : !read_result(conn, NULL, err))
            return false;
    return true;
}

bool my_execute(struct sql_conn *conn, const char *sql, struct sql_rows *rows, struct err *err)
{
    struct my_conn *my = my_conn_of(conn);
    if (!sql_enter(conn, sql, err))
        return false;
    bool ok = mysql_real_query(my->mysql, sql, strlen(sql)) == 0 || my_fail(my, err);
    ok = ok && read_result(my, rows, err);
    ok = ok && my_drain(my, err);
    if (!sql_leave(conn, ok, err))
        return false;
    /* A rollback warns if it could not undo a table without transactions, which may hide behind a view or a trigger. */
    if (starts_with(sql, "ROLLBACK TO") && mysql_warning_count(my->mysql) > 0 && !conn->used_temporary &&
        !conn->in_snapshot)
        return err_set(
            err, ERR_FATAL,
            "a batch failed, and part of it is in a table without transactions, so it cannot be tried again");
    return true;
}

bool my_check_syntax(struct sql_conn *conn, const char *sql, struct err *err)
{
    struct my_conn *my = my_conn_of(conn);
    if (my->settings->multi_queries && strchr(sql, ';'))
        return true;
    MYSQL_STMT *statement = my_prepare(my, sql, err);
    if (statement)
        (void)mysql_stmt_close(statement);
    return statement || (err->native != ER_PARSE_ERROR && !conn->broken);
}

bool my_try_table(struct sql_conn *conn, const char *sql, struct err *err)
{
    return sql_runf(conn, NULL, err, "%s LIMIT 1", sql);
}

/* Whether a trial query failed only because it ran out of time or tried to write. */
static bool is_cut_short(const struct err *err)
{
    return err->native == ER_STATEMENT_TIMEOUT || err->native == MYSQL_QUERY_TIMEOUT ||
           err->native == ER_CANT_EXECUTE_IN_READ_ONLY_TRANSACTION || err->native == ER_FILSORT_ABORT ||
           err->native == ER_QUERY_INTERRUPTED;
}

bool my_try_query(struct sql_conn *conn, const char *sql, int limit_ms, struct err *err)
{
    bool mariadb = my_conn_of(conn)->mariadb;
    const char *limit = mariadb ? "max_statement_time" : "max_execution_time";
    /* A server that cannot bound the time is not asked to try. */
    if (!sql_runf(conn, NULL, err,
                  "SET @rowferry_rows = @@sql_select_limit, @rowferry_time = @@%s, sql_select_limit = 1, %s = %g",
                  limit, limit, mariadb ? limit_ms / 1000.0 : limit_ms))
        return !conn->broken;
    bool ok = sql_execute(conn, "START TRANSACTION READ ONLY", NULL, err);
    ok = ok && (sql_execute(conn, sql, NULL, err) || is_cut_short(err));
    ok = ok && sql_execute(conn, "ROLLBACK", NULL, err);
    ok = ok && sql_runf(conn, NULL, err, "SET sql_select_limit = @rowferry_rows, %s = @rowferry_time", limit);
    conn->broken |= !ok;
    return ok;
}

void my_add_text_literal(struct buf *out, struct bytes text)
{
    /* Hexadecimal reads the same under every sql_mode. */
    buf_add_text(out, "_utf8mb4 X'");
    buf_add_hex(out, text);
    buf_add_char(out, '\'');
}
