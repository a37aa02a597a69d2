/* Opens the same snapshot on several connections.
 *
 * MySQL cannot hand a snapshot from one connection to another. Each opens its own, and they are equal if nothing was
 * committed between the first and the last. Three ways to be sure of that are tried, the least intrusive first:
 *   1. try_while_idle: the server's count of writes stood still from shortly before the snapshots until after them.
 *   2. try_by_position: the count stood still during the snapshots, and all report one position in the binary log.
 *   3. try_under_lock: other connections hold LOCK TABLES ... READ while the snapshots open.
 * If all three fail, only the first connection gets a snapshot. */
#include "base/clock.h"
#include "sql/drivers/mysql/my.h"
#include "sql/drivers/mysql/read/fingerprint.h"
#include "sql/drivers/mysql/together.h"
#include "sql/snapshot_dialect.h"
#include "sql/text.h"

enum { QUIET_MS = 20, LOGGED_ATTEMPTS = 10, LOCK_LIMIT_MS = 1000, MAX_LOCKED_TABLES = 16 };

/* A number that grows with every commit that has written something. */
struct write_count {
    int64_t writes; /* -1 where the server has no such count. */
    int64_t read_at;
};

/* The count is InnoDB's log sequence number in MariaDB, and its number of log writes in MySQL, which MariaDB does not
 * maintain. Counts of statements are added, for a compatible server whose InnoDB figures never move. */
static bool count_writes(struct sql_conn *conn, struct write_count *count, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    const char *of_log = my_conn_of(conn)->mariadb ? "Innodb_lsn_current" : "Innodb_log_write_requests";
    bool ok = sql_runf(conn, &rows, err,
                       "SHOW GLOBAL STATUS WHERE Variable_name IN ('%s', 'Com_commit', 'Com_insert', 'Com_update', "
                       "'Com_delete')",
                       of_log);
    int64_t sum = 0;
    bool has_log = false;
    for (size_t i = 0; ok && i < rows.rows; i++) {
        sum += sql_cell_int(&rows, i, 1);
        has_log |= strcasecmp(sql_cell_text(&rows, i, 0), of_log) == 0 && sql_cell_int(&rows, i, 1) > 0;
    }
    *count = (struct write_count){has_log ? sum : -1, clock_nanos()};
    return ok || sql_may_go_on(conn, err);
}

/* Tells whether the count covers all the tables. It misses other engines, and a replica that shares its storage, as
 * Aurora's do, and so writes no log of its own. */
static bool logs_all_changes(const struct sql_snapshot_opening *opening, bool *logs, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    *logs = sql_execute(opening->conns[0], "SELECT @@innodb_read_only", &rows, err);
    if (!*logs)
        return sql_may_go_on(opening->conns[0], err);
    *logs = url_word_index("0 OFF", sql_cell_text(&rows, 0, 0)) >= 0 && my_tables_are_in_innodb(opening);
    return true;
}

static bool prepare(struct sql_snapshot_opening *opening, struct err *err)
{
    struct write_count *count = opening->notes = ARENA_NEW(opening->arena, struct write_count, 1);
    if (!count)
        return err_no_memory(err);
    if (opening->wants_several && !count_writes(opening->conns[0], count, err))
        return false;
    return my_fingerprint_tables(opening, err);
}

/* MariaDB and Percona tell where in the binary log a snapshot lies. `position` stays empty without such a log. */
static bool read_position(struct sql_conn *conn, struct buf *position, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    if (!sql_execute(conn, "SHOW STATUS LIKE 'binlog\\_snapshot\\_%'", &rows, err))
        return false;
    for (size_t i = 0; *sql_cell_text(&rows, 0, 1) && i < rows.rows; i++)
        buf_printf(position, "%s ", sql_cell_text(&rows, i, 1));
    return buf_ok(position, err);
}

/* Opens the snapshots, and says whether the count of writes is still `*count` afterwards. */
static bool begin_and_recount(const struct sql_snapshot_opening *opening, struct write_count *count, bool *no_writes,
                              struct err *err)
{
    int64_t before = count->writes;
    if (!my_begin_snapshots(opening->conns, opening->conn_count, err) || !count_writes(opening->conns[0], count, err))
        return false;
    *no_writes = count->writes == before;
    return true;
}

/* A commit becomes visible an instant after its last write to the log. So the count must have stood still for a while
 * before the snapshots too. */
static bool try_while_idle(const struct sql_snapshot_opening *opening, bool *together, struct err *err)
{
    struct write_count *count = opening->notes;
    int64_t wait_ms = QUIET_MS - (clock_nanos() - count->read_at) / NANOS_PER_MILLI;
    if (wait_ms > 0 && !host_pause(opening->conns[0]->login->host, wait_ms, err))
        return false;
    return begin_and_recount(opening, count, together, err);
}

