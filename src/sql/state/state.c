#include "sql/state/state.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/assert.h"
#include "base/backoff.h"
#include "base/clock.h"
#include "base/log.h"
#include "sql/text.h"

enum { DOCUMENT_ITEM = -1, MAX_ATTEMPTS = 10, FIRST_PAUSE_MS = 25, LONGEST_PAUSE_MS = 6400, MAX_SPLITS = 10000000 };

struct sql_state {
    struct state_store base;
    struct sql_login *login;
    struct sql_pool *writer_pool; /* Lends a connection for a `load` without the job's lock. May be NULL. */
    struct sql_access_config own_access;
    struct sql_pool own_pool; /* Used only by a store that was opened by URL. */
    struct arena arena;
    const char *job;  /* The job's name, as a SQL literal. */
    const char *name; /* Of the job's lock. */

    pthread_mutex_t lock; /* Guards the connection, and is held while a piece of work runs. */
    struct sql_conn *conn;
    const char *lock_name; /* The job's, or this shard's own; NULL for none. */
    bool table_exists;
    const char *table; /* Qualified, since a job's own statements may change the default schema. */
    int64_t epoch;
    int64_t plan; /* Names a run that shards share: the stamp of its document. */
};

/* The arguments and the results of one piece of work. */
struct request {
    const char *text;
    int64_t item, stamp;
    size_t splits;
    bool committed;
    enum split_claim claim;
    struct arena *arena;
};
typedef bool work_fn(struct sql_state *state, struct request *request, struct err *err);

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
    ASSERT_HOLDS(&state->lock);
    if (state->conn)
        return true;
    if (state->writer_pool && !state->lock_name)
        state->conn = sql_pool_take(state->writer_pool, state->login, err);
    else
        state->conn = sql_connect(state->login, state->lock_name ? SQL_SCRIPT : SQL_READ, err);
    if (!state->conn)
        return false;
    if (state->lock_name && driver->configure && !driver->configure(state->conn, err))
        return false;
    if (state->lock_name && !driver->lock(state->conn, state->lock_name, STATE_LOCK_WAIT_MS, err))
        return false;
    return find_table(state, err);
}

/* Runs a piece of work, and repeats it after a transient failure, so each must be safe to do twice. A new connection
 * takes the job's lock again, but keeps the epoch. */
static bool perform(struct state_store *store, work_fn *work, struct request *request, struct err *err)
{
    struct sql_state *state = (struct sql_state *)store;
    pthread_mutex_lock(&state->lock);
    bool ok = false;
    int max_attempts = state->table ? MAX_ATTEMPTS : MAX_ATTEMPTS / 2;
    for (int attempt = 0; !ok; attempt++) {
        bool connected = connect_once(state, err);
        ok = connected && work(state, request, err);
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
    ASSERT_HOLDS(&state->lock);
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

/* This update waits for a killed run's last transaction, so what is loaded afterwards is final. */
static bool write_epoch(struct sql_state *state, struct err *err)
{
    bool shared = state->base.shared;
    if (!begin(state, err))
        return false;
    if (!sql_runf(state->conn, NULL, err, "UPDATE %s SET epoch = %" PRId64 " WHERE job = %s%s", state->table,
                  state->epoch, state->job, shared ? " AND item < 0" : ""))
        return false;
    if (shared &&
        !sql_runf(state->conn, NULL, err, "UPDATE %s SET stamp = epoch WHERE job = %s AND item = -1 AND stamp = 0",
                  state->table, state->job))
        return false;
    return commit(state, err);
}

static bool raise_epoch(struct sql_state *state, struct request *request, struct err *err)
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
        if (shared || sql_cell_int(&rows, row, 1) < 0)
            continue;
        if (!is_alive(state, sql_cell_int(&rows, row, 0), &alive, err))
            return false;
        if (alive)
            return err_set(err, ERR_HELD, "its shards are at work");
    }
    state->epoch = request->stamp ? request->stamp : epoch;
    return !state->table_exists || write_epoch(state, err);
}

/* Releases the server's lock by closing its connection. The next connection takes the lock called `name`. */
static void switch_lock(struct sql_state *state, const char *name)
{
    sql_disconnect(state->conn);
    state->conn = NULL;
    state->lock_name = name;
}

static bool lock(struct state_store *store, struct err *err)
{
    struct sql_state *state = (struct sql_state *)store;
    switch_lock(state, state->name);
    return perform(store, raise_epoch, &(struct request){.stamp = store->shared ? state->epoch : 0}, err);
}

static bool join(struct state_store *store, struct err *err)
{
    store->shared = true;
    return lock(store, err);
}

static bool read_split(struct sql_state *state, struct request *request, int64_t *owner, struct err *err)
{
    struct sql_rows rows = {.arena = request->arena};
    if (!sql_runf(state->conn, &rows, err,
                  "SELECT s.epoch, s.state FROM %s s, %s d WHERE s.job = %s AND s.item = %" PRId64
                  " AND d.job = s.job AND d.item = -1 AND d.stamp = %" PRId64,
                  state->table, state->table, state->job, request->item, state->plan))
        return false;
    *owner = sql_cell_int(&rows, 0, 0);
    request->text = *sql_cell_text(&rows, 0, 1) ? sql_cell(&rows, 0, 1) : NULL;
    request->claim = rows.rows == 0 ? SPLIT_GONE : *owner == state->epoch ? SPLIT_CLAIMED : SPLIT_BUSY;
    return true;
}

