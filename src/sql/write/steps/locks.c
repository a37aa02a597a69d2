#include "sql/write/steps/locks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/assert.h"
#include "base/log.h"
#include "codec/hash.h"
#include "sql/read/source_identity.h"
#include "sql/text.h"
#include "sql/write/target/pre_sql.h"
#include "storage/store.h"

/* A server's table of locks is small. Of more tables than this, those whose names have the lowest hashes are locked,
 * so that two runs with many tables in common still meet. */
enum { MAX_LOCKS = 64 };

struct run_locks {
    struct write_plan *plan;
    pthread_t owner;
    uint64_t job;       /* A hash of what the job reads and of its preSql; 0 if the source is a pipe. */
    uint64_t all_names; /* A hash of the names of all the locks that the job wants. */
    bool *locked;       /* By table. */

    bool taken;
    uint64_t names[MAX_LOCKS];
    size_t name_count;
    struct sql_conn *holders; /* At most one for each database. */
    struct store *folder;     /* Of the lock files. */
    struct claim **files;     /* In place of the locks that a server cannot hold. */
    size_t file_count;
};

enum lock_scope { LOCK_NOTHING, LOCK_SAME_JOB, LOCK_TABLE };

struct wanted_lock {
    struct target_table *table;
    uint64_t name;
};

/* The locks of an earlier entry of this process's job, which stay until its writer is closed. Later entries release
 * theirs as they finish, so a job of many entries holds few connections. */
static const struct run_locks *keeper;

struct run_locks *locks_new(struct write_plan *plan)
{
    struct run_locks *locks = ARENA_NEW(&plan->pool.arena, struct run_locks, 1);
    if (locks)
        *locks = (struct run_locks){.plan = plan, .owner = pthread_self()};
    return locks;
}

static bool is_kept(uint64_t name)
{
    for (size_t i = 0; keeper && i < keeper->name_count; i++)
        if (keeper->names[i] == name)
            return true;
    return false;
}

static enum lock_scope scope_of(const struct run_locks *locks, const struct target_table *table)
{
    const struct host *host = locks->plan->pool.host;
    if (locks->plan->config->swap || pre_sql_empties(locks->plan, table, NULL) ||
        (locks->plan->config->require_empty && locks->plan->mode == SQL_INSERT))
        return LOCK_TABLE;
    /* An increment needs none: the lock of its saved progress keeps a second run out. */
    bool repeats_rows = host->exact || !sql_script_keeps_rows(locks->plan->config->pre_sql);
    return repeats_rows && !host->incremental && !host->changes && locks->job ? LOCK_SAME_JOB : LOCK_NOTHING;
}

/* A run that has just ended may hold its locks a moment longer. A copy that appends must not outwait a live one. */
static int choose_wait(const struct run_locks *locks)
{
    enum { BRIEF_WAIT_MS = 50 };
    const struct sql_writer_config *config = locks->plan->config;
    bool appends =
        locks->plan->pool.host->exact && locks->plan->mode == SQL_INSERT && !config->swap && !config->require_empty;
    return appends ? BRIEF_WAIT_MS : STATE_LOCK_WAIT_MS;
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return hash_more(hash, (struct bytes){text ? text : "", text ? strlen(text) + 1 : 1});
}

/* Gives 0 if the source is a pipe, which no two runs can share. */
static uint64_t identify_job(const struct run_locks *locks, const struct source *source)
{
    uint64_t hash = source_identify(locks->plan->pool.host, source);
    if (hash == 0)
        return 0;
    for (size_t i = 0; i < locks->plan->config->pre_sql.count; i++)
        hash = hash_text(hash, locks->plan->config->pre_sql.items[i]);
    return hash | 1;
}

/* A table's lock has one name, whether or not the job writes quotes, or the schema that the URL implies. */
static uint64_t name_lock(const struct run_locks *locks, const struct target_table *table, enum lock_scope scope)
{
    const char *dot = sql_schema_dot(table->name);
    AUTO_BUF name = {0};
    if (dot)
        sql_unquote(&name, bytes_between(table->name, dot));
    if (bytes_is(buf_bytes(&name), table->login->url.database) || url_word_index("public main", buf_text(&name)) >= 0)
        buf_clear(&name);
    buf_add_char(&name, '.');
    sql_add_bare_name(&name, table->name);
    return hash_bytes(buf_bytes(&name)) ^ (scope == LOCK_SAME_JOB ? locks->job : 0);
}

