#include "sql/state/state.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/backoff.h"
#include "base/clock.h"
#include "base/log.h"
#include "sql/text.h"

enum { DOCUMENT_ITEM = -1, MAX_ATTEMPTS = 10, FIRST_PAUSE_MS = 25, LONGEST_PAUSE_MS = 6400, MAX_SPLITS = 10000000 };

struct sql_state {
    struct state_store base;
    struct sql_login *login;
    struct sql_pool *lender; /* The writer's, whose connections serve a load without the lock. May be NULL. */
    struct sql_access_config own_access;
    struct sql_pool own_pool; /* Used only by a store that was opened by URL. */
    struct arena arena;
    const char *job; /* As a literal. */
    const char *name;

    pthread_mutex_t lock; /* Of the connection. */
    struct sql_conn *conn;
    const char *lock_name; /* The job's, or this shard's own; NULL for none. */
    bool table_exists;
    const char *table; /* Qualified, since a job's own statements may change the default schema. */
    int64_t epoch;
    int64_t plan; /* Names a run that shards share: the stamp of its document. */
};

/* What a piece of work is given, and gives back. */
struct change {
    const char *text;
    int64_t item, stamp;
    size_t splits;
    bool committed;
    enum split_claim claim;
    struct arena *arena;
};
typedef bool work_fn(struct sql_state *state, struct change *change, struct err *err);

static const struct state_calls calls;

static bool find_table(struct sql_state *state, struct err *err)
{
    struct sql_rows rows = {.arena = &state->arena};
    if (!sql_execute(state->conn, state->conn->driver->find_state_table, &rows, err))
        return false;
    if (!state->table)
        state->table = sql_cell(&rows, 0, 0);
    state->table_exists = sql_cell_int(&rows, 0, 1) > 0;
    return state->table || err_set(err, ERR_CONFIG, "the URL names no database or schema for the table rowferry_state");
}

static bool connect_once(struct sql_state *state, struct err *err)
{
    const struct sql_driver *driver = state->login->driver;
    if (state->conn)
        return true;
    state->conn = state->lender && !state->lock_name
                      ? sql_pool_take(state->lender, state->login, err)
                      : sql_connect(state->login, state->lock_name ? SQL_SCRIPT : SQL_READ, err);
    return state->conn && (!state->lock_name || !driver->configure || driver->configure(state->conn, err)) &&
           (!state->lock_name || driver->lock(state->conn, state->lock_name, STATE_LOCK_WAIT_MS, err)) &&
           find_table(state, err);
}

/* Each piece of work can be done twice. A new connection takes the lock again, but keeps the epoch. */
static bool perform(struct state_store *store, work_fn *work, struct change *change, struct err *err)
{
    struct sql_state *state = (struct sql_state *)store;
    pthread_mutex_lock(&state->lock);
    bool ok = false;
    int max_attempts = state->table ? MAX_ATTEMPTS : MAX_ATTEMPTS / 2;
    for (int attempt = 0; !ok; attempt++) {
        bool connected = connect_once(state, err);
        ok = connected && work(state, change, err);
        if (ok)
            break;
        struct err ignored;
        if (!connected || state->conn->broken || err->kind == ERR_CANCELLED ||
            (!sql_execute(state->conn, "ROLLBACK", NULL, &ignored) && state->conn->broken)) {
            sql_disconnect(state->conn);
            state->conn = NULL;
        }
        if (err->kind != ERR_TRANSIENT || (attempt + 1 == max_attempts && !state->login->host->endless) ||
            !host_pause(state->login->host, backoff_ms(FIRST_PAUSE_MS, LONGEST_PAUSE_MS, attempt), err))
            break;
    }
    pthread_mutex_unlock(&state->lock);
    if (!ok && err->kind == ERR_TRANSIENT)
        err->kind = ERR_FATAL;
    return ok || err_wrap(err, "saved progress in %s", store->place);
}

static bool begin(const struct sql_state *state, struct err *err)
{
    return sql_execute(state->conn, state->conn->driver->begin, NULL, err);
}

