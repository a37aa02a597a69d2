/* Plain statements, and what a server's errors mean. */
#include <stdio.h>
#include <stdlib.h>

#include "sql/drivers/postgresql/pg.h"

static enum err_kind classify(const char *state)
{
    static const struct {
        const char *prefix;
        enum err_kind kind;
    } kinds[] = {
        {"22", ERR_DIRTY_ROW},    {"23", ERR_DIRTY_ROW},    {"44", ERR_DIRTY_ROW},
        {"21000", ERR_DIRTY_ROW}, /* One key twice in an upsert. */
        {"54000", ERR_DIRTY_ROW}, /* Too large for an index. */
        {"P0001", ERR_DIRTY_ROW}, /* Raised by a trigger. */
        {"08P01", ERR_FATAL},     {"08", ERR_TRANSIENT},    {"40001", ERR_TRANSIENT},
        {"40P01", ERR_TRANSIENT}, {"55P03", ERR_TRANSIENT}, {"57P0", ERR_TRANSIENT},
        {"25P03", ERR_TRANSIENT}, {"53300", ERR_TRANSIENT}, {"42501", ERR_FATAL},
        {"42", ERR_CONFIG},       {"3F000", ERR_CONFIG},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (starts_with(state, kinds[i].prefix))
            return kinds[i].kind;
    return ERR_FATAL;
}

bool pg_check(struct pg_conn *conn, const PGresult *result, ExecStatusType wanted, struct err *err)
{
    if (result && PQresultStatus(result) == wanted)
        return true;
    bool lost = PQstatus(conn->pq) != CONNECTION_OK;
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    if (!state || !message) {
        conn->base.broken = true;
        message = *PQerrorMessage(conn->pq) ? PQerrorMessage(conn->pq) : "an unexpected reply from the server";
        /* libpq drops the connection over a row that it has no room for, and would do so again. */
        lost &= !strstr(message, "allocate memory") && !strstr(message, "out of memory");
        return err_set(err, lost ? ERR_TRANSIENT : ERR_FATAL, "%.*s", (int)strcspn(message, "\n"), message);
    }
    const char *severity = PQresultErrorField(result, PG_DIAG_SEVERITY_NONLOCALIZED);
    conn->base.broken |= lost || (severity && strcmp(severity, "ERROR") != 0);
    /* The message may be in any language, and its SQLSTATE is that of any missing privilege. */
    const char *function = PQresultErrorField(result, PG_DIAG_SOURCE_FUNCTION);
    if (function && strcmp(function, "check_enable_rls") == 0)
        return err_set(err, ERR_FATAL,
                       "%s, which may hide rows from this user; log in as one with BYPASSRLS, or add "
                       "?visibleRowsOnly=true to the URL if the visible rows are meant",
                       message);
    const char *detail = PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL);
    const char *context = PQresultErrorField(result, PG_DIAG_CONTEXT);
    /* A detail that repeats the whole row would put it in the log. */
    bool brief = detail && !starts_with(detail, "Failing row");
    err_record(err, classify(state), "%s%s%.300s (SQLSTATE %s)", message, brief ? ": " : "", brief ? detail : "",
               state);
    const char *parameter = context ? strstr(context, "parameter $") : NULL;
    err->native = parameter ? (int)strtol(parameter + strlen("parameter $"), NULL, 10) : 0;
    (void)snprintf(err->sqlstate, sizeof err->sqlstate, "%s", state);
    return false;
}

bool pg_finish(struct pg_conn *conn, uint64_t *affected, struct err *err)
{
    bool ok = true;
    for (PGresult *result; (result = PQgetResult(conn->pq));) {
        ExecStatusType status = PQresultStatus(result);
        ok = ok && pg_check(conn, result, PGRES_COMMAND_OK, err);
        if (ok && affected)
            *affected = strtoull(PQcmdTuples(result), NULL, 10);
        PQclear(result);
        /* libpq would give this state again for ever. */
        if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT)
            break;
    }
    return ok;
}

