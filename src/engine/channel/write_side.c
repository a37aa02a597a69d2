#include "engine/channel/write_side.h"

#include "base/clock.h"
#include "engine/core/accounting.h"

/* A slow source must not keep the target's locks held. */
enum { LONGEST_TRANSACTION_MS = 500 };
/* A transaction that finds no boundary is held up to this many times its usual size. Beyond that, it cannot be retried.
 */
enum { MAX_HELD_TRANSACTIONS = 2, MIN_HELD_BYTES = 8 << 20 };

/* What the writer thread keeps from one split to the next. */
struct writer_thread {
    const struct saved *saved;
    struct transaction_turns *turns;
    struct commit_positions *positions;
    struct batch_queue *queue;
};

struct writing {
    const struct writer_thread *thread;
    const struct transfer *transfer;
    const struct run_context *run;

    /* The current split. */
    void *task; /* The writer's; NULL between splits. */
    size_t split;
    struct pipeline *pipeline;
    struct split_record record; /* Its `read` and `filtered` cover every batch that has been released. */
    uint64_t stored;            /* The split's rows that were committed, as written or as skipped. */

    /* The open transaction. Its batches are held so that they can be written again; if they cannot, only the newest is.
     */
    struct queued_batch *first, *last;
    uint64_t rows, skipped, memory;
    int64_t deadline; /* When it should commit, however small it is. */
    int attempts;
    bool in_turn;     /* It has a turn from turns.h. */
    bool partly_held; /* It grew too large, so its earlier batches were released. */
};

/* Waits until a transaction may open. One that has failed twice runs alone, so that channels cannot keep
 * deadlocking each other. */
static bool take_turn(struct writing *writing, struct err *err)
{
    const struct target *target = &writing->transfer->target;
    if (target->transactions && !writing->in_turn) {
        turns_take(writing->thread->turns, target->one_transaction || writing->attempts >= 2);
        writing->in_turn = true;
        writing->deadline = clock_nanos() + LONGEST_TRANSACTION_MS * NANOS_PER_MILLI;
    }
    return supervisor_running(writing->run->supervisor, err);
}

static void end_turn(struct writing *writing)
{
    if (writing->in_turn)
        turns_end(writing->thread->turns);
    writing->in_turn = false;
}

static void release_batches(struct writing *writing)
{
    while (writing->first) {
        struct queued_batch *queued = writing->first;
        writing->first = queued->next;
        writing->record.read += queued->read;
        writing->record.filtered += queued->filtered;
        queue_recycle(writing->thread->queue, queued);
    }
    writing->last = NULL;
}

static bool can_write_again(const struct writing *writing)
{
    const struct target *target = &writing->transfer->target;
    return target->transactions && !target->retries_itself && !writing->partly_held;
}

static void hold(struct writing *writing, struct queued_batch *queued)
{
    const struct target *target = &writing->transfer->target;
    writing->partly_held |= writing->memory > MAX_OF(target->commit_bytes * MAX_HELD_TRANSACTIONS, MIN_HELD_BYTES);
    if (!can_write_again(writing))
        release_batches(writing);
    queued->next = NULL;
    *(writing->last ? &writing->last->next : &writing->first) = queued;
    writing->last = queued;
    writing->memory += queued->memory;
}

static bool write_batch(struct writing *writing, struct queued_batch *queued, struct err *err)
{
    struct batch *batch = &queued->batch;
    if (!take_turn(writing, err))
        return false;
    if (batch->rows == 0)
        return true;
    batch->skipped = 0;
    batch->reject_room = accounting_reject_room(writing->transfer, queued->pipeline);
    bool written = writing->transfer->writer->write(writing->task, batch, err);
    /* Rows that were rejected before a fault stay rejected, and are not written again. */
    struct err limit_error;
    if (!accounting_remove_marked(writing->transfer, queued->pipeline, batch, MARKED_BY_WRITER, &queued->filtered,
                                  &limit_error)) {
        *err = limit_error;
        return false;
    }
    writing->rows += batch->rows;
    writing->skipped += batch->skipped;
    if (queued->pipeline != writing->pipeline) {
        queued->pipeline->open_rows += batch->rows;
        queued->pipeline->open_skipped += batch->skipped;
    }
    return written;
}