static int by_name(const void *left, const void *right)
{
    const struct wanted_lock *a = left, *b = right;
    return a->name < b->name ? -1 : a->name > b->name;
}

bool locks_hold_any(const struct run_locks *locks)
{
    return locks->name_count > 0;
}

bool locks_cover(const struct run_locks *locks, const struct target_table *table)
{
    return locks->locked && locks->locked[target_index(locks->plan, table)];
}

uint64_t locks_hash_of_names(const struct run_locks *locks)
{
    return locks->all_names;
}

struct sql_conn *locks_holders(const struct run_locks *locks)
{
    return locks->holders;
}

struct sql_conn *locks_holder(const struct run_locks *locks, const struct sql_login *login)
{
    struct sql_conn *conn = locks->holders;
    while (conn && conn->login != login)
        conn = conn->next;
    return conn;
}

struct sql_conn *locks_lend_holder(const struct run_locks *locks, const struct sql_login *login,
                                   enum sql_purpose purpose)
{
    struct sql_conn *conn = locks_holder(locks, login);
    struct err ignored;
    return conn && conn->purpose == purpose && !conn->broken && sql_execute(conn, "SELECT 1", NULL, &ignored) ? conn
                                                                                                              : NULL;
}

/* Where the server cannot hold a lock, a file keeps at least the runs on this machine apart. */
static bool lock_on_this_machine(struct run_locks *locks, const struct wanted_lock *lock, struct err *err)
{
    const struct sql_login *login = lock->table->login;
    uint64_t identity = hash_text(hash_text(lock->name, login->url.shown), login->user);
    const char *path = path_machine_lock(&locks->plan->pool.arena, identity);
    locks->files = (struct claim **)arena_grow(&locks->plan->pool.arena, (void *)locks->files, locks->file_count,
                                               sizeof(struct claim *));
    if (!path || !locks->files)
        return err_no_memory(err);
    if (!locks->folder && !(locks->folder = local_store_open(locks->plan->pool.host, err)))
        return false;
    struct claim *claim = store_claim_patiently(locks->folder, path, choose_wait(locks), err);
    if (claim)
        locks->files[locks->file_count++] = claim;
    else if (err->kind != ERR_HELD)
        log_warn("nothing keeps a second run from writing %s at the same time: %s", lock->table->name, err->text);
    return claim || err->kind != ERR_HELD;
}

/* A login may be limited to one connection, which the rows need. If a second can be opened, the pool keeps it for
 * them. */
static bool allows_another(struct run_locks *locks, struct sql_login *login)
{
    struct err refusal;
    struct sql_conn *conn = sql_pool_take(&locks->plan->pool, login, &refusal);
    sql_pool_give(&locks->plan->pool, conn);
    return conn != NULL;
}

/* The connection that holds the locks also does a swap, or runs preSql, so a small job opens none for them alone.
 * `*holder` stays NULL where the server cannot hold them. */
static bool open_holder(struct run_locks *locks, struct sql_login *login, struct sql_conn **holder, struct err *err)
{
    const struct sql_writer_config *config = locks->plan->config;
    *holder = locks_holder(locks, login);
    if (*holder || !login->driver->lock || (config->access.max_connections == 1 && !config->swap))
        return true;
    struct sql_conn *conn =
        sql_pool_open(&locks->plan->pool, login, config->swap || config->create ? SQL_WRITE : SQL_SCRIPT, err);
    bool pooled = false;
    if (!conn || (login->driver->is_pooled && !config->swap && !login->driver->is_pooled(conn, &pooled, err))) {
        sql_disconnect(conn);
        return false;
    }
    if (pooled) {
        sql_disconnect(conn);
        return true;
    }
    if (config->create && !config->swap && !allows_another(locks, login)) {
        sql_pool_give(&locks->plan->pool, conn);
        return true;
    }
    conn->next = locks->holders;
    *holder = locks->holders = conn;
    return true;
}

static bool take_lock(struct run_locks *locks, const struct wanted_lock *lock, bool *server_can, struct err *err)
{
    struct sql_conn *holder = NULL;
    if (is_kept(lock->name))
        return true;
    locks->names[locks->name_count++] = lock->name;
    if (*server_can && !open_holder(locks, lock->table->login, &holder, err))
        return false;
    AUTO_BUF name = {0};
    buf_printf(&name, "table %016" PRIx64, lock->name);
    if (holder && holder->driver->lock(holder, buf_text(&name), choose_wait(locks), err))
        return true;
    if (holder && (locks->plan->config->swap || holder->broken || err->kind == ERR_HELD || err->kind == ERR_CANCELLED))
        return false;
    *server_can = false;
    return lock_on_this_machine(locks, lock, err);
}

