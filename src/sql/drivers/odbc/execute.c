/* Plain statements and transactions. BEGIN, COMMIT and savepoints are translated into what the system takes. */
#include "sql/drivers/odbc/odbc.h"
#include "sql/text.h"

static bool run(struct odbc_conn *conn, const char *sql, struct sql_rows *rows, struct err *err)
{
    int64_t affected = 0;
    SQLHSTMT statement = odbc_statement_new(conn, err);
    bool ok = statement && odbc_enter(conn, statement, sql, err);
    if (ok) {
        ok = odbc_start(conn, statement, sql, err);
        ok = ok && odbc_collect(conn, statement, rows, err);
        ok = ok && odbc_finish(conn, statement, &affected, err);
        ok = odbc_leave(conn, ok, err);
    }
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
    if (conn->has_savepoint)
        return run(conn, statement, NULL, err);
    return odbc_end(conn, false, err) && odbc_begin(conn, err);
}

/* Runs a query inside the dialect's `wrap`, since PostgreSQL's driver would drop the offset of an instant. */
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