static bool keep_rows(PGresult *result, struct sql_rows *rows, struct err *err)
{
    int columns = PQnfields(result);
    if (!sql_rows_start(rows, (size_t)columns, err))
        return false;
    rows->affected = strtoull(PQcmdTuples(result), NULL, 10);
    for (int i = 0; i < columns; i++)
        if (!sql_rows_name(rows, (size_t)i, PQfname(result, i), err))
            return false;
    for (int row = 0; row < PQntuples(result); row++)
        for (int i = 0; i < columns; i++)
            if (!sql_rows_put(rows, (size_t)i, PQgetisnull(result, row, i) ? NULL : PQgetvalue(result, row, i),
                              (size_t)PQgetlength(result, row, i), err))
                return false;
    return true;
}

bool pg_execute(struct sql_conn *conn, const char *sql, struct sql_rows *rows, struct err *err)
{
    struct pg_conn *pg = pg_conn_of(conn);
    if (!sql_enter(conn, sql, err))
        return false;
    AUTO_RESULT result = PQexec(pg->pq, sql);
    ExecStatusType status = PQresultStatus(result);
    bool ok = status == PGRES_TUPLES_OK || status == PGRES_EMPTY_QUERY || pg_check(pg, result, PGRES_COMMAND_OK, err);
    if (ok && strcmp(sql, "COMMIT") == 0 && strcmp(PQcmdStatus(result), "COMMIT") != 0)
        ok = err_set(err, ERR_FATAL, "the server rolled the transaction back");
    if (!sql_leave(conn, ok, err))
        return false;
    return !rows || keep_rows(result, rows, err);
}

PGresult *pg_describe(struct pg_conn *conn, const char *sql, struct err *err)
{
    if (!sql_enter(&conn->base, sql, err))
        return NULL;
    AUTO_RESULT parsed = PQprepare(conn->pq, "", sql, 0, NULL);
    PGresult *described = NULL;
    bool ok = pg_check(conn, parsed, PGRES_COMMAND_OK, err);
    if (ok) {
        described = PQdescribePrepared(conn->pq, "");
        ok = pg_check(conn, described, PGRES_COMMAND_OK, err);
    }
    if (sql_leave(&conn->base, ok, err))
        return described;
    PQclear(described);
    return NULL;
}

bool pg_check_syntax(struct sql_conn *conn, const char *sql, struct err *err)
{
    /* Several statements in one string are a syntax error only when they are prepared. */
    const char *semicolon = strchr(sql, ';');
    if (semicolon && !is_blank(semicolon + 1))
        return true;
    AUTO_RESULT described = pg_describe(pg_conn_of(conn), sql, err);
    return described || (!conn->broken && !strstr(err->text, "syntax error"));
}

bool pg_try_query(struct sql_conn *conn, const char *sql, int limit_ms, struct err *err)
{
    bool ok = sql_runf(conn, NULL, err,
                       "BEGIN READ ONLY; SET LOCAL statement_timeout = %d; SET LOCAL client_encoding = 'SQL_ASCII'; "
                       "SELECT * FROM (%s) rowferry LIMIT 1",
                       limit_ms, sql);
    /* It is no error if the query ran out of time, writes, or cannot be a subquery. */
    ok = ok || (!conn->broken && url_word_index("57014 25006 0A000 42601", err->sqlstate) >= 0);
    struct err ending;
    conn->broken |= conn->broken || !sql_execute(conn, "ROLLBACK", NULL, &ending);
    return ok;
}

void pg_add_text_literal(struct buf *out, struct bytes text)
{
    /* With E it reads the same whatever standard_conforming_strings is. */
    buf_add_text(out, "E'");
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '\'' || text.data[i] == '\\')
            buf_add_char(out, text.data[i]);
        buf_add_char(out, text.data[i]);
    }
    buf_add_char(out, '\'');
}