static bool commit(const struct sql_state *state, struct err *err)
{
    return sql_execute(state->conn, "COMMIT", NULL, err);
}

static bool taken_over(struct err *err)
{
    return err_set(err, ERR_HELD, "another run has taken this job over");
}

/* A shard shows that it is alive by a lock that is named after its epoch. */
static const char *shard_lock(const struct sql_state *state, int64_t epoch, struct arena *arena)
{
    return arena_printf(arena, "%s, shard %" PRId64, state->name, epoch);
}

static bool is_alive(struct sql_state *state, int64_t epoch, bool *alive, struct err *err)
{
    AUTO_ARENA arena = {0};
    const char *name = shard_lock(state, epoch, &arena);
    *alive = false;
    return name ? epoch < 0 || state->conn->driver->is_locked(state->conn, name, alive, err) : err_no_memory(err);
}

/* The update waits for a killed run's last transaction, so what is loaded afterwards is final. */
static bool raise_epoch(struct sql_state *state, struct change *change, struct err *err)
{
    bool shared = state->base.shared;
    struct sql_rows rows = {.arena = &state->arena};
    if (state->table_exists &&
        !sql_runf(state->conn, &rows, err, "SELECT epoch, MAX(item) FROM %s WHERE job = %s GROUP BY epoch",
                  state->table, state->job))
        return false;
    /* The clock keeps an epoch from coming back after a reset. Nothing depends on its being right. */
    int64_t epoch = clock_wall_micros();
    for (size_t row = 0; row < rows.rows; row++) {
        bool alive = false;
        epoch = MAX_OF(epoch, sql_cell_int(&rows, row, 0) + 1);
        if (!shared && sql_cell_int(&rows, row, 1) >= 0 &&
            (!is_alive(state, sql_cell_int(&rows, row, 0), &alive, err) || alive))
            return alive ? err_set(err, ERR_HELD, "its shards are at work") : false;
    }
    state->epoch = change->stamp ? change->stamp : epoch;
    return !state->table_exists ||
           (begin(state, err) &&
            sql_runf(state->conn, NULL, err, "UPDATE %s SET epoch = %" PRId64 " WHERE job = %s%s", state->table,
                     state->epoch, state->job, shared ? " AND item < 0" : "") &&
            (!shared ||
             sql_runf(state->conn, NULL, err, "UPDATE %s SET stamp = epoch WHERE job = %s AND item = -1 AND stamp = 0",
                      state->table, state->job)) &&
            commit(state, err));
}

/* A lock is let go by closing its connection. */
static void want_lock(struct sql_state *state, const char *name)
{
    sql_disconnect(state->conn);
    state->conn = NULL;
    state->lock_name = name;
}

static bool lock(struct state_store *store, struct err *err)
{
    struct sql_state *state = (struct sql_state *)store;
    want_lock(state, state->name);
    return perform(store, raise_epoch, &(struct change){.stamp = store->shared ? state->epoch : 0}, err);
}

static bool join(struct state_store *store, struct err *err)
{
    store->shared = true;
    return lock(store, err);
}

static bool read_split(struct sql_state *state, struct change *change, int64_t *owner, struct err *err)
{
    struct sql_rows rows = {.arena = change->arena};
    if (!sql_runf(state->conn, &rows, err,
                  "SELECT s.epoch, s.state FROM %s s, %s d WHERE s.job = %s AND s.item = %" PRId64
                  " AND d.job = s.job AND d.item = -1 AND d.stamp = %" PRId64,
                  state->table, state->table, state->job, change->item, state->plan))
        return false;
    *owner = sql_cell_int(&rows, 0, 0);
    change->text = *sql_cell_text(&rows, 0, 1) ? sql_cell(&rows, 0, 1) : NULL;
    change->claim = rows.rows == 0 ? SPLIT_GONE : *owner == state->epoch ? SPLIT_CLAIMED : SPLIT_BUSY;
    return true;
}

