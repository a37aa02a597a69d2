#include "sql/drivers/mysql/binlog/follow/snapshot.h"

#include "base/clock.h"
#include "sql/drivers/mysql/binlog/dump.h"
#include "sql/drivers/mysql/binlog/follow/catalog.h"
#include "sql/drivers/mysql/binlog/follow/tracker.h"
#include "sql/drivers/mysql/together.h"
#include "sql/text.h"

enum { FREE_ATTEMPTS = 30, LOCKED_AT_ONCE = 8, MAX_LOCKS = 100, PAUSE_MS = 100, XA_WAIT_MS = 60000 };
enum { SHORTEST_LOCK_MS = 25, LONGEST_LOCK_MS = 1000, PATIENCE_SECONDS = 120 };

struct attempt {
    const struct log_table *tables;
    struct sql_snapshot_opening *opening;
    struct sql_conn *conn;
    struct arena arena;
    struct binlog_table **definitions;
    bool *busy;
    struct binlog_place from, place;
    int lock_ms;       /* How long the locks are waited for. */
    size_t conn_count; /* So many have the snapshot. */
};

static bool lists_xid(const struct sql_rows *rows, const struct sql_rows *of, size_t row)
{
    for (size_t i = 0; i < rows->rows; i++)
        if (strcmp(sql_cell_text(rows, i, 3), sql_cell_text(of, row, 3)) == 0)
            return true;
    return false;
}

/* An XA transaction's rows are logged when it is prepared, so those from before `from` must end first. If the user may
 * not list them, the stream stops should one commit. */
static bool await_prepared(struct sql_conn *conn, struct err *err)
{
    const char *sql = my_conn_of(conn)->mariadb ? "XA RECOVER FORMAT = 'SQL'" : "XA RECOVER CONVERT XID";
    AUTO_ARENA arena = {0};
    struct sql_rows first = {.arena = &arena};
    if (!sql_execute(conn, sql, &first, err))
        return sql_may_go_on(conn, err);
    for (size_t ended = 0, waited_ms = 0; ended < first.rows; waited_ms += PAUSE_MS) {
        AUTO_ARENA scratch = {0};
        struct sql_rows now = {.arena = &scratch};
        if (waited_ms >= XA_WAIT_MS)
            return err_set(err, ERR_TRANSIENT, "the XA transaction %s stays prepared; commit it or roll it back",
                           sql_cell_text(&first, ended, 3));
        if (!host_pause(conn->login->host, PAUSE_MS, err) || !sql_execute(conn, sql, &now, err))
            return false;
        while (ended < first.rows && !lists_xid(&now, &first, ended))
            ended++;
    }
    return true;
}

static bool refuse_lock(struct err *err)
{
    if (err->kind == ERR_FATAL && err->native == 0)
        err->kind = ERR_TRANSIENT;
    return err_wrap(err, "locking the tables for a moment, to find the snapshot's place in the binary log");
}

/* A commit that is logged before `from` can be seen once a lock on its table has been had. */
static bool await_commits(const struct attempt *attempt, struct err *err)
{
    struct sql_conn *locker = NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < attempt->opening->table_count; i++) {
        if (attempt->busy[i])
            continue;
        ok = my_lock_tables(&locker, attempt->conn->login, &attempt->tables[i].sql_name, 1, LONGEST_LOCK_MS, err) ||
             refuse_lock(err);
        ok = ok && sql_execute(locker, "UNLOCK TABLES", NULL, err);
    }
    sql_disconnect(locker);
    return ok;
}

static bool begin_and_locate(struct attempt *attempt, struct err *err)
{
    if (!my_begin_snapshots(attempt->opening->conns, attempt->opening->conn_count, err))
        return false;
    if (!place_read_present(attempt->conn, &attempt->place, err))
        return false;
    return !my_conn_of(attempt->conn)->mariadb || place_read_snapshot(attempt->conn, &attempt->place.offset, err);
}

static bool begin_under_locks(struct attempt *attempt, struct err *err)
{
    const struct sql_snapshot_opening *opening = attempt->opening;
    struct sql_conn *lockers[MAX_LOCKS] = {0};
    const char *names[MAX_LOCKS];
    size_t count = 0;
    for (size_t i = 0; i < opening->table_count; i++) {
        if (attempt->busy[i] && count == MAX_LOCKS)
            return err_set(err, ERR_TRANSIENT, "more than %d of the tables are being written at once", MAX_LOCKS);
        if (attempt->busy[i])
            names[count++] = attempt->tables[i].sql_name;
    }
    if (opening->connection_limit > 0 && opening->conn_count + count > opening->connection_limit)
        return err_set(err, ERR_CONFIG, "the snapshot needs %zu connections for a moment; raise maxConnections",
                       opening->conn_count + count);
    bool ok = my_lock_tables(lockers, attempt->conn->login, names, count, attempt->lock_ms, err) || refuse_lock(err);
    ok = ok && begin_and_locate(attempt, err);
    for (size_t i = 0; i < count; i++) {
        /* Had a locker lost its connection early, the lock would have gone with it. */
        ok = ok && sql_execute(lockers[i], "UNLOCK TABLES", NULL, err);
        sql_disconnect(lockers[i]);
    }
    return ok;
}

