#include "sql/read/scan/snapshot.h"

#include <stdlib.h>

#include "base/assert.h"
#include "base/log.h"
#include "base/parallel.h"

struct sql_snapshot {
    struct sql_pool *pool;
    struct sql_login *login;
    struct sql_snapshot_plan plan;

    pthread_mutex_t lock; /* Guards the rest, and is held while the snapshot opens. */
    pthread_cond_t conns_changed;
    struct arena arena;
    struct sql_conn *idle;
    size_t conn_count; /* Idle or in use; 0 while it is closed. */
    size_t splits_left;
    unsigned openings; /* How often it has opened: again after each loss of its last connection. */
    unsigned *read_in; /* By table: the opening in which it first gave rows, or 0. */
    bool alone;        /* It opened on one connection. */
    bool gave_rows;
    bool failed; /* A table has failed, so the run no longer claims one instant for all of them. */

    pthread_mutex_t spare_lock; /* Is held while `spare` is used. Do not take `lock` while holding it. */
    struct sql_conn *spare;
};

bool sql_snapshot_refuse_changed(const char *table, struct err *err)
{
    return err_set(err, ERR_FATAL,
                   "%s was emptied, altered or replaced after this run took its snapshot, so its rows of that instant "
                   "are gone; run the same command again",
                   table ? table : "the table");
}

struct sql_snapshot *sql_snapshot_new(struct sql_pool *pool, struct sql_login *login, struct sql_snapshot_plan plan,
                                      struct err *err)
{
    struct sql_snapshot *snapshot = calloc(1, sizeof *snapshot);
    if (snapshot) {
        *snapshot = (struct sql_snapshot){pool, login, plan, .splits_left = plan.splits};
        pthread_mutex_init(&snapshot->lock, NULL);
        pthread_mutex_init(&snapshot->spare_lock, NULL);
        pthread_cond_init(&snapshot->conns_changed, NULL);
        for (size_t i = 0; i < plan.table_count; i++)
            plan.tables[i].snapshot = snapshot;
        snapshot->read_in = ARENA_NEW(&snapshot->arena, unsigned, plan.table_count);
    }
    if (snapshot && snapshot->read_in)
        return snapshot;
    sql_snapshot_free(snapshot);
    err_no_memory(err);
    return NULL;
}

static struct sql_conn *pop_idle(struct sql_snapshot *snapshot)
{
    struct sql_conn *conn = snapshot->idle;
    if (conn)
        snapshot->idle = conn->next;
    return conn;
}

static void push_idle(struct sql_snapshot *snapshot, struct sql_conn *conn)
{
    ASSERT_HOLDS(&snapshot->lock);
    conn->next = snapshot->idle;
    snapshot->idle = conn;
}

void sql_snapshot_free(struct sql_snapshot *snapshot)
{
    if (!snapshot)
        return;
    while (snapshot->idle)
        sql_disconnect(pop_idle(snapshot));
    sql_disconnect(snapshot->spare);
    pthread_mutex_destroy(&snapshot->spare_lock);
    pthread_cond_destroy(&snapshot->conns_changed);
    pthread_mutex_destroy(&snapshot->lock);
    arena_free(&snapshot->arena);
    free(snapshot);
}

static bool connect_spare(struct sql_snapshot *snapshot, struct err *err)
{
    if (snapshot->spare || !snapshot->plan.may_add_spare)
        return true;
    snapshot->spare = sql_pool_take(snapshot->pool, snapshot->login, err);
    return snapshot->spare || err->kind != ERR_CANCELLED;
}

bool sql_snapshot_take_spare(struct sql_snapshot *snapshot, struct sql_conn **spare, struct err *err)
{
    pthread_mutex_lock(&snapshot->spare_lock);
    bool ok = connect_spare(snapshot, err);
    *spare = snapshot->spare;
    return ok;
}