/* No two runs' splits ever have the same epoch, so the update cannot take a later run's. */
static bool take_split(struct sql_state *state, struct change *change, struct err *err)
{
    int64_t owner;
    bool alive = true;
    if (!read_split(state, change, &owner, err) ||
        (change->claim == SPLIT_BUSY && !is_alive(state, owner, &alive, err)))
        return false;
    return alive ||
           (sql_runf(state->conn, NULL, err,
                     "UPDATE %s SET epoch = %" PRId64 " WHERE job = %s AND item = %" PRId64 " AND epoch = %" PRId64,
                     state->table, state->epoch, state->job, change->item, owner) &&
            read_split(state, change, &owner, err));
}

static bool claim(struct state_store *store, size_t split, enum split_claim *outcome, const char **record,
                  struct arena *arena, struct err *err)
{
    struct sql_state *state = (struct sql_state *)store;
    pthread_mutex_lock(&state->lock);
    const char *own =
        state->lock_name == state->name ? shard_lock(state, state->epoch, &state->arena) : state->lock_name;
    if (own && own != state->lock_name)
        want_lock(state, own);
    pthread_mutex_unlock(&state->lock);
    struct change change = {.item = (int64_t)split, .arena = arena};
    bool ok = own ? perform(store, take_split, &change, err) : err_no_memory(err);
    *outcome = change.claim;
    *record = change.text;
    return ok;
}

static bool read_rows(struct sql_state *state, struct change *change, struct err *err)
{
    (void)change;
    struct saved_state *saved = &state->base.saved;
    struct sql_rows rows = {.arena = &state->arena};
    *saved = (struct saved_state){0};
    if (!state->table_exists)
        return true;
    if (!sql_runf(state->conn, &rows, err, "SELECT item, state, stamp FROM %s WHERE job = %s ORDER BY item DESC",
                  state->table, state->job))
        return false;
    int64_t last = rows.rows > 0 ? sql_cell_int(&rows, 0, 0) : -1;
    saved->record_count = (size_t)MIN_OF(MAX_OF(last + 1, 0), MAX_SPLITS);
    const char **records = ARENA_NEW(&state->arena, const char *, saved->record_count);
    if (!records)
        return err_no_memory(err);
    saved->records = records;
    for (size_t row = 0; row < rows.rows; row++) {
        int64_t item = sql_cell_int(&rows, row, 0);
        state->plan = item == DOCUMENT_ITEM ? sql_cell_int(&rows, row, 2) : state->plan;
        if (item == DOCUMENT_ITEM)
            saved->document = sql_cell(&rows, row, 1);
        else if (item == STATE_STEPS_BEFORE)
            saved->steps_before = sql_cell_int(&rows, row, 1);
        else if (item == STATE_STEPS_AFTER)
            saved->steps_after = sql_cell_int(&rows, row, 1);
        else if (item >= 0 && (size_t)item < saved->record_count && *sql_cell_text(&rows, row, 1))
            records[item] = sql_cell(&rows, row, 1);
    }
    return true;
}

static bool load(struct state_store *store, struct err *err)
{
    struct sql_state *state = (struct sql_state *)store;
    bool ok = perform(store, read_rows, NULL, err);
    if (state->lender && !state->lock_name) {
        sql_pool_give(state->lender, state->conn);
        state->conn = NULL;
    }
    /* A file that does not exist yet holds nothing. */
    return ok || (state->login->driver->one_writer && !state->lock_name && err->kind == ERR_CONFIG && err->native != 0);
}

static bool create_table(struct sql_state *state, struct err *err)
{
    if (state->table_exists || sql_runf(state->conn, NULL, err, "CREATE TABLE IF NOT EXISTS %s %s", state->table,
                                        state->conn->driver->state_columns)) {
        state->table_exists = true;
        return true;
    }
    /* Another job may have made it in the same instant. */
    struct err ignored;
    return (!state->conn->broken && find_table(state, &ignored) && state->table_exists) ||
           err_wrap(err, "creating the table rowferry_state (job.setting.state can name another database for it)");
}