/* Counts the transaction's rows, each for its table. A NULL `durability` means that they were rolled back. */
static void count_transaction(struct writing *writing, const enum durability *durability)
{
    struct run_counters *totals = writing->run->totals;
    bool deferred = durability && *durability == COMMIT_DEFERRED;
    struct pipeline *table = writing->transfer->reader->gives_changes ? writing->pipeline->next : NULL;
    for (; table; table = table->next) {
        if (durability && table->open_rows > 0)
            run_counters_commit(totals, &table->counters, table->open_rows, table->open_skipped, deferred);
        writing->rows -= table->open_rows;
        writing->skipped -= table->open_skipped;
        table->open_rows = table->open_skipped = 0;
    }
    if (durability)
        run_counters_commit(totals, &writing->pipeline->counters, writing->rows, writing->skipped, deferred);
    writing->rows = writing->skipped = 0;
}

/* Follows a failure: if it is a transient one, writes all the held batches again. */
static bool recover(struct writing *writing, struct err *err)
{
    for (bool ok = false; !ok;) {
        end_turn(writing);
        if (!can_write_again(writing) || !transfer_retry(writing->transfer, &writing->attempts, err))
            return false;
        count_transaction(writing, NULL);
        ok = true;
        for (struct queued_batch *queued = writing->first; ok && queued; queued = queued->next)
            ok = write_batch(writing, queued, err);
    }
    return true;
}

/* The record as it will stand once the open transaction has committed. */
static const char *write_record(const struct writing *writing, struct buf *out)
{
    struct split_record record = writing->record;
    for (const struct queued_batch *queued = writing->first; queued; queued = queued->next) {
        record.read += queued->read;
        record.filtered += queued->filtered;
    }
    record.rejected = record.read - record.filtered - writing->stored - writing->rows;
    record.position = writing->last->batch.position;
    record.finished = writing->last->last;
    buf_clear(out);
    split_record_write(out, &record);
    return buf_text(out);
}

/* Commits, and after a transient error writes the transaction again and commits that. `record` holds the text that
 * `progress` points to. */
static bool commit_with_retries(struct writing *writing, struct progress *progress, struct buf *record,
                                enum durability *durability, struct err *err)
{
    for (;;) {
        progress->record = writing->thread->saved->store ? write_record(writing, record) : NULL;
        if (!buf_ok(record, err))
            return false;
        /* Rejects reach the disk first: once progress is saved, no later run reads those rows again. */
        if (!rejects_sync(writing->run->rejects, err) || !supervisor_running(writing->run->supervisor, err))
            return false;
        if (writing->transfer->writer->commit(writing->task, progress, durability, err))
            return true;
        if (!recover(writing, err))
            return false;
    }
}

/* Follows a commit: stores the record unless the writer did so with its rows, and passes the position on. */
static bool save_progress(const struct writing *writing, const struct progress *progress, enum durability durability,
                          struct err *err)
{
    struct state_store *store = writing->thread->saved->store;
    bool engine_records = store && durability == COMMIT_DURABLE && !writing->transfer->target.records_progress;
    if (engine_records && !store->calls->record(store, (int64_t)writing->split, progress->record, err))
        return false;
    return positions_commit(writing->thread->positions, progress, durability, err);
}

static bool commit(struct writing *writing, struct err *err)
{
    if (!writing->last)
        return true;
    struct progress progress = {writing->split, writing->last->batch.position, writing->last->last, NULL};
    enum durability durability = COMMIT_DURABLE;
    AUTO_BUF record = {0};
    if (!commit_with_retries(writing, &progress, &record, &durability, err))
        return false;
    end_turn(writing);
    writing->stored += writing->rows;
    count_transaction(writing, &durability);
    if (progress.finished)
        run_counters_finish_split(writing->run->totals, &writing->pipeline->counters);

    bool ok = save_progress(writing, &progress, durability, err);
    release_batches(writing);
    writing->memory = 0;
    writing->attempts = 0;
    writing->partly_held = false;
    return ok;
}