void sql_snapshot_give_spare(struct sql_snapshot *snapshot)
{
    ASSERT_HOLDS(&snapshot->spare_lock);
    if (snapshot->spare && snapshot->spare->broken) {
        sql_disconnect(snapshot->spare);
        snapshot->spare = NULL;
    }
    pthread_mutex_unlock(&snapshot->spare_lock);
}

struct connecting {
    struct sql_snapshot *snapshot;
    struct sql_conn **conns;
};

/* The run can do with fewer connections than it asks for, so a server's limit on them is no error. */
static bool connect_one(void *context, size_t index, struct err *err)
{
    const struct connecting *connecting = context;
    connecting->conns[index] = sql_pool_take(connecting->snapshot->pool, connecting->snapshot->login, err);
    if (!connecting->conns[index] && err->kind != ERR_CANCELLED)
        log_info("%s; going on with fewer connections", err->text);
    return connecting->conns[index] || err->kind != ERR_CANCELLED;
}

static bool connect_others(struct sql_snapshot *snapshot, struct sql_snapshot_opening *opening, size_t count,
                           struct err *err)
{
    struct connecting connecting = {snapshot, opening->conns + 1};
    bool ok =
        count == 0 || parallel_run((struct parallel_work){count, count, connect_one, &connecting, .tick = NULL}, err);
    for (size_t i = 0; i < count; i++)
        if (connecting.conns[i])
            opening->conns[opening->conn_count++] = connecting.conns[i];
    return ok;
}

static void report_limits(const struct sql_snapshot *snapshot, const struct sql_snapshot_opening *opening)
{
    const char *url = snapshot->login->url.shown;
    bool many_tables = snapshot->plan.across_tables && opening->table_count > 1;
    if (!opening->conns[0]->in_snapshot && many_tables)
        log_warn("%s gives no snapshot (%s), so each table is read at an instant of its own", url, opening->lack);
    else if (opening->lack && !snapshot->login->told_of_lack)
        log_warn("%s is read on one connection, since several could not see it at the same instant: %s", url,
                 opening->lack);
    snapshot->login->told_of_lack |= opening->lack != NULL;
    for (size_t i = 0; many_tables && i < opening->table_count; i++)
        if (opening->tables[i].unversioned)
            log_warn("%s has no transactions, so it is read at an instant of its own", opening->tables[i].name);
}

static bool open_connections(struct sql_snapshot *snapshot, struct err *err)
{
    ASSERT_HOLDS(&snapshot->lock);
    const struct sql_snapshot_dialect *dialect = snapshot->login->driver->snapshots;
    size_t wanted = MAX_OF(MIN_OF(snapshot->plan.connections, snapshot->splits_left), 1);
    struct sql_snapshot_opening opening = {snapshot->plan.tables,
                                           snapshot->plan.table_count,
                                           ARENA_NEW(&snapshot->arena, struct sql_conn *, wanted),
                                           1,
                                           .connection_limit = snapshot->plan.connection_limit,
                                           .arena = &snapshot->arena,
                                           .spare = &snapshot->spare,
                                           .wants_several = wanted > 1};
    if (!opening.conns)
        return err_no_memory(err);
    opening.conns[0] = sql_pool_take(snapshot->pool, snapshot->login, err);
    if (!opening.conns[0])
        return false;
    bool ok = !dialect->prepare || dialect->prepare(&opening, err);
    /* The spare connects first, since the others may use up what the server allows. No split is running, so
     * `spare_lock` is not needed. */
    ok = ok && (!opening.wants_spare || connect_spare(snapshot, err));
    ok = ok && connect_others(snapshot, &opening, wanted - 1, err);
    ok = ok && dialect->open(&opening, err);
    if (ok)
        report_limits(snapshot, &opening);
    for (size_t i = 0; i < opening.conn_count; i++) {
        /* Where the server gives no snapshot at all, single statements on the first connection are all there is. */
        if (ok && (i == 0 || opening.conns[i]->in_snapshot)) {
            push_idle(snapshot, opening.conns[i]);
            snapshot->conn_count++;
        } else {
            sql_disconnect(opening.conns[i]);
        }
    }
    snapshot->openings += ok;
    snapshot->alone = snapshot->conn_count == 1 && !(snapshot->plan.small && snapshot->idle->in_snapshot);
    return ok || err_wrap(err, "opening a snapshot");
}

