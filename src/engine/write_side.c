/* A lane's writer thread: groups batches into transactions, and writes a transaction again after a passing fault. */
#include "base/clock.h"
#include "engine/run.h"

/* A slow source must not keep the target's locks held. */
enum { LONGEST_TRANSACTION_MS = 500 };
/* A transaction that cannot end is held up to this many times the usual size, and cannot be written again beyond. */
enum { MAX_HELD_TRANSACTIONS = 2, MIN_HELD_BYTES = 8 << 20 };

struct writing {
    struct transfer *transfer;
    struct run *run;
    struct channel *channel;
    void *task;
    size_t split;
    struct pipeline *pipeline;
    struct split_record record; /* Up to the last commit, and the parcels that have been let go since. */
    uint64_t stored;            /* Of the record's rows, those that were written or skipped. */

    /* Since the last commit. Where nothing can be written again, only the newest parcel is held. */
    struct parcel *first, *last;
    uint64_t rows, skipped, memory;
    int64_t deadline;
    int attempts;
    bool in_turn, partly_held;
};

/* Waits until a transaction may open. One that has failed twice runs alone, so that channels cannot keep
 * deadlocking each other. */
static bool take_turn(struct writing *writing, struct err *err)
{
    struct transfer *transfer = writing->transfer;
    struct supervisor *supervisor = &writing->run->supervisor;
    if (writing->in_turn || !transfer->target.transactions)
        return supervisor_running(supervisor, err);
    bool alone = transfer->target.one_transaction || writing->attempts >= 2;
    pthread_mutex_lock(&supervisor->lock);
    transfer->waiting_alone += alone;
    while (!supervisor->stopping &&
           (alone ? transfer->open_transactions > 0 : transfer->transaction_alone || transfer->waiting_alone > 0))
        pthread_cond_wait(&supervisor->changed, &supervisor->lock);
    transfer->waiting_alone -= alone;
    transfer->open_transactions++;
    transfer->transaction_alone = alone;
    pthread_mutex_unlock(&supervisor->lock);
    writing->in_turn = true;
    writing->deadline = clock_nanos() + LONGEST_TRANSACTION_MS * NANOS_PER_MILLI;
    return supervisor_running(supervisor, err);
}

static void end_turn(struct writing *writing)
{
    struct supervisor *supervisor = &writing->run->supervisor;
    if (!writing->in_turn)
        return;
    pthread_mutex_lock(&supervisor->lock);
    writing->transfer->open_transactions--;
    writing->transfer->transaction_alone = false;
    pthread_cond_broadcast(&supervisor->changed);
    pthread_mutex_unlock(&supervisor->lock);
    writing->in_turn = false;
}

static void release_parcels(struct writing *writing)
{
    while (writing->first) {
        struct parcel *parcel = writing->first;
        writing->first = parcel->next;
        writing->record.read += parcel->read;
        writing->record.filtered += parcel->filtered;
        channel_recycle(writing->channel, parcel);
    }
    writing->last = NULL;
}

static bool can_write_again(const struct writing *writing)
{
    const struct target *target = &writing->transfer->target;
    return target->transactions && !target->retries_itself && !writing->partly_held;
}

static void hold(struct writing *writing, struct parcel *parcel)
{
    const struct target *target = &writing->transfer->target;
    writing->partly_held |= writing->memory > MAX_OF(target->commit_bytes * MAX_HELD_TRANSACTIONS, MIN_HELD_BYTES);
    if (!can_write_again(writing))
        release_parcels(writing);
    parcel->next = NULL;
    *(writing->last ? &writing->last->next : &writing->first) = parcel;
    writing->last = parcel;
    writing->memory += parcel->memory;
}

static bool write_parcel(struct writing *writing, struct parcel *parcel, struct err *err)
{
    struct batch *batch = &parcel->batch;
    if (!take_turn(writing, err))
        return false;
    if (batch->rows == 0)
        return true;
    batch->skipped = 0;
    batch->reject_room = rejects_room(&writing->run->rejects, ledger_own_rejects(writing->run, parcel->pipeline));
    bool written = writing->transfer->writer->write(writing->task, batch, err);
    /* Rows that were rejected before a fault stay rejected, and are not written again. */
    struct err settling;
    if (!ledger_settle(writing->run, parcel->pipeline, parcel, "writer", &settling)) {
        *err = settling;
        return false;
    }
    writing->rows += batch->rows;
    writing->skipped += batch->skipped;
    if (parcel->pipeline != writing->pipeline) {
        parcel->pipeline->open_rows += batch->rows;
        parcel->pipeline->open_skipped += batch->skipped;
    }
    return written;
}