/* Takes over a split whose shard has died. No two runs' splits ever have the same epoch, so the update cannot take a
 * later run's. */
static bool take_split(struct sql_state *state, struct request *request, struct err *err)
{
    int64_t owner;
    bool alive = true;
    if (!read_split(state, request, &owner, err))
        return false;
    if (request->claim == SPLIT_BUSY && !is_alive(state, owner, &alive, err))
        return false;
    if (alive)
        return true;
    if (!sql_runf(state->conn, NULL, err,
                  "UPDATE %s SET epoch = %" PRId64 " WHERE job = %s AND item = %" PRId64 " AND epoch = %" PRId64,
                  state->table, state->epoch, state->job, request->item, owner))
        return false;
    return read_split(state, request, &owner, err);
}

static bool claim(struct state_store *store, size_t split, enum split_claim *outcome, const char **record,
                  struct arena *arena, struct err *err)
{
    struct sql_state *state = (struct sql_state *)store;
    pthread_mutex_lock(&state->lock);
    const char *own =
        state->lock_name == state->name ? shard_lock(state, state->epoch, &state->arena) : state->lock_name;
    if (own && own != state->lock_name)
        switch_lock(state, own);
    pthread_mutex_unlock(&state->lock);
    struct request request = {.item = (int64_t)split, .arena = arena};
    bool ok = own ? perform(store, take_split, &request, err) : err_no_memory(err);
    *outcome = request.claim;
    *record = request.text;
    return ok;
}

static bool read_rows(struct sql_state *state, struct request *request, struct err *err)
{
    (void)request;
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
    if (state->writer_pool && !state->lock_name) {
        sql_pool_give(state->writer_pool, state->conn);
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
static bool begin_fenced(struct sql_state *state, bool exists[3], struct err *err)
{
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    if (!create_table(state, err) || !begin(state, err))
        return false;
    if (!sql_runf(state->conn, &rows, err, "SELECT item, epoch FROM %s WHERE job = %s AND item IN (-1, -2, -3)%s",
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

static bool write_run(struct sql_state *state, struct request *request, struct err *err)
{
    bool exists[3] = {0};
    if (!begin_fenced(state, exists, err) ||
        !sql_runf(state->conn, NULL, err, "DELETE FROM %s WHERE job = %s AND item >= -1", state->table, state->job))
        return false;
    AUTO_BUF sql = {0};
    state->plan = state->epoch;
    add_row(state, &sql, DOCUMENT_ITEM, request->text);
    for (int64_t item = STATE_STEPS_BEFORE; item >= STATE_STEPS_AFTER; item--)
        if (!exists[-1 - item])
            add_row(state, &sql, item, "0");
    for (size_t split = 0; split < request->splits; split++)
        add_row(state, &sql, (int64_t)split, "");
    if (!sql_run(state->conn, &sql, NULL, err))
        return false;
    return commit(state, err);
}

static bool begin_run(struct state_store *store, const char *document, size_t splits, struct err *err)
{
    return perform(store, write_run, &(struct request){.text = document, .splits = splits}, err);
}

static bool write_end(struct sql_state *state, struct request *request, struct err *err)
{
    bool exists[3] = {0};
    if (!request->text && !state->table_exists)
        return true;
    AUTO_BUF sql = {0};
    if (request->text)
        add_row(state, &sql, DOCUMENT_ITEM, request->text);
    if (!begin_fenced(state, exists, err))
        return false;
    if (!sql_runf(state->conn, NULL, err, "DELETE FROM %s WHERE job = %s", state->table, state->job))
        return false;
    if (request->text && !sql_run(state->conn, &sql, NULL, err))
        return false;
    return commit(state, err);
}

static bool end_run(struct state_store *store, const char *document, struct err *err)
{
    return perform(store, write_end, &(struct request){.text = document}, err);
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
    if (!sql_run(conn, &sql, &result, err))
        return false;
    return result.affected == 1 || taken_over(err);
}

static bool write_record(struct sql_state *state, struct request *request, struct err *err)
{
    if (!begin(state, err))
        return false;
    if (!sql_state_record_in(&state->base, state->conn, request->item, request->text, &request->stamp, err))
        return false;
    return commit(state, err);
}

static bool record(struct state_store *store, int64_t item, const char *text, struct err *err)
{
    return perform(store, write_record, &(struct request){.text = text, .item = item}, err);
}

static bool read_stamp(struct sql_state *state, struct request *request, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    if (!begin(state, err) ||
        !sql_runf(state->conn, &rows, err, "SELECT stamp, epoch FROM %s WHERE job = %s AND item = %" PRId64 "%s",
                  state->table, state->job, request->item, state->conn->driver->for_update))
        return false;
    request->committed = sql_cell_int(&rows, 0, 0) == request->stamp;
    if (sql_cell_int(&rows, 0, 1) != state->epoch)
        return taken_over(err);
    return commit(state, err);
}

bool sql_state_was_committed(struct state_store *store, int64_t item, int64_t stamp, bool *committed, struct err *err)
{
    struct request request = {.item = item, .stamp = stamp};
    bool ok = perform(store, read_stamp, &request, err);
    *committed = request.committed;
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
    state->writer_pool = pool;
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
