/* A lane's reader thread: takes splits, and turns their rows into batches that the target holds exactly. */
#include <stdlib.h>

#include "base/clock.h"
#include "data/coerce/cast.h"
#include "engine/run.h"

enum { BATCH_BYTES = 1024 * 1024, MIN_BATCH_BYTES = 1024 };

/* What a table's batches pass through. */
struct steps {
    struct pipeline *pipeline;
    void **transformers; /* NULL where none applies. */
    struct cast *cast;
    struct steps *next;
};

struct reading {
    struct lane *lane;
    struct transfer *transfer;
    struct run *run;
    size_t split;
    struct pipeline *pipeline; /* The split's. */
    struct arena arena;
    struct steps *all_steps, *steps; /* The second is for the batch in hand. */
    void *task;
    struct buf position; /* Of the last batch that was passed on. */
    uint64_t to_skip;    /* Rows that an earlier run has dealt with. */
    bool can_restart;    /* From `position`, or from the start if that is empty. */
};

static bool open_steps(struct reading *reading, struct steps *steps, struct err *err)
{
    struct transfer *transfer = reading->transfer;
    const struct pipeline *pipeline = steps->pipeline;
    size_t count = transfer->entry->transformer_count;
    bool transformed = count > 0 && pipeline->source->schema->count > 0 &&
                       !(transfer->reader->gives_changes && pipeline == reading->pipeline);
    steps->transformers = transformed ? ARENA_NEW(&reading->arena, void *, count) : NULL;
    struct schema *schemas = ARENA_NEW(&reading->arena, struct schema, count);
    if ((transformed && !steps->transformers) || !schemas)
        return err_no_memory(err);
    for (size_t i = 0; i < count && transformed; i++) {
        const struct job_step *step = &transfer->entry->transformers[i];
        if (!schema_copy(&schemas[i], &pipeline->schemas[i], &reading->arena, err))
            return false;
        steps->transformers[i] = ((const struct transformer_plugin *)step->plugin)
                                     ->open(step->config, &transfer->transformer_hosts[i].host, &schemas[i], err);
        if (!steps->transformers[i])
            return false;
    }
    steps->cast = cast_new(&pipeline->schemas[count], pipeline->target ? pipeline->target->schema : NULL,
                           transfer->target.fit, &transfer->writer_host.host, err);
    return steps->cast != NULL;
}

static bool choose_steps(struct reading *reading, struct pipeline *pipeline, struct err *err)
{
    reading->steps = reading->all_steps;
    while (reading->steps && reading->steps->pipeline != pipeline)
        reading->steps = reading->steps->next;
    if (reading->steps)
        return true;
    reading->steps = ARENA_NEW(&reading->arena, struct steps, 1);
    if (!reading->steps)
        return err_no_memory(err);
    *reading->steps = (struct steps){.pipeline = pipeline, .next = reading->all_steps};
    reading->all_steps = reading->steps;
    return open_steps(reading, reading->steps, err);
}

static void close_task(struct reading *reading)
{
    if (reading->task)
        reading->transfer->reader->close_task(reading->task);
    reading->task = NULL;
}

static void reading_close(struct reading *reading)
{
    const struct job_entry *entry = reading->transfer->entry;
    close_task(reading);
    for (const struct steps *steps = reading->all_steps; steps; steps = steps->next) {
        for (size_t i = 0; steps->transformers && i < entry->transformer_count; i++)
            if (steps->transformers[i])
                ((const struct transformer_plugin *)entry->transformers[i].plugin)->close(steps->transformers[i]);
        cast_free(steps->cast);
    }
    buf_free(&reading->position);
    arena_free(&reading->arena);
}

static bool open_task(struct reading *reading, struct err *err)
{
    const struct split *split = &reading->transfer->splits.items[reading->split];
    struct read_task task = {.table = split->table};
    task.split = json_parse(&reading->arena, bytes_of(split->json), JSON_STRICT, err);
    if (!task.split || !buf_ok(&reading->position, err))
        return false;
    if (reading->position.size > 0) {
        task.position = json_parse(&reading->arena, buf_bytes(&reading->position), JSON_STRICT, err);
        if (!task.position)
            return false;
    }
    reading->task = reading->transfer->reader->open(reading->transfer->reader_job, &task, err);
    return reading->task != NULL;
}

