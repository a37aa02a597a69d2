/* Writing one split: transactions, and the search for the rows that a server refuses. */
#include <stdlib.h>

#include "sql/apply/changes.h"
#include "sql/state/state.h"
#include "sql/text.h"
#include "sql/write/job.h"

struct writer_task {
    struct sql_writer *writer;
    struct route *route;
    size_t split;
    struct sql_conn *conn; /* Opened by the first write, so that the engine's retries cover connecting. */
    struct sql_loader *loader;
    struct sql_applier applier; /* In its place, for changes. */
    bool in_transaction;
    uint64_t rows;         /* Stored in it. */
    const char *savepoint; /* The statement that sets the next one; NULL while the last one still serves. */
    bool plain;            /* It writes rows that other tasks have postponed. */
    struct postponed_rows *postponed, *held; /* By the open transaction; and by the earlier ones, among shards. */
    bool behind;                             /* Its split has postponed rows, so no progress may be recorded. */
};

void *sql_writer_open(void *job, const struct write_task *request, struct err *err)
{
    struct writer_task *task = calloc(1, sizeof *task);
    if (!task) {
        err_no_memory(err);
        return NULL;
    }
    task->writer = job;
    task->route = &task->writer->routes[request->table];
    task->split = request->index;
    return task;
}

void *sql_writer_open_plain(struct sql_writer *writer, struct route *route, struct err *err)
{
    struct writer_task *task =
        sql_writer_open(writer, &(struct write_task){.table = (size_t)(route - writer->routes)}, err);
    if (task)
        task->plain = true;
    return task;
}

/* Closing the connection is the surest way to roll back. */
static void let_go(struct writer_task *task)
{
    /* An applier's temporary tables and statements go with its connection. */
    if (task->conn && (task->in_transaction || task->applier.conn))
        task->conn->broken = true;
    sql_applier_close(&task->applier);
    task->applier = (struct sql_applier){0};
    if (task->loader)
        task->writer->pool.driver->close_loader(task->loader);
    sql_pool_give(&task->writer->pool, task->conn);
    task->conn = NULL;
    task->loader = NULL;
    task->in_transaction = false;
    task->rows = 0;
}

static bool fail(struct writer_task *task, struct err *err)
{
    const struct sql_target *target = &task->route->target;
    if (task->loader && !target->table->transactional && err->kind == ERR_TRANSIENT)
        err->kind = ERR_FATAL;
    if (task->conn)
        task->conn->broken = true;
    let_go(task);
    clashes_forget(task->writer, &task->postponed);
    sql_blame_no_row(err);
    return task->writer->pool.host->changes ? err_wrap(err, "applying changes")
                                            : err_wrap(err, "writing %s", task->route->table->name);
}

static bool begin(struct writer_task *task, struct err *err)
{
    const struct sql_driver *driver = task->writer->pool.driver;
    if (!task->conn && !(task->conn = sql_pool_take(&task->writer->pool, task->route->table->login, err)))
        return false;
    bool changes = task->writer->pool.host->changes;
    if (!changes && !task->loader && !(task->loader = driver->open_loader(task->conn, &task->route->target, err)))
        return false;
    if (task->in_transaction || !task->route->target.table->transactional)
        return true;
    if (task->writer->unsynced && !sql_execute(task->conn, driver->ddl->skip_syncs, NULL, err))
        return false;
    task->in_transaction = true;
    task->savepoint = driver->first_savepoint;
    if (changes)
        sql_applier_begin(&task->applier, task->writer, task->conn);
    return sql_execute(task->conn, driver->begin, NULL, err);
}

/* Stores the rows, or none of them, or those before the driver's `refused_row`. */
static bool attempt(struct writer_task *task, struct batch *batch, size_t first, size_t count, struct err *err)
{
    const struct sql_driver *driver = task->conn->driver;
    if (task->savepoint && task->in_transaction && !sql_execute(task->conn, task->savepoint, NULL, err))
        return false;
    task->savepoint = NULL;
    size_t skipped = 0;
    if (driver->load(task->loader, batch, first, count, &skipped, err)) {
        batch->skipped += skipped;
        task->savepoint = driver->next_savepoint;
        return true;
    }
    if (driver->refused_row)
        batch->skipped += skipped;
    struct err undoing;
    if (err->kind == ERR_DIRTY_ROW && driver->first_savepoint && task->in_transaction &&
        !sql_execute(task->conn, SQL_UNDO, NULL, &undoing))
        *err = undoing;
    return false;
}

static bool postpone(struct writer_task *task, const struct batch *batch, size_t row, const struct err *why)
{
    return task->route->target.one_key && !task->plain && strcmp(why->sqlstate, SQL_UNIQUE_VIOLATION) == 0 &&
           clashes_postpone(task->writer, task->route, task->split, batch, row, &task->postponed);
}

/* Of the rows from `first` on, up to `most`, that come before the next marked one. */
static size_t count_unmarked(const struct batch *batch, size_t first, size_t most)
{
    size_t count = batch->marked > 0 ? 0 : most;
    while (count < most && batch->fates[first + count] == ROW_KEPT)
        count++;
    return count;
}

/* A failure halves the number of rows tried at once, and each success after the bad row doubles it. So one bad row
 * costs about one more batch, and a batch of bad rows about one statement each. */
