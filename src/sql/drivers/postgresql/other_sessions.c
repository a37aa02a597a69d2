/* Other sessions on the server: their open transactions, and locks against them. */
#include <inttypes.h>

#include "codec/hash.h"
#include "sql/drivers/postgresql/pg.h"

#define MICROS(instant) "(extract(epoch FROM " instant ") * 1000000)::bigint"
#define OFFSET_AT(interval) "extract(timezone FROM pg_catalog.now() + interval '" interval "')::integer"
#define OFFSETS OFFSET_AT("0") ", " OFFSET_AT("-3 hours") ", " OFFSET_AT("1 hour")

/* A standby that is behind has seen the world only up to its last replayed commit. */
static const char read_clock[] = "SELECT " MICROS(
    "coalesce(CASE WHEN pg_catalog.pg_is_in_recovery() THEN CASE WHEN pg_catalog.pg_last_wal_receive_lsn() IS DISTINCT "
    "FROM "
    "pg_catalog.pg_last_wal_replay_lsn() THEN pg_catalog.pg_last_xact_replay_timestamp() END END, "
    "pg_catalog.clock_timestamp())") ", " OFFSETS ", pg_catalog.pg_is_in_recovery()";

/* now() is a transaction's start, so one that has only read so far counts too. pg_locks shows every transaction to
 * every user, even where pg_stat_activity hides its start. */
static const char list_transactions[] = "SELECT l.pid || ' ' || l.virtualxid, " MICROS(
    "a.xact_start") " FROM pg_catalog.pg_locks l JOIN pg_catalog.pg_stat_activity a USING (pid) "
                    "WHERE l.locktype = 'virtualxid' AND l.virtualxid = l.virtualtransaction AND l.pid <> "
                    "pg_catalog.pg_backend_pid() "
                    "AND a.datname = pg_catalog.current_database() AND a.usesysid IS NOT NULL "
                    "AND (a.backend_xid IS NOT NULL OR coalesce(a.application_name, '') NOT IN ('" PG_READER_NAME
                    "', 'pg_dump')) "
                    "AND coalesce(a.state, '') <> 'idle' "
                    "UNION ALL SELECT transaction::text, NULL FROM pg_catalog.pg_prepared_xacts WHERE database = "
                    "pg_catalog.current_database()";

bool pg_observe(struct sql_conn *conn, bool transactions, struct sql_activity *activity, struct arena *arena,
                struct err *err)
{
    struct sql_rows rows = {.arena = arena};
    AUTO_BUF sql = {0};
    /* Columns that default to now() are written in the server's zone, whatever ours is. This lasts for one message. */
    if (pg_conn_of(conn)->server_zone) {
        buf_add_text(&sql, "SELECT pg_catalog.set_config('TimeZone', ");
        pg_add_text_literal(&sql, bytes_of(pg_conn_of(conn)->server_zone));
        buf_add_text(&sql, ", true); ");
    }
    buf_add_text(&sql, read_clock);
    if (!sql_run(conn, &sql, &rows, err))
        return false;
    sql_activity_read_clock(activity, &rows);
    if (transactions && strcmp(sql_cell_text(&rows, 0, 4), "t") == 0)
        activity->blind = "the server is a standby";
    if (!transactions || activity->blind)
        return true;
    if (!sql_execute(conn, list_transactions, &rows, err)) {
        activity->blind = "the user may not read pg_locks and pg_stat_activity";
        return strcmp(err->sqlstate, "42501") == 0;
    }
    for (size_t row = 0; row < rows.rows; row++)
        if (!sql_activity_add(activity, sql_cell_text(&rows, row, 0),
                              sql_cell(&rows, row, 1) ? sql_cell_int(&rows, row, 1) : SQL_START_HIDDEN, arena, err))
            return false;
    return true;
}

#define LOCK_KEY "%" PRIu64 " # pg_catalog.hashtext(coalesce(pg_catalog.current_schema(), ''))::bigint"

static uint64_t lock_number(const char *name)
{
    return hash_bytes(bytes_of(name)) >> 1;
}

bool pg_lock(struct sql_conn *conn, const char *name, int wait_ms, struct err *err)
{
    /* Keep-alives let the server free the lock of a machine that has vanished. */
    if (sql_runf(conn, NULL, err,
                 "SET tcp_keepalives_idle = 60; SET tcp_keepalives_interval = 10; %s SET LOCAL lock_timeout = %d; "
                 "SELECT pg_catalog.pg_advisory_lock(" LOCK_KEY ")",
                 PQserverVersion(pg_conn_of(conn)->pq) >= 140000 ? "SET idle_session_timeout = 0;" : "", wait_ms,
                 lock_number(name)))
        return true;
    return strcmp(err->sqlstate, "55P03") == 0 && err_set(err, ERR_HELD, "its lock is taken");
}

bool pg_is_locked(struct sql_conn *conn, const char *name, bool *locked, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    bool ok = sql_runf(conn, &rows, err, "SELECT pg_catalog.pg_try_advisory_xact_lock_shared(" LOCK_KEY ")::integer",
                       lock_number(name));
    *locked = sql_cell_int(&rows, 0, 0) == 0;
    return ok;
}

/* A pooler answers the login itself, and makes up the process id that it gives. */
bool pg_is_pooled(struct sql_conn *conn, bool *pooled, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    bool ok = sql_execute(conn, "SELECT pg_catalog.pg_backend_pid()", &rows, err);
    *pooled = sql_cell_int(&rows, 0, 0) != PQbackendPID(pg_conn_of(conn)->pq);
    return ok;
}