static void count_written(struct run *run, struct pipeline *pipeline, uint64_t rows, uint64_t skipped,
                          enum durability durability)
{
    ledger_add(run, pipeline, &(struct counters){.written = rows - skipped, .skipped = skipped});
    pthread_mutex_lock(&run->lock);
    pipeline->deferred += durability == COMMIT_DEFERRED ? rows - skipped : 0;
    pthread_mutex_unlock(&run->lock);
}

/* Counts the transaction's rows, each for its table; without `durability` they were rolled back. */
static void close_accounts(struct writing *writing, const enum durability *durability)
{
    struct pipeline *table = writing->transfer->reader->gives_changes ? writing->pipeline->next : NULL;
    for (; table; table = table->next) {
        if (durability && table->open_rows > 0)
            count_written(writing->run, table, table->open_rows, table->open_skipped, *durability);
        writing->rows -= table->open_rows;
        writing->skipped -= table->open_skipped;
        table->open_rows = table->open_skipped = 0;
    }
    if (durability)
        count_written(writing->run, writing->pipeline, writing->rows, writing->skipped, *durability);
    writing->rows = writing->skipped = 0;
}

/* Follows a failure: if it is a passing one, writes all the held batches again. */
static bool recover(struct writing *writing, struct err *err)
{
    for (bool ok = false; !ok;) {
        end_turn(writing);
        if (!can_write_again(writing) || !run_retry(writing->run, &writing->attempts, err))
            return false;
        close_accounts(writing, NULL);
        ok = true;
        for (struct parcel *parcel = writing->first; ok && parcel; parcel = parcel->next)
            ok = write_parcel(writing, parcel, err);
    }
    return true;
}

static bool acknowledge(struct writing *writing, const char *position, struct err *err)
{
    struct transfer *transfer = writing->transfer;
    if (!transfer->reader->ack || !position)
        return true;
    pthread_mutex_lock(&transfer->ack_lock);
    bool ok = transfer->reader->ack(transfer->reader_job, &transfer->splits.items[writing->split], position, err);
    pthread_mutex_unlock(&transfer->ack_lock);
    return ok;
}

/* The record as it will stand once the open transaction has committed. */
static const char *write_record(const struct writing *writing, struct buf *out)
{
    struct split_record record = writing->record;
    for (const struct parcel *parcel = writing->first; parcel; parcel = parcel->next) {
        record.read += parcel->read;
        record.filtered += parcel->filtered;
    }
    record.rejected = record.read - record.filtered - writing->stored - writing->rows;
    record.position = writing->last->batch.position;
    record.finished = writing->last->last;
    buf_clear(out);
    saved_write_record(out, &record);
    return buf_text(out);
}

static bool commit(struct writing *writing, struct err *err)
{
    if (!writing->last)
        return true;
    struct run *run = writing->run;
    struct state_store *store = writing->transfer->saved.store;
    struct progress progress = {writing->split, writing->last->batch.position, writing->last->last, NULL};
    enum durability durability = COMMIT_DURABLE;
    AUTO_BUF record = {0};
    for (;;) {
        progress.record = store ? write_record(writing, &record) : NULL;
        /* Rejects are on disk before the progress that covers them. */
        if (!buf_ok(&record, err) || !rejects_sync(&run->rejects, err) || !supervisor_running(&run->supervisor, err))
            return false;
        if (writing->transfer->writer->commit(writing->task, &progress, &durability, err))
            break;
        if (!recover(writing, err))
            return false;
    }
    end_turn(writing);
    writing->stored += writing->rows;
    close_accounts(writing, &durability);
    pthread_mutex_lock(&run->lock);
    run->progress.finished_splits += progress.finished;
    writing->pipeline->finished_splits += progress.finished;
    pthread_mutex_unlock(&run->lock);

    bool ok = true;
    if (durability == COMMIT_DURABLE)
        ok = (!store || writing->transfer->target.records_progress ||
              store->calls->record(store, (int64_t)writing->split, progress.record, err)) &&
             acknowledge(writing, progress.position, err);
    if (ok && progress.position && (durability == COMMIT_DEFERRED || progress.finished))
        ok = transfer_keep_position(writing->transfer, &progress, durability, err);
    release_parcels(writing);
    writing->memory = 0;
    writing->attempts = 0;
    writing->partly_held = false;
    return ok;
}