/* With equal positions there is no need for a quiet time first. The count must still stand, since not every commit goes
 * to the binary log. */
static bool try_by_position(const struct sql_snapshot_opening *opening, bool *together, struct err *err)
{
    for (int attempt = 0; !*together && attempt < LOGGED_ATTEMPTS; attempt++) {
        AUTO_BUF first = {0};
        if (!begin_and_recount(opening, opening->notes, together, err) ||
            !read_position(opening->conns[0], &first, err))
            return false;
        if (first.size == 0) {
            *together = false;
            break;
        }
        for (size_t i = 1; *together && i < opening->conn_count; i++) {
            AUTO_BUF other = {0};
            if (!read_position(opening->conns[i], &other, err))
                return false;
            *together = bytes_equal(buf_bytes(&first), buf_bytes(&other));
        }
    }
    return true;
}

static bool may_lock(const struct sql_snapshot_opening *opening, struct err *err)
{
    if (opening->table_count > MAX_LOCKED_TABLES)
        return err_set(err, ERR_FATAL, "it is tried for %d tables at most", MAX_LOCKED_TABLES);
    if (opening->connection_limit > 0 && opening->conn_count + opening->table_count > opening->connection_limit)
        return err_set(err, ERR_FATAL, "maxConnections leaves no connection for each table's lock");
    for (size_t i = 0; i < opening->table_count; i++)
        if (!opening->tables[i].name || my_is_view(&opening->tables[i]))
            return err_set(err, ERR_FATAL, "a view, a query or a join cannot be locked safely");
    return true;
}

static bool try_under_lock(struct sql_snapshot_opening *opening, bool *together, struct err *err)
{
    /* The spare connection is made anew when it is next needed. */
    struct sql_conn *lockers[MAX_LOCKED_TABLES] = {*opening->spare};
    *opening->spare = NULL;
    const char *names[MAX_LOCKED_TABLES];
    for (size_t i = 0; i < MIN_OF(opening->table_count, MAX_LOCKED_TABLES); i++)
        names[i] = opening->tables[i].name;
    *together = may_lock(opening, err) &&
                my_lock_tables(lockers, opening->conns[0]->login, names, opening->table_count, LOCK_LIMIT_MS, err);
    if (!*together)
        opening->lack =
            arena_printf(opening->arena, "its server is being written, and a brief LOCK TABLES failed: %s", err->text);
    bool ok = *together ? my_begin_snapshots(opening->conns, opening->conn_count, err) : err->kind != ERR_CANCELLED;
    for (size_t i = 0; i < MAX_LOCKED_TABLES; i++) {
        /* Had a locker lost its connection early, the lock would have gone with it. */
        if (ok && *together && i < opening->table_count)
            ok = sql_execute(lockers[i], "UNLOCK TABLES", NULL, err);
        sql_disconnect(lockers[i]);
    }
    return ok;
}

static bool begin_together(struct sql_snapshot_opening *opening, bool *together, struct err *err)
{
    const struct write_count *count = opening->notes;
    bool counted = false;
    *together = false;
    if (count->writes >= 0 && !logs_all_changes(opening, &counted, err))
        return false;
    if (counted && !try_while_idle(opening, together, err))
        return false;
    if (counted && !try_by_position(opening, together, err))
        return false;
    return *together || try_under_lock(opening, together, err);
}

static bool begin(struct sql_snapshot_opening *opening, struct err *err)
{
    for (size_t i = 0; i < opening->conn_count; i++)
        if (!sql_execute(opening->conns[i], "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ", NULL, err))
            return false;
    bool together = false;
    if (opening->conn_count > 1 && !begin_together(opening, &together, err))
        return false;
    if (!together && !my_begin_snapshots(opening->conns, 1, err))
        return false;
    /* Going back to the savepoint lets go of a table that has been read, so that DDL on it need not wait. */
    for (size_t i = 0; i < (together ? opening->conn_count : 1); i++) {
        opening->conns[i]->in_snapshot = sql_execute(opening->conns[i], SQL_SAVEPOINT, NULL, err);
        if (!opening->conns[i]->in_snapshot)
            return false;
    }
    return true;
}

/* Some servers that speak MySQL's protocol have no snapshots or no savepoints. */
static bool open_snapshot(struct sql_snapshot_opening *opening, struct err *err)
{
    if (begin(opening, err))
        return true;
    if (err->kind == ERR_TRANSIENT || !sql_may_go_on(opening->conns[0], err))
        return false;
    opening->lack = arena_string(opening->arena, err->text);
    for (size_t i = 0; i < opening->conn_count; i++)
        opening->conns[i]->in_snapshot = false;
    return sql_execute(opening->conns[0], "ROLLBACK", NULL, err) || sql_may_go_on(opening->conns[0], err);
}

const struct sql_snapshot_dialect mysql_snapshots = {.prepare = prepare, .open = open_snapshot};