/* Only tables of the first database are locked, since two runs meet there however many databases follow. A swap
 * needs a connection to each database anyway, and locks them all. */
static size_t list_wanted(struct run_locks *locks, struct wanted_lock *wanted)
{
    size_t count = 0;
    locks->all_names = 0;
    for (size_t i = 0; i < locks->plan->table_count; i++) {
        struct target_table *table = &locks->plan->tables[i];
        bool is_wanted = locks->plan->config->swap || table->login == locks->plan->tables[0].login;
        enum lock_scope scope = is_wanted ? scope_of(locks, table) : LOCK_NOTHING;
        if (scope == LOCK_NOTHING)
            continue;
        wanted[count] = (struct wanted_lock){table, name_lock(locks, table, scope)};
        locks->all_names += wanted[count++].name;
    }
    qsort(wanted, count, sizeof *wanted, by_name);
    return count;
}

bool locks_take(struct run_locks *locks, struct err *err)
{
    struct write_plan *plan = locks->plan;
    ASSERT_THREAD(locks->owner);
    if (locks->taken)
        return true;
    AUTO_ARENA scratch = {0};
    struct wanted_lock *wanted = ARENA_NEW(&scratch, struct wanted_lock, plan->table_count);
    locks->locked = ARENA_NEW(&plan->pool.arena, bool, plan->table_count);
    if (!wanted || !locks->locked)
        return err_no_memory(err);
    size_t count = list_wanted(locks, wanted);
    bool server_can = true, locked = false;
    locks->name_count = 0;
    for (size_t i = 0, taken = 0; i < count; i++) {
        const struct target_table *table = wanted[i].table;
        bool repeated = i > 0 && wanted[i].name == wanted[i - 1].name && table->login == wanted[i - 1].table->login;
        if (!repeated)
            locked = taken++ < MAX_LOCKS;
        locks->locked[target_index(plan, table)] = locked;
        if (locked && !repeated && !take_lock(locks, &wanted[i], &server_can, err))
            return err->kind == ERR_HELD
                       ? err_wrap(err, "another run is loading %s in %s", table->name, table->login->url.shown)
                       : false;
        struct sql_conn *holder;
        if (plan->config->swap && !open_holder(locks, table->login, &holder, err))
            return false;
    }
    locks->taken = true;
    return true;
}

bool locks_take_new_file(struct run_locks *locks, struct err *err)
{
    struct write_plan *plan = locks->plan;
    if (locks->taken || plan->pool.host->changes || plan->pool.host->sharded)
        return true;
    struct sql_conn *maker = sql_pool_open(&plan->pool, plan->tables[0].login, SQL_SCRIPT, err);
    if (!maker)
        return false;
    sql_disconnect(maker);
    return locks_take(locks, err);
}

bool locks_take_early(struct run_locks *locks, const struct source *source, struct err *err)
{
    const struct host *host = locks->plan->pool.host;
    if (host->dry_run || host->verifying || host->sharded || locks->plan->prepared)
        return true;
    locks->job = identify_job(locks, source);
    /* A SQLite file that is missing is not created here, since the job may yet refuse to write it.
     * locks_take_new_file locks it later. */
    if (locks->plan->pool.driver->one_writer) {
        struct sql_conn *conn = sql_pool_take(&locks->plan->pool, locks->plan->tables[0].login, err);
        sql_pool_give(&locks->plan->pool, conn);
        if (!conn)
            return true;
    }
    return locks_take(locks, err);
}

void locks_finish(struct run_locks *locks)
{
    if (!keeper && locks->name_count > 0)
        keeper = locks;
    else
        locks_release(locks);
}

void locks_release(struct run_locks *locks)
{
    ASSERT_THREAD(locks->owner);
    if (keeper == locks)
        keeper = NULL;
    for (struct sql_conn *conn; (conn = locks->holders);) {
        locks->holders = conn->next;
        sql_disconnect(conn);
    }
    for (size_t i = 0; i < locks->file_count; i++)
        locks->folder->calls->release(locks->folder, locks->files[i]);
    store_close(locks->folder);
    *locks = (struct run_locks){
        .plan = locks->plan, .owner = locks->owner, .job = locks->job, .all_names = locks->all_names};
}