static bool empty_batch(const struct reading *reading, struct batch *batch, struct err *err)
{
    uint64_t commit_rows = reading->transfer->target.commit_rows;
    size_t rows = reading->to_skip > 0 ? reading->to_skip : commit_rows > 0 ? commit_rows : SIZE_MAX;
    rows = throttle_portion(&reading->lane->row_throttle, throttle_portion(&reading->run->row_throttle, rows));
    size_t bytes = MAX_OF(reading->transfer->target.batch_bytes, (size_t)BATCH_BYTES);
    bytes = throttle_portion(&reading->run->byte_throttle, bytes / 2);
    bytes = throttle_portion(&reading->lane->byte_throttle, bytes) * 2;
    if (!batch_reset(batch, reading->pipeline->source->schema, rows, MAX_OF(bytes, MIN_BATCH_BYTES), err))
        return false;
    batch->origin = reading->pipeline->source->name;
    batch->reject_room = rejects_room(&reading->run->rejects, ledger_own_rejects(reading->run, reading->pipeline));
    return true;
}

/* After a passing fault the rows of the unfinished batch are dropped, and read again. */
static bool fill_batch(struct reading *reading, struct batch *batch, bool *end, struct err *err)
{
    for (int attempts = 0;;) {
        *end = false;
        if (!supervisor_running(&reading->run->supervisor, err) || !empty_batch(reading, batch, err))
            return false;
        if ((reading->task || open_task(reading, err)) &&
            reading->transfer->reader->next(reading->task, batch, end, err))
            break;
        close_task(reading);
        if (!reading->can_restart || !run_retry(reading->run, &attempts, err))
            return false;
    }
    if (batch->position) {
        reading->position.size = 0;
        buf_add_text(&reading->position, batch->position);
    }
    if (batch->position || batch->rows > 0)
        reading->can_restart = batch->position != NULL;
    if (resume_goes_by_position(reading->transfer))
        batch->boundary &= batch->position != NULL;
    return true;
}

static bool skip_earlier_rows(struct reading *reading, struct batch *batch, bool *end, struct err *err)
{
    for (*end = false; reading->to_skip > 0; reading->to_skip -= batch->rows) {
        if (*end)
            return err_set(err, ERR_FATAL, "%s has fewer rows than an earlier run read from it",
                           reading->pipeline->source->name);
        if (!fill_batch(reading, batch, end, err))
            return false;
    }
    return true;
}

/* Transformers do not see the old key, so it would no longer find its row. */
static void reject_transformed_old_keys(struct batch *batch)
{
    for (size_t i = 0; batch->changes.old_key && i < batch->schema->key_count; i++) {
        size_t field = batch->schema->key[i];
        for (size_t row = 0; batch->columns[field].cells != batch->as_read[field].cells && row < batch->rows; row++)
            if (batch->changes.operations[row] == ROW_REKEY)
                batch_reject(batch, row, (int)field,
                             "a transformer cannot follow a change of the key; the reader's `values` can");
    }
}

static bool transform(struct reading *reading, struct parcel *parcel, struct err *err)
{
    struct batch *batch = &parcel->batch;
    const struct job_entry *entry = reading->transfer->entry;
    if (!reading->steps->transformers)
        return true;
    int64_t started = clock_nanos();
    for (size_t i = 0; i < entry->transformer_count; i++) {
        const struct transformer_plugin *plugin = (const struct transformer_plugin *)entry->transformers[i].plugin;
        if (!plugin->apply(reading->steps->transformers[i], batch, err))
            return err_wrap(err, "%s", entry->transformers[i].path);
        reject_transformed_old_keys(batch);
        batch->schema = &parcel->pipeline->schemas[i + 1];
        if (!ledger_settle(reading->run, parcel->pipeline, parcel, "transformer", err))
            return false;
    }
    ledger_add(reading->run, parcel->pipeline, &(struct counters){.transformed = batch->rows});
    ledger_add_time(reading->run, &reading->run->progress.transform_seconds, started);
    return true;
}

static bool fit_to_target(struct reading *reading, struct parcel *parcel, struct err *err)
{
    struct batch *batch = &parcel->batch;
    for (size_t row = 0; batch->shapes && !reading->transfer->target.takes_ragged && row < batch->rows; row++)
        if (batch->shapes[row].width != batch->schema->count)
            batch_reject(batch, row, NO_COLUMN, "the row has %zu fields, but the target takes %zu",
                         batch->shapes[row].width, batch->schema->count);
    if (!cast_apply(reading->steps->cast, batch, err))
        return false;
    if (parcel->pipeline->target && parcel->pipeline->target->schema)
        batch->schema = parcel->pipeline->target->schema;
    return ledger_settle(reading->run, parcel->pipeline, parcel, "writer", err);
}

