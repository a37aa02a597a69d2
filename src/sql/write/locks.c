/* Keeps a second run from doubling the rows of the first. A run that empties a table, or needs it empty, locks the
 * table. One that deletes some rows, or is a copy that adds some, locks it only against the very same job. */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "codec/hash.h"
#include "sql/read/source_identity.h"
#include "sql/text.h"
#include "sql/write/job.h"
#include "storage/store.h"

enum lock_scope { LOCK_NOTHING, LOCK_SAME_JOB, LOCK_TABLE };

struct wanted_lock {
    struct target_table *table;
    uint64_t name;
};

/* The writer of an earlier entry of this process's job, which keeps its locks until it is closed. The later entries
 * let theirs go as they finish, so a job of many holds few connections. Planning thread only. */
static const struct sql_writer *keeper;

static bool is_kept(uint64_t name)
{
    for (size_t i = 0; keeper && i < keeper->locks.name_count; i++)
        if (keeper->locks.names[i] == name)
            return true;
    return false;
}

static enum lock_scope scope_of(const struct sql_writer *writer, const struct target_table *table)
{
    const struct host *host = writer->pool.host;
    if (writer->config->swap || sql_writer_empties(writer, table, NULL) ||
        (writer->config->require_empty && writer->mode == SQL_INSERT))
        return LOCK_TABLE;
    /* An increment has the lock of its saved progress. */
    bool repeats_rows = host->exact || !sql_script_keeps_rows(writer->config->pre_sql);
    return repeats_rows && !host->incremental && !host->changes && writer->locks.job ? LOCK_SAME_JOB : LOCK_NOTHING;
}

/* A run that has just ended may hold its locks a moment longer. A copy that appends must not outwait a live one. */
static int choose_wait(const struct sql_writer *writer)
{
    enum { BRIEF_WAIT_MS = 50 };
    const struct sql_writer_config *config = writer->config;
    bool appends = writer->pool.host->exact && writer->mode == SQL_INSERT && !config->swap && !config->require_empty;
    return appends ? BRIEF_WAIT_MS : STATE_LOCK_WAIT_MS;
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return hash_more(hash, (struct bytes){text ? text : "", text ? strlen(text) + 1 : 1});
}

/* 0 for a pipe. */
static uint64_t identify_job(const struct sql_writer *writer, const struct source *source)
{
    uint64_t hash = source_identify(writer->pool.host, source);
    if (hash == 0)
        return 0;
    for (size_t i = 0; i < writer->config->pre_sql.count; i++)
        hash = hash_text(hash, writer->config->pre_sql.items[i]);
    return hash | 1;
}

/* A table has one name here, with or without quotes and the schema that its URL implies. */
static uint64_t name_lock(const struct sql_writer *writer, const struct target_table *table, enum lock_scope scope)
{
    const char *dot = sql_schema_dot(table->name);
    AUTO_BUF name = {0};
    if (dot)
        sql_unquote(&name, bytes_between(table->name, dot));
    if (bytes_is(buf_bytes(&name), table->login->url.database) || url_word_index("public main", buf_text(&name)) >= 0)
        buf_clear(&name);
    buf_add_char(&name, '.');
    sql_add_bare_name(&name, table->name);
    return hash_bytes(buf_bytes(&name)) ^ (scope == LOCK_SAME_JOB ? writer->locks.job : 0);
}

static int by_name(const void *left, const void *right)
{
    const struct wanted_lock *a = left, *b = right;
    return a->name < b->name ? -1 : a->name > b->name;
}

struct sql_conn *locks_holder(const struct sql_writer *writer, const struct sql_login *login)
{
    struct sql_conn *conn = writer->locks.holders;
    while (conn && conn->login != login)
        conn = conn->next;
    return conn;
}

struct sql_conn *locks_lend_holder(const struct sql_writer *writer, const struct sql_login *login,
                                   enum sql_purpose purpose)
{
    struct sql_conn *conn = locks_holder(writer, login);
    struct err ignored;
    return conn && conn->purpose == purpose && !conn->broken && sql_execute(conn, "SELECT 1", NULL, &ignored) ? conn
                                                                                                              : NULL;
}

/* Where the server cannot hold a lock, a file keeps at least the runs on this machine apart. */
static bool lock_here(struct sql_writer *writer, const struct wanted_lock *lock, struct err *err)
{
    struct run_locks *locks = &writer->locks;
    const struct sql_login *login = lock->table->login;
    uint64_t place = hash_text(hash_text(lock->name, login->url.shown), login->user);
    const char *path = path_machine_lock(&writer->pool.arena, place);
    locks->files = (struct claim **)arena_grow(&writer->pool.arena, (void *)locks->files, locks->file_count,
                                               sizeof(struct claim *));
    if (!path || !locks->files)
        return err_no_memory(err);
    if (!locks->folder && !(locks->folder = local_store_open(writer->pool.host, err)))
        return false;
    struct claim *claim = store_claim_patiently(locks->folder, path, choose_wait(writer), err);
    if (claim)
        locks->files[locks->file_count++] = claim;
    else if (err->kind != ERR_HELD)
        log_warn("nothing keeps a second run from writing %s at the same time: %s", lock->table->name, err->text);
    return claim || err->kind != ERR_HELD;
}

/* A login may be limited to one connection, which the rows need. The pool keeps the further one for them. */
static bool allows_another(struct sql_writer *writer, struct sql_login *login)
{
    struct err refusal;
    struct sql_conn *conn = sql_pool_take(&writer->pool, login, &refusal);
    sql_pool_give(&writer->pool, conn);
    return conn != NULL;
}