static bool concerns(const struct binlog_event *event, struct binlog_name name)
{
    if (event->kind == BINLOG_MAP)
        return bytes_is_any_case(event->as.map.table, name.table) &&
               bytes_is_any_case(event->as.map.schema, name.schema);
    const struct binlog_query *query = &event->as.query;
    return event->kind == BINLOG_QUERY && !bytes_is(query->text, "BEGIN") &&
           (query->compressed || memmem(query->text.data, query->text.size, name.table, strlen(name.table)));
}

/* Reads the log from `from` to the snapshot's place, and marks the tables that were written without a lock. */
static bool find_busy(struct attempt *attempt, struct dump *dump, bool *quiet, struct err *err)
{
    struct binlog_event event = {.kind = BINLOG_OTHER};
    while (event.kind == BINLOG_OTHER || dump->payload.is_open ||
           !offset_reaches(&dump->offset, &attempt->place.offset)) {
        if (!dump_next(dump, &event, err))
            return false;
        for (size_t i = 0; i < attempt->opening->table_count; i++) {
            if (!attempt->busy[i] && concerns(&event, attempt->definitions[i]->name)) {
                attempt->busy[i] = true;
                *quiet = false;
            }
        }
    }
    return true;
}

static bool check_quiet(struct attempt *attempt, bool *quiet, struct err *err)
{
    *quiet = true;
    if (offset_reaches(&attempt->from.offset, &attempt->place.offset) ||
        !memchr(attempt->busy, false, attempt->opening->table_count))
        return true;
    struct dump dump;
    struct binlog_place start = {.offset = attempt->from.offset};
    bool ok =
        dump_open(&dump, attempt->conn->login, &start, err) && sql_enter(dump.conn, "reading the binary log", err);
    ok = ok && sql_leave(dump.conn, find_busy(attempt, &dump, quiet, err), err);
    dump_close(&dump);
    return ok;
}

static bool begin_while_still(struct attempt *attempt, bool *exact, struct err *err)
{
    attempt->conn_count = attempt->opening->conn_count;
    if (!await_commits(attempt, err) || !begin_under_locks(attempt, err))
        return false;
    return check_quiet(attempt, exact, err);
}

/* MariaDB: counts the connections, from the first on, whose snapshots lie at one place. */
static bool begin_freely(struct attempt *attempt, struct err *err)
{
    if (!begin_and_locate(attempt, err))
        return false;
    for (attempt->conn_count = 1; attempt->conn_count < attempt->opening->conn_count; attempt->conn_count++) {
        struct binlog_offset other = attempt->place.offset;
        if (!place_read_snapshot(attempt->opening->conns[attempt->conn_count], &other, err))
            return false;
        if (other.bytes != attempt->place.offset.bytes || strcmp(other.file, attempt->place.offset.file) != 0)
            break;
    }
    return true;
}

static bool begin_on_mariadb(struct attempt *attempt, bool *exact, struct err *err)
{
    struct sql_snapshot_opening *opening = attempt->opening;
    *exact = true;
    for (int tries = 0; tries < FREE_ATTEMPTS; tries++) {
        if (!begin_freely(attempt, err))
            return false;
        if (attempt->conn_count == opening->conn_count)
            return true;
    }
    attempt->lock_ms = LONGEST_LOCK_MS / 4;
    if (begin_while_still(attempt, exact, err))
        return true;
    if (!sql_may_go_on(attempt->conn, err))
        return false;
    opening->lack = arena_printf(opening->arena, "its server is being written, and %s", err->text);
    *exact = true;
    return begin_freely(attempt, err);
}

/* Reads the definitions, and says whether they are as they were at the last call. */
static bool read_definitions(struct attempt *attempt, bool *same, struct err *err)
{
    for (size_t i = 0; i < attempt->opening->table_count; i++) {
        const struct binlog_table *before = attempt->definitions[i];
        attempt->definitions[i] = binlog_catalog_read(attempt->conn, &attempt->tables[i], &attempt->arena, err);
        if (!attempt->definitions[i])
            return false;
        AUTO_BUF old = {0};
        AUTO_BUF new = {0};
        struct json_writer old_json = json_compact(&old), new_json = json_compact(&new);
        table_write(&old_json, NULL, before ? before : attempt->definitions[i]);
        table_write(&new_json, NULL, attempt->definitions[i]);
        *same &= !old.failed && bytes_equal(buf_bytes(&old), buf_bytes(&new));
    }
    return true;
}

static bool try_once(struct attempt *attempt, bool *exact, struct err *err)
{
    if (!place_read_present(attempt->conn, &attempt->from, err) || !await_prepared(attempt->conn, err))
        return false;
    bool mariadb = my_conn_of(attempt->conn)->mariadb;
    if (!(mariadb ? begin_on_mariadb : begin_while_still)(attempt, exact, err))
        return false;
    return !*exact || read_definitions(attempt, exact, err);
}