static bool keep_to_speed(struct reading *reading, uint64_t rows, uint64_t bytes, struct err *err)
{
    int64_t now = clock_nanos();
    const int64_t due[] = {
        throttle_book(&reading->run->row_throttle, rows, now),
        throttle_book(&reading->run->byte_throttle, bytes, now),
        throttle_book(&reading->lane->row_throttle, rows, now),
        throttle_book(&reading->lane->byte_throttle, bytes, now),
    };
    int64_t latest = MAX_OF(MAX_OF(due[0], due[1]), MAX_OF(due[2], due[3]));
    return latest <= now || supervisor_wait_until(&reading->run->supervisor, latest, err);
}

static bool produce(struct reading *reading, struct parcel *parcel, struct err *err)
{
    struct batch *batch = &parcel->batch;
    parcel->split = reading->split;
    if (!skip_earlier_rows(reading, batch, &parcel->last, err) ||
        !(parcel->last ? empty_batch(reading, batch, err) : fill_batch(reading, batch, &parcel->last, err)))
        return false;
    parcel->pipeline = batch->changes.table ? batch->changes.table->engine : reading->pipeline;
    if (!choose_steps(reading, parcel->pipeline, err))
        return false;
    parcel->read = batch->rows;
    parcel->filtered = 0;
    /* The limits protect the source, so they count what was read, whatever becomes of it. */
    struct counters read = {.read = batch->rows, .bytes = batch_value_bytes(batch)};
    ledger_add(reading->run, parcel->pipeline, &read);
    return ledger_settle(reading->run, parcel->pipeline, parcel, "reader", err) && transform(reading, parcel, err) &&
           fit_to_target(reading, parcel, err) && keep_to_speed(reading, read.read, read.bytes, err);
}

static bool read_split(struct reading *reading, struct err *err)
{
    struct channel *channel = &reading->lane->channel;
    size_t table = reading->transfer->splits.items[reading->split].table;
    if (transfer_drops_rows_of(reading->transfer, table))
        return true;
    if (!choose_steps(reading, reading->pipeline, err))
        return transfer_give_up(reading->transfer, table, err);
    for (bool last = false; !last;) {
        int64_t started = clock_nanos();
        struct parcel *parcel = channel_take(channel, err);
        if (!parcel)
            return false;
        ledger_add_time(reading->run, &reading->run->progress.writer_wait_seconds, started);
        if (!produce(reading, parcel, err) && !transfer_give_up(reading->transfer, table, err)) {
            channel_recycle(channel, parcel);
            return false;
        }
        /* A parcel of a table that was given up is never written. It tells the writer to let go of the split. */
        last = parcel->last || transfer_drops_rows_of(reading->transfer, table);
        bool flush = parcel->batch.flush && !parcel->last;
        channel_push(channel, parcel);
        if (flush && !channel_await_flush(channel, err))
            return false;
    }
    return true;
}

static bool take_split(struct transfer *transfer, size_t *split, bool *found, struct err *err)
{
    if (transfer->run->options.shards > 1)
        return shards_claim(transfer, split, found, err);
    size_t next = transfer->taken++;
    *found = next < transfer->queued;
    *split = *found ? transfer->queue[next] : 0;
    return true;
}

bool lane_read(struct lane *lane, struct err *err)
{
    struct transfer *transfer = lane->transfer;
    for (;;) {
        size_t split = 0;
        bool found;
        if (!take_split(transfer, &split, &found, err))
            return false;
        if (!found)
            break;
        struct reading reading = {
            .lane = lane,
            .transfer = transfer,
            .run = transfer->run,
            .split = split,
            .pipeline = &transfer->pipelines[transfer->splits.items[split].table],
            .can_restart = true,
        };
        const struct split_record *record = &transfer->saved.records[split];
        if (transfer->source.repeatable)
            reading.to_skip = record->read;
        else if (record->position)
            buf_add_text(&reading.position, record->position);
        bool ok = read_split(&reading, err);
        reading_close(&reading);
        if (!ok)
            return false;
    }
    channel_finish(&lane->channel);
    return true;
}