/* The connection that holds the locks also does a swap, or runs preSql, so a small job opens none for them alone.
 * `*holder` stays NULL where the server cannot hold them. */
static bool open_holder(struct sql_writer *writer, struct sql_login *login, struct sql_conn **holder, struct err *err)
{
    const struct sql_writer_config *config = writer->config;
    *holder = locks_holder(writer, login);
    if (*holder || !login->driver->lock || (config->access.max_connections == 1 && !config->swap))
        return true;
    struct sql_conn *conn = config->swap || config->create ? sql_pool_open(&writer->pool, login, SQL_WRITE, err)
                                                           : sql_pool_open(&writer->pool, login, SQL_SCRIPT, err);
    bool pooled = false;
    if (!conn || (login->driver->is_pooled && !config->swap && !login->driver->is_pooled(conn, &pooled, err))) {
        sql_disconnect(conn);
        return false;
    }
    if (pooled) {
        sql_disconnect(conn);
        return true;
    }
    if (config->create && !config->swap && !allows_another(writer, login)) {
        sql_pool_give(&writer->pool, conn);
        return true;
    }
    conn->next = writer->locks.holders;
    *holder = writer->locks.holders = conn;
    return true;
}

static bool take_lock(struct sql_writer *writer, const struct wanted_lock *lock, bool *server_can, struct err *err)
{
    struct sql_conn *holder = NULL;
    if (is_kept(lock->name))
        return true;
    writer->locks.names[writer->locks.name_count++] = lock->name;
    if (*server_can && !open_holder(writer, lock->table->login, &holder, err))
        return false;
    AUTO_BUF name = {0};
    buf_printf(&name, "table %016" PRIx64, lock->name);
    if (holder && holder->driver->lock(holder, buf_text(&name), choose_wait(writer), err))
        return true;
    if (holder && (writer->config->swap || holder->broken || err->kind == ERR_HELD || err->kind == ERR_CANCELLED))
        return false;
    *server_can = false;
    return lock_here(writer, lock, err);
}

/* A swap needs a connection to each database anyway. Other runs meet at the first, however many shards follow. */
static size_t list_wanted(struct sql_writer *writer, struct wanted_lock *wanted)
{
    size_t count = 0;
    writer->locks.all_names = 0;
    for (size_t i = 0; i < writer->table_count; i++) {
        struct target_table *table = &writer->tables[i];
        bool reached = writer->config->swap || table->login == writer->tables[0].login;
        enum lock_scope scope = reached ? scope_of(writer, table) : LOCK_NOTHING;
        if (scope == LOCK_NOTHING)
            continue;
        wanted[count] = (struct wanted_lock){table, name_lock(writer, table, scope)};
        writer->locks.all_names += wanted[count++].name;
    }
    qsort(wanted, count, sizeof *wanted, by_name);
    return count;
}

bool locks_take(struct sql_writer *writer, struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct wanted_lock *wanted = ARENA_NEW(&scratch, struct wanted_lock, writer->table_count);
    if (!wanted)
        return err_no_memory(err);
    if (writer->locks.taken)
        return true;
    size_t count = list_wanted(writer, wanted);
    bool server_can = true;
    writer->locks.name_count = 0;
    for (size_t i = 0, taken = 0; i < count; i++) {
        struct target_table *table = wanted[i].table;
        bool repeated = i > 0 && wanted[i].name == wanted[i - 1].name && table->login == wanted[i - 1].table->login;
        table->locked = repeated ? wanted[i - 1].table->locked : taken++ < MAX_LOCKS;
        if (table->locked && !repeated && !take_lock(writer, &wanted[i], &server_can, err))
            return err->kind == ERR_HELD
                       ? err_wrap(err, "another run is loading %s in %s", table->name, table->login->url.shown)
                       : false;
        struct sql_conn *holder;
        if (writer->config->swap && !open_holder(writer, table->login, &holder, err))
            return false;
    }
    writer->locks.taken = true;
    return true;
}

bool locks_take_early(struct sql_writer *writer, const struct source *source, struct err *err)
{
    const struct host *host = writer->pool.host;
    if (host->dry_run || host->verifying || host->sharded || writer->prepared)
        return true;
    writer->locks.job = identify_job(writer, source);
    /* Connecting would make a file that the job may yet refuse to write. `prepare` tries again. */
    if (writer->pool.driver->one_writer) {
        struct sql_conn *conn = sql_pool_take(&writer->pool, writer->tables[0].login, err);
        sql_pool_give(&writer->pool, conn);
        if (!conn)
            return true;
    }
    return locks_take(writer, err);
}

void locks_finish(struct sql_writer *writer)
{
    if (!keeper && writer->locks.name_count > 0)
        keeper = writer;
    else
        locks_release(writer);
}

void locks_release(struct sql_writer *writer)
{
    struct run_locks *locks = &writer->locks;
    if (keeper == writer)
        keeper = NULL;
    for (struct sql_conn *conn; (conn = locks->holders);) {
        locks->holders = conn->next;
        sql_disconnect(conn);
    }
    for (size_t i = 0; i < locks->file_count; i++)
        locks->folder->calls->release(locks->folder, locks->files[i]);
    store_close(locks->folder);
    *locks = (struct run_locks){.job = locks->job, .all_names = locks->all_names};
}