static bool refuse_lost(struct err *err)
{
    return err_set(err, ERR_FATAL,
                   "the connection that held this run's snapshot was lost, and the remaining rows would be of a later "
                   "instant; run the same command again, with --resume to go on after such a loss");
}

/* A snapshot is lost with its last connection. It may open again unless the rows to come must match some that were
 * read. */
static bool ensure_open(struct sql_snapshot *snapshot, size_t table, struct err *err)
{
    ASSERT_HOLDS(&snapshot->lock);
    bool strict = !snapshot->plan.resumable;
    if (snapshot->conn_count == 0) {
        if (strict && snapshot->plan.across_tables && snapshot->gave_rows && !snapshot->failed) {
            snapshot->failed = true;
            return refuse_lost(err);
        }
        if (!open_connections(snapshot, err))
            return false;
    }
    unsigned read_in = snapshot->read_in[table];
    return !strict || read_in == 0 || read_in == snapshot->openings || refuse_lost(err);
}

bool sql_snapshot_enter(struct sql_snapshot *snapshot, size_t table, bool *one_scan, struct err *err)
{
    pthread_mutex_lock(&snapshot->lock);
    bool ok = snapshot->read_in[table] > 0 || ensure_open(snapshot, table, err);
    *one_scan = snapshot->alone || snapshot->plan.tables[table].unversioned;
    pthread_mutex_unlock(&snapshot->lock);
    return ok;
}

/* A job that stops ends the splits that hold the connections, and that ends this wait too. */
struct sql_conn *sql_snapshot_take(struct sql_snapshot *snapshot, size_t table, struct err *err)
{
    pthread_mutex_lock(&snapshot->lock);
    while (!snapshot->idle && snapshot->conn_count > 0)
        pthread_cond_wait(&snapshot->conns_changed, &snapshot->lock);
    struct sql_conn *conn = ensure_open(snapshot, table, err) ? pop_idle(snapshot) : NULL;
    pthread_cond_broadcast(&snapshot->conns_changed);
    pthread_mutex_unlock(&snapshot->lock);
    return conn;
}

void sql_snapshot_note_rows(struct sql_snapshot *snapshot, size_t table)
{
    pthread_mutex_lock(&snapshot->lock);
    snapshot->gave_rows = true;
    if (snapshot->read_in[table] == 0)
        snapshot->read_in[table] = snapshot->openings;
    pthread_mutex_unlock(&snapshot->lock);
}

void sql_snapshot_give(struct sql_snapshot *snapshot, struct sql_conn *conn)
{
    if (!conn)
        return;
    bool broken = conn->broken;
    if (broken)
        sql_disconnect(conn);
    pthread_mutex_lock(&snapshot->lock);
    if (broken)
        snapshot->conn_count--;
    else
        push_idle(snapshot, conn);
    pthread_cond_broadcast(&snapshot->conns_changed);
    pthread_mutex_unlock(&snapshot->lock);
}

void sql_snapshot_end_split(struct sql_snapshot *snapshot, enum sql_split_end end)
{
    pthread_mutex_lock(&snapshot->lock);
    snapshot->failed |= end == SQL_SPLIT_FAILED;
    snapshot->splits_left -= end != SQL_SPLIT_RETRIED && snapshot->splits_left > 0;
    /* An open transaction keeps the server from purging old rows, so none stays that no split will use. */
    for (; snapshot->idle && snapshot->conn_count > snapshot->splits_left; snapshot->conn_count--)
        sql_disconnect(pop_idle(snapshot));
    if (snapshot->conn_count == 0) {
        sql_disconnect(snapshot->spare);
        snapshot->spare = NULL;
    }
    pthread_mutex_unlock(&snapshot->lock);
}