static bool begin(struct attempt *attempt, struct err *err)
{
    const struct sql_snapshot_opening *opening = attempt->opening;
    for (size_t i = 0; i < opening->conn_count; i++)
        if (!sql_execute(opening->conns[i], "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ", NULL, err))
            return false;
    if (!read_definitions(attempt, &(bool){true}, err))
        return false;
    int64_t deadline = clock_nanos() + PATIENCE_SECONDS * NANOS_PER_SECOND;
    for (unsigned tries = 1;; tries++) {
        /* A transaction that has one table and needs another waits with us, so most attempts give up soon. Every
         * second one waits twice as long, every fourth four times, and so on. */
        attempt->lock_ms = MIN_OF(SHORTEST_LOCK_MS << __builtin_ctz(tries), LONGEST_LOCK_MS);
        bool exact = false, ok = try_once(attempt, &exact, err);
        if (ok && exact)
            return true;
        if (!ok && (err->kind != ERR_TRANSIENT || attempt->conn->broken))
            return false;
        if (clock_nanos() > deadline)
            return ok && err_set(err, ERR_TRANSIENT, "the tables kept changing while their snapshot was opened");
        /* A lock that is waited for holds up the table's writers, so they get time to catch up. */
        if (!ok && !host_pause(attempt->conn->login->host, (int64_t)attempt->lock_ms * 2, err))
            return false;
    }
}

/* Notes when the place's file was begun. That also shows, before a row is copied, that the log can be read. */
static bool note_creation(struct sql_login *login, struct binlog_offset *offset, struct err *err)
{
    struct dump dump;
    struct binlog_place start = {.offset = *offset};
    struct binlog_event event = {.kind = BINLOG_OTHER};
    start.offset.bytes = 4;
    bool ok = dump_open(&dump, login, &start, err) && sql_enter(dump.conn, "reading the binary log", err);
    if (ok) {
        while (ok && event.kind != BINLOG_FORMAT)
            ok = dump_next(&dump, &event, err);
        ok = sql_leave(dump.conn, ok, err);
    }
    offset->created = dump.offset.created;
    dump_close(&dump);
    return ok;
}

static bool complete_place(struct attempt *attempt, struct binlog_place *place, struct err *err)
{
    if (my_conn_of(attempt->conn)->mariadb && !place_find_gtids(attempt->conn, place, err))
        return false;
    return note_creation(attempt->conn->login, &place->offset, err);
}

static bool write_places(struct attempt *attempt, struct json_writer *json, struct err *err)
{
    bool moved = !offset_reaches(&attempt->from.offset, &attempt->place.offset) || attempt->place.has_gtids;
    if (!complete_place(attempt, &attempt->place, err) || (moved && !complete_place(attempt, &attempt->from, err)))
        return false;
    json_begin_object(json, "log");
    place_write(json, &attempt->place);
    json_put_bool(json, "snapshot", true);
    if (moved) {
        json_begin_object(json, "from");
        place_write(json, &attempt->from);
        json_end_object(json);
    }
    json_end_object(json);
    return true;
}

static bool open_and_write(struct attempt *attempt, struct json_writer *json, struct err *err)
{
    struct sql_snapshot_opening *opening = attempt->opening;
    if (!begin(attempt, err))
        return false;
    for (size_t i = 0; i < opening->conn_count; i++) {
        opening->conns[i]->in_snapshot = i < attempt->conn_count;
        if (!sql_execute(opening->conns[i], i < attempt->conn_count ? SQL_SAVEPOINT : "ROLLBACK", NULL, err))
            return false;
    }
    if (!write_places(attempt, json, err))
        return false;
    for (size_t i = 0; i < opening->table_count; i++) {
        if (!binlog_catalog_recover_labels(attempt->conn, &attempt->tables[i], attempt->definitions[i], err))
            return false;
        tracker_write_member(json, attempt->tables[i].name, attempt->definitions[i], NULL);
    }
    return sql_execute(attempt->conn, SQL_UNDO, NULL, err);
}

bool binlog_open_snapshot(const struct log_job *job, const struct log_table *tables,
                          struct sql_snapshot_opening *opening, struct json_writer *json, struct err *err)
{
    (void)job;
    size_t count = opening->table_count;
    struct attempt attempt = {.tables = tables, .opening = opening, .conn = opening->conns[0]};
    attempt.definitions = ARENA_NEW(&attempt.arena, struct binlog_table *, count + 1);
    attempt.busy = ARENA_NEW(&attempt.arena, bool, count + 1);
    bool ok = (attempt.definitions && attempt.busy) || err_no_memory(err);
    for (size_t i = 0; ok && i < count; i++)
        attempt.busy[i] = count <= LOCKED_AT_ONCE;
    ok = ok && open_and_write(&attempt, json, err);
    for (size_t i = 0; !ok && i < opening->conn_count; i++) {
        opening->conns[i]->in_snapshot = false;
        opening->conns[i]->broken = true; /* It may have a transaction open. */
    }
    place_free(&attempt.from);
    place_free(&attempt.place);
    arena_free(&attempt.arena);
    return ok;
}