static bool store(struct writer_task *task, struct batch *batch, struct err *err)
{
    /* A row can be postponed only if its attempt can be undone, or the driver tells where it stopped. */
    const struct sql_driver *driver = task->conn->driver;
    const struct sql_target *target = &task->route->target;
    bool one_by_one =
        !target->table->transactional || (target->one_key && !driver->first_savepoint && !driver->refused_row);
    size_t window = one_by_one ? 1 : batch->rows;
    size_t suspect_end = 0; /* A row before this one has failed an attempt, and is not yet found. */
    for (size_t first = 0; first < batch->rows && batch->marked <= batch->reject_room;) {
        size_t count = count_unmarked(batch, first, MIN_OF(window, batch->rows - first));
        if (count == 0) {
            first++;
        } else if (attempt(task, batch, first, count, err)) {
            first += count;
            window = one_by_one ? 1 : first < suspect_end ? (suspect_end - first + 1) / 2 : count * 2;
        } else if (err->kind != ERR_DIRTY_ROW) {
            return false;
        } else if (count > 1 && !driver->refused_row) {
            suspect_end = first + count;
            window = count / 2;
        } else {
            first = driver->refused_row ? driver->refused_row(task->loader) : first;
            window = 1;
            if (!postpone(task, batch, first, err))
                batch_reject(batch, first, sql_blamed_column(batch->schema, err->text), "%s", err->text);
            first++;
            suspect_end = 0;
        }
    }
    return true;
}

bool sql_writer_write(void *task_object, struct batch *batch, struct err *err)
{
    struct writer_task *task = task_object;
    if (!task->plain && !clashes_screen(task->writer, task->route, task->split, batch, err))
        return fail(task, err);
    if (!begin(task, err) ||
        !(batch->changes.table ? sql_applier_apply(&task->applier, batch, err) : store(task, batch, err)))
        return fail(task, err);
    task->rows += batch->rows - batch->marked - batch->skipped;
    return true;
}

/* `stamp` is that of the record in the transaction, or 0. True if the transaction turns out to have committed. */
static bool settle_lost_commit(struct writer_task *task, size_t split, int64_t stamp, struct err *err)
{
    bool passing = err->kind == ERR_TRANSIENT;
    if (passing && stamp) {
        uint64_t rows = task->rows;
        bool committed;
        struct err asking;
        let_go(task);
        if (sql_state_was_committed(task->writer->store, (int64_t)split, stamp, &committed, &asking)) {
            task->rows = rows;
            return committed;
        }
        *err = asking;
    } else if (passing && sql_target_is_keyed(task->conn->driver, &task->route->target)) {
        return false;
    } else if (passing) {
        err->kind = ERR_FATAL;
    }
    return err_wrap(err, "outcome unknown: COMMIT got no reply, so its rows may or may not be stored");
}

static bool end_transaction(struct writer_task *task, const struct progress *progress, bool with_record,
                            struct err *err)
{
    int64_t stamp = 0;
    if (with_record &&
        !sql_state_record_in(task->writer->store, task->conn, (int64_t)progress->split, progress->record, &stamp, err))
        return false;
    task->conn->watch->patient = true;
    bool ok = sql_execute(task->conn, "COMMIT", NULL, err);
    task->conn->watch->patient = false;
    if (!ok && !(task->conn->broken && settle_lost_commit(task, progress->split, stamp, err)))
        return false;
    if (task->writer->pool.host->changes)
        host_count_change(task->writer->pool.host, "the key", "not in the target, so their changes were skipped",
                          task->writer->missed_updates);
    task->route->table->rows_staged += task->rows;
    task->in_transaction = false;
    task->rows = 0;
    return true;
}

bool sql_writer_commit_plain(void *task_object, struct err *err)
{
    struct writer_task *task = task_object;
    return !task->in_transaction || end_transaction(task, &(struct progress){0}, false, err) || fail(task, err);
}

/* Other shards wait for each split to be recorded as finished, so its postponed rows cannot wait for the run's end. */
static bool hand_over_postponed(struct writer_task *task, const struct progress *progress, struct err *err)
{
    if (!task->writer->pool.host->sharded) {
        clashes_keep(task->writer, task->route, &task->postponed);
        return true;
    }
    for (struct postponed_rows *rows; (rows = task->postponed);) {
        task->postponed = rows->next;
        rows->next = task->held;
        task->held = rows;
    }
    if (!progress->finished || !task->held)
        return true;
    task->behind = false;
    if (clashes_settle_rows(task->writer, task->route, &task->held, err))
        return true;
    err->kind = err->kind == ERR_TRANSIENT ? ERR_FATAL : err->kind;
    return false;
}

bool sql_writer_commit(void *task_object, const struct progress *progress, enum durability *durability, struct err *err)
{
    struct writer_task *task = task_object;
    struct state_store *store = task->writer->store;
    task->behind |= task->postponed && task->writer->resumable;
    bool with_record = task->in_transaction && !task->behind && sql_state_is_on(store, task->route->table->login);
    *durability = task->route->table->staging ? COMMIT_DEFERRED : COMMIT_DURABLE;
    if (task->in_transaction && !end_transaction(task, progress, with_record, err))
        return fail(task, err);
    if (!hand_over_postponed(task, progress, err))
        return false;
    return !store || with_record || task->behind ||
           store->calls->record(store, (int64_t)progress->split, progress->record, err);
}

void sql_writer_close_task(void *task_object)
{
    struct writer_task *task = task_object;
    let_go(task);
    clashes_forget(task->writer, &task->postponed);
    clashes_forget(task->writer, &task->held);
    free(task);
}