static bool open_task(struct writing *writing, const struct queued_batch *queued, struct err *err)
{
    const struct transfer *transfer = writing->transfer;
    struct write_task task = {
        .table = transfer->splits.items[queued->split].table,
        .index = queued->split,
        .count = transfer->splits.count,
        .schema = queued->batch.schema,
    };
    task.table_splits = transfer->pipelines[task.table].splits;
    writing->split = queued->split;
    writing->record = writing->thread->saved->records[queued->split];
    writing->stored = writing->record.read - writing->record.filtered - writing->record.rejected;
    writing->pipeline = &transfer->pipelines[task.table];
    writing->task = transfer->writer->open(transfer->writer_job, &task, err);
    return writing->task != NULL;
}

static void close_task(struct writing *writing)
{
    if (writing->task)
        writing->transfer->writer->close_task(writing->task);
    writing->task = NULL;
}

static bool may_commit(const struct writing *writing)
{
    return writing->transfer->target.transactions && writing->last && writing->last->batch.boundary;
}

static bool consume(struct writing *writing, struct queued_batch *queued, struct err *err)
{
    const struct target *target = &writing->transfer->target;
    uint64_t max_rows = target->commit_rows > 0 ? target->commit_rows : UINT64_MAX;
    bool ok = writing->task || open_task(writing, queued, err);
    if (ok && may_commit(writing) && writing->rows + queued->batch.rows > max_rows)
        ok = commit(writing, err);
    /* Even after a failure, so that drop_task recycles the batch. */
    hold(writing, queued);
    if (!ok)
        return false;
    if (!write_batch(writing, queued, err) && !recover(writing, err))
        return false;
    if (queued->last) {
        ok = commit(writing, err);
        close_task(writing);
        return ok;
    }
    if (queued->batch.flush) {
        if (may_commit(writing) && !commit(writing, err))
            return false;
        queue_flushed(writing->thread->queue);
        return true;
    }
    bool full = writing->partly_held || writing->rows >= max_rows || writing->memory >= target->commit_bytes;
    if (!may_commit(writing) || (!full && clock_nanos() < writing->deadline))
        return true;
    return commit(writing, err);
}

/* Rolls back what is open, and is ready for another split. */
static void drop_task(struct writing *writing)
{
    close_task(writing);
    end_turn(writing);
    release_batches(writing);
    *writing = (struct writing){.transfer = writing->transfer, .run = writing->run, .thread = writing->thread};
}

/* Deals with a batch, or without one commits the open transaction, whose time is up. A failure gives up the split's
 * table where the job allows that. */
static bool handle_event(struct writing *writing, struct queued_batch *queued, struct err *err)
{
    const struct transfer *transfer = writing->transfer;
    size_t table = transfer->splits.items[queued ? queued->split : writing->split].table;
    bool reader_waits = queued && queued->batch.flush && !queued->last;
    if (!transfer_drops_rows_of(transfer, table)) {
        bool ok = queued ? consume(writing, queued, err) : commit(writing, err);
        if (ok)
            return true;
        if (!transfer_give_up(transfer, table, err))
            return false;
    } else if (queued) {
        queue_recycle(writing->thread->queue, queued);
    }
    drop_task(writing);
    if (reader_waits)
        queue_flushed(writing->thread->queue);
    return true;
}

static bool write_all(struct writing *writing, struct err *err)
{
    for (;;) {
        struct queued_batch *queued = NULL;
        int64_t started = clock_nanos();
        enum queue_event event =
            queue_pop(writing->thread->queue, may_commit(writing) ? writing->deadline : NO_DEADLINE, &queued);
        run_counters_add_time(writing->run->totals, TIMER_WAITING_FOR_READER, started);
        if (event == QUEUE_FINISHED)
            return true;
        if (event == QUEUE_CANCELLED)
            return err_set(err, ERR_CANCELLED, "the job was stopped");
        if (!handle_event(writing, event == QUEUE_TIMEOUT ? NULL : queued, err))
            return false;
    }
}

bool write_side_run(const struct saved *saved, struct transaction_turns *turns, struct commit_positions *positions,
                    struct batch_queue *queue, struct err *err)
{
    const struct writer_thread thread = {saved, turns, positions, queue};
    struct writing writing = {.thread = &thread, .transfer = saved->transfer, .run = saved->transfer->run};
    bool ok = write_all(&writing, err);
    drop_task(&writing);
    return ok;
}