static bool open_task(struct writing *writing, const struct parcel *parcel, struct err *err)
{
    struct transfer *transfer = writing->transfer;
    struct write_task task = {
        .table = transfer->splits.items[parcel->split].table,
        .index = parcel->split,
        .count = transfer->splits.count,
        .schema = parcel->batch.schema,
    };
    task.table_splits = transfer->pipelines[task.table].splits;
    writing->split = parcel->split;
    writing->record = transfer->saved.records[parcel->split];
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

static bool consume(struct writing *writing, struct parcel *parcel, struct err *err)
{
    const struct target *target = &writing->transfer->target;
    uint64_t max_rows = target->commit_rows > 0 ? target->commit_rows : UINT64_MAX;
    bool ok = writing->task || open_task(writing, parcel, err);
    if (ok && may_commit(writing) && writing->rows + parcel->batch.rows > max_rows)
        ok = commit(writing, err);
    hold(writing, parcel);
    if (!ok || (!write_parcel(writing, parcel, err) && !recover(writing, err)))
        return false;
    if (parcel->last) {
        ok = commit(writing, err);
        close_task(writing);
        return ok;
    }
    if (parcel->batch.flush) {
        if (may_commit(writing) && !commit(writing, err))
            return false;
        channel_flushed(writing->channel);
        return true;
    }
    bool full = writing->partly_held || writing->rows >= max_rows || writing->memory >= target->commit_bytes;
    return !may_commit(writing) || (!full && clock_nanos() < writing->deadline) || commit(writing, err);
}

/* Rolls back what is open, and is ready for another split. */
static void drop_task(struct writing *writing)
{
    close_task(writing);
    end_turn(writing);
    release_parcels(writing);
    *writing = (struct writing){.transfer = writing->transfer, .run = writing->run, .channel = writing->channel};
}

/* Without a parcel, the open transaction's time is up. */
static bool take_event(struct writing *writing, struct parcel *parcel, struct err *err)
{
    struct transfer *transfer = writing->transfer;
    size_t table = transfer->splits.items[parcel ? parcel->split : writing->split].table;
    bool dropped = transfer_drops_rows_of(transfer, table), awaited = parcel && parcel->batch.flush && !parcel->last;
    if (dropped && parcel)
        channel_recycle(writing->channel, parcel);
    if (!dropped && (parcel ? consume(writing, parcel, err) : commit(writing, err)))
        return true;
    if (!dropped && !transfer_give_up(transfer, table, err))
        return false;
    drop_task(writing);
    if (awaited)
        channel_flushed(writing->channel);
    return true;
}

static bool write_all(struct writing *writing, struct err *err)
{
    for (;;) {
        struct parcel *parcel = NULL;
        int64_t started = clock_nanos();
        enum channel_event event =
            channel_pop(writing->channel, may_commit(writing) ? writing->deadline : NO_DEADLINE, &parcel);
        ledger_add_time(writing->run, &writing->run->progress.reader_wait_seconds, started);
        if (event == CHANNEL_FINISHED)
            return true;
        if (event == CHANNEL_CANCELLED)
            return err_set(err, ERR_CANCELLED, "the job was stopped");
        if (!take_event(writing, event == CHANNEL_TIMEOUT ? NULL : parcel, err))
            return false;
    }
}

bool lane_write(struct lane *lane, struct err *err)
{
    struct writing writing = {.transfer = lane->transfer, .run = lane->transfer->run, .channel = &lane->channel};
    bool ok = write_all(&writing, err);
    drop_task(&writing);
    return ok;
}