/* Opens a transaction, checks that the job is still ours, and says which of the fixed rows exist. */
static bool begin_change(struct sql_state *state, bool exists[3], struct err *err)
{
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    if (!create_table(state, err) || !begin(state, err) ||
        !sql_runf(state->conn, &rows, err, "SELECT item, epoch FROM %s WHERE job = %s AND item IN (-1, -2, -3)%s",
                  state->table, state->job, state->conn->driver->for_update))
        return false;
    for (size_t row = 0; row < rows.rows; row++) {
        if (sql_cell_int(&rows, row, 1) != state->epoch)
            return taken_over(err);
        exists[(size_t)(-1 - sql_cell_int(&rows, row, 0)) % 3] = true;
    }
    return true;
}

static void add_row(const struct sql_state *state, struct buf *sql, int64_t item, const char *text)
{
    if (sql->size == 0)
        buf_printf(sql, "INSERT INTO %s (job, item, epoch, stamp, state) VALUES ", state->table);
    else
        buf_add_text(sql, ", ");
    /* Among shards a new split belongs to none, which a negative epoch says. */
    bool shared = state->base.shared;
    buf_printf(sql, "(%s, %" PRId64 ", %" PRId64 ", %" PRId64 ", ", state->job, item,
               shared && item >= 0 ? -state->epoch : state->epoch, shared && item == DOCUMENT_ITEM ? state->epoch : 0);
    sql_add_text(sql, state->login->driver, text);
    buf_add_char(sql, ')');
}

static bool write_run(struct sql_state *state, struct change *change, struct err *err)
{
    bool exists[3] = {0};
    if (!begin_change(state, exists, err) ||
        !sql_runf(state->conn, NULL, err, "DELETE FROM %s WHERE job = %s AND item >= -1", state->table, state->job))
        return false;
    AUTO_BUF sql = {0};
    state->plan = state->epoch;
    add_row(state, &sql, DOCUMENT_ITEM, change->text);
    for (int64_t item = STATE_STEPS_BEFORE; item >= STATE_STEPS_AFTER; item--)
        if (!exists[-1 - item])
            add_row(state, &sql, item, "0");
    for (size_t split = 0; split < change->splits; split++)
        add_row(state, &sql, (int64_t)split, "");
    return sql_run(state->conn, &sql, NULL, err) && commit(state, err);
}

static bool begin_run(struct state_store *store, const char *document, size_t splits, struct err *err)
{
    return perform(store, write_run, &(struct change){.text = document, .splits = splits}, err);
}

static bool write_end(struct sql_state *state, struct change *change, struct err *err)
{
    bool exists[3] = {0};
    if (!change->text && !state->table_exists)
        return true;
    AUTO_BUF sql = {0};
    if (change->text)
        add_row(state, &sql, DOCUMENT_ITEM, change->text);
    return begin_change(state, exists, err) &&
           sql_runf(state->conn, NULL, err, "DELETE FROM %s WHERE job = %s", state->table, state->job) &&
           (!change->text || sql_run(state->conn, &sql, NULL, err)) && commit(state, err);
}

static bool end_run(struct state_store *store, const char *document, struct err *err)
{
    return perform(store, write_end, &(struct change){.text = document}, err);
}

bool sql_state_record_in(struct state_store *store, struct sql_conn *conn, int64_t item, const char *text,
                         int64_t *stamp, struct err *err)
{
    const struct sql_state *state = (const struct sql_state *)store;
    AUTO_ARENA arena = {0};
    AUTO_BUF sql = {0};
    struct sql_rows result = {.arena = &arena};
    /* The stamp also makes MySQL count the row as changed. */
    *stamp = clock_nanos();
    buf_printf(&sql, "UPDATE %s SET stamp = %" PRId64 ", state = ", state->table, *stamp);
    sql_add_text(&sql, conn->driver, text);
    buf_printf(&sql, " WHERE job = %s AND item = %" PRId64 " AND epoch = %" PRId64, state->job, item, state->epoch);
    return sql_run(conn, &sql, &result, err) && (result.affected == 1 || taken_over(err));
}

