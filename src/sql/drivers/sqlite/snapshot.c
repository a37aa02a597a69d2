/* Read transactions on several connections that began with no commit in between. */
#include "base/clock.h"
#include "sql/drivers/sqlite/lite.h"
#include "sql/snapshot_dialect.h"

enum { ATTEMPTS = 20, JOIN_LIMIT_MS = 20 };

/* Each connection has a count of its own, which changes whenever another one has committed. */
static bool read_version(struct sql_conn *conn, int64_t *version, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    bool ok = sql_execute(conn, "PRAGMA data_version", &rows, err);
    *version = sql_cell_int(&rows, 0, 0);
    return ok;
}

/* A transaction takes its snapshot at its first read. */
static bool begin(struct sql_conn *conn, struct err *err)
{
    conn->in_snapshot = sql_execute(conn, "BEGIN; SELECT 1 FROM sqlite_master LIMIT 1", NULL, err);
    return conn->in_snapshot;
}

/* Outside WAL mode, a writer that waits for our other connections keeps this one out, so it must not wait in turn. */
static bool begin_promptly(struct sql_conn *conn, struct err *err)
{
    struct lite_conn *lite = lite_conn_of(conn);
    lite->deadline = clock_nanos() + JOIN_LIMIT_MS * NANOS_PER_MILLI;
    bool ok = begin(conn, err);
    lite->deadline = 0;
    return ok;
}

static bool end_all(const struct sql_snapshot_opening *opening, struct err *err)
{
    for (size_t i = 0; i < opening->conn_count; i++) {
        struct sql_conn *conn = opening->conns[i];
        conn->in_snapshot = false;
        if (!sqlite3_get_autocommit(lite_conn_of(conn)->db) && !sql_execute(conn, "ROLLBACK", NULL, err))
            return false;
    }
    return true;
}

/* The first connection begins last, and so sees whether anything was committed since before the others began. */
static bool try_together(const struct sql_snapshot_opening *opening, bool *together, struct err *err)
{
    int64_t before, after;
    if (!read_version(opening->conns[0], &before, err))
        return false;
    *together = true;
    for (size_t i = opening->conn_count; *together && i > 0; i--)
        *together = begin_promptly(opening->conns[i - 1], err);
    if (!*together)
        return err->kind != ERR_CANCELLED;
    if (!read_version(opening->conns[0], &after, err))
        return false;
    *together = before == after;
    return true;
}

static bool open_snapshot(struct sql_snapshot_opening *opening, struct err *err)
{
    struct sql_conn *first = opening->conns[0];
    bool blocks;
    if (!lite_blocks_own_writer(lite_conn_of(first), &blocks, err))
        return false;
    if (blocks) {
        first->in_snapshot = lite_switch_to_private_copy(lite_conn_of(first), err);
        return first->in_snapshot;
    }
    /* A connection's first query parses the schema, which with thousands of tables outlasts the time to join. */
    for (size_t i = 1; i < opening->conn_count; i++)
        if (!sql_execute(opening->conns[i], "SELECT 1 FROM sqlite_master LIMIT 1", NULL, err))
            return false;
    for (int attempt = 0; opening->conn_count > 1 && attempt < ATTEMPTS; attempt++) {
        bool together;
        if (!try_together(opening, &together, err))
            return false;
        if (together)
            return true;
        if (!end_all(opening, err))
            return false;
        opening->lack = attempt + 1 == ATTEMPTS ? "it is being written without a pause" : NULL;
    }
    return begin(first, err);
}

const struct sql_snapshot_dialect sqlite_snapshots = {.open = open_snapshot};