static bool write_record(struct sql_state *state, struct change *change, struct err *err)
{
    return begin(state, err) &&
           sql_state_record_in(&state->base, state->conn, change->item, change->text, &change->stamp, err) &&
           commit(state, err);
}

static bool record(struct state_store *store, int64_t item, const char *text, struct err *err)
{
    return perform(store, write_record, &(struct change){.text = text, .item = item}, err);
}

static bool read_stamp(struct sql_state *state, struct change *change, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    if (!begin(state, err) ||
        !sql_runf(state->conn, &rows, err, "SELECT stamp, epoch FROM %s WHERE job = %s AND item = %" PRId64 "%s",
                  state->table, state->job, change->item, state->conn->driver->for_update))
        return false;
    change->committed = sql_cell_int(&rows, 0, 0) == change->stamp;
    return (sql_cell_int(&rows, 0, 1) == state->epoch || taken_over(err)) && commit(state, err);
}

bool sql_state_was_committed(struct state_store *store, int64_t item, int64_t stamp, bool *committed, struct err *err)
{
    struct change change = {.item = item, .stamp = stamp};
    bool ok = perform(store, read_stamp, &change, err);
    *committed = change.committed;
    return ok;
}

static void close_store(struct state_store *store)
{
    struct sql_state *state = (struct sql_state *)store;
    sql_disconnect(state->conn);
    if (state->own_pool.driver)
        sql_pool_destroy(&state->own_pool);
    pthread_mutex_destroy(&state->lock);
    arena_free(&state->arena);
    free(state);
}

static const struct state_calls calls = {lock, load, begin_run, record, end_run, close_store, join, claim};

bool sql_state_is_on(const struct state_store *store, const struct sql_login *login)
{
    return store && store->calls == &calls && ((const struct sql_state *)store)->login == login;
}

static struct sql_state *state_new(struct err *err)
{
    struct sql_state *state = calloc(1, sizeof *state);
    if (!state) {
        err_no_memory(err);
        return NULL;
    }
    state->base.calls = &calls;
    pthread_mutex_init(&state->lock, NULL);
    return state;
}

static struct state_store *finish_opening(struct sql_state *state, struct sql_login *login, const char *name,
                                          struct err *err)
{
    if (login && strlen(name) > SQL_LONGEST_JOB_NAME) {
        err_record(err, ERR_CONFIG, "job.name: it may have at most %d bytes", SQL_LONGEST_JOB_NAME);
    } else if (login && !login->driver->lock) {
        err_record(err, ERR_CONFIG,
                   "progress cannot be saved through %s; name a MySQL, PostgreSQL or SQLite database for it in "
                   "job.setting.state",
                   login->driver->name);
    } else if (login) {
        AUTO_BUF literal = {0};
        sql_add_text(&literal, login->driver, name);
        state->login = login;
        state->base.place = login->url.shown;
        state->job = buf_keep(&literal, &state->arena, err);
        state->name = arena_printf(&state->arena, "job %s", name);
        if (state->job && (state->name || err_no_memory(err)))
            return &state->base;
    }
    close_store(&state->base);
    return NULL;
}

struct state_store *sql_state_open(struct sql_pool *pool, struct sql_login *login, const char *name, struct err *err)
{
    struct sql_state *state = state_new(err);
    if (!state)
        return NULL;
    state->lender = pool;
    return finish_opening(state, login, name, err);
}

struct state_store *sql_state_open_url(const struct job_database *database, const struct host *host, const char *name,
                                       struct err *err)
{
    const struct sql_driver *driver = sql_driver_for(database->url, err);
    struct sql_state *state = driver ? state_new(err) : NULL;
    if (!state)
        return NULL;
    state->own_access = (struct sql_access_config){.username = database->username, .password = database->password};
    sql_pool_init(&state->own_pool, driver, &state->own_access, host, SQL_SCRIPT);
    return finish_opening(state, sql_pool_login(&state->own_pool, database->url, err), name, err);
}
