#include "engine/channel/read_side.h"

#include "base/clock.h"
#include "data/coerce/cast.h"
#include "engine/core/accounting.h"
#include "engine/progress/resume.h"
#include "rules/mapper.h"

enum { BATCH_BYTES = 1024 * 1024, MIN_BATCH_BYTES = 1024 };

/* The transformers and the cast that one table's batches pass through. */
struct steps {
    struct pipeline *pipeline;
    struct mapper *mapper; /* NULL unless rules change its rows. */
    void **transformers;   /* NULL if the table has none. */
    struct cast *cast;
    struct steps *next;
};

/* The reading of one split. */
struct reading {
    const struct transfer *transfer;
    const struct run_context *run;
    struct batch_queue *queue;
    struct speed_limits *speed; /* The channel's own limits. */
    bool needs_positions;       /* A transaction may end only after a batch that has a position. */
    size_t split;
    struct pipeline *pipeline; /* That of the split's table. */
    struct arena arena;
    struct steps *all_steps; /* A list, since a change reader gives batches of several tables. */
    struct steps *steps;     /* Those for the current batch. */
    void *task;              /* The reader's; NULL until it is opened, and again after an error. */
    struct buf position;     /* That of the last batch that had one. */
    uint64_t to_skip;        /* Rows that an earlier run has dealt with. */
    bool can_restart;        /* The task can be opened again at `position`, or at the start if that is empty. */
};

static bool open_steps(struct reading *reading, struct steps *steps, struct err *err)
{
    const struct transfer *transfer = reading->transfer;
    const struct pipeline *pipeline = steps->pipeline;
    size_t count = transfer->entry->transformer_count;
    bool transformed = count > 0 && pipeline->source->schema->count > 0 &&
                       !(transfer->reader->gives_changes && pipeline == reading->pipeline);
    steps->mapper =
        pipeline->ruled.mapping ? mapper_new(pipeline->ruled.mapping, &transfer->rules_host.host, err) : NULL;
    if (pipeline->ruled.mapping && !steps->mapper)
        return false;
    steps->transformers = transformed ? ARENA_NEW(&reading->arena, void *, count) : NULL;
    if (transformed && !steps->transformers)
        return err_no_memory(err);
    for (size_t i = 0; i < count && transformed; i++) {
        steps->transformers[i] = pipeline_open_transformer(transfer, pipeline, i, &reading->arena, err);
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
                transfer_transformer(reading->transfer, i)->close(steps->transformers[i]);
        mapper_free(steps->mapper);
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
    rows = throttle_portion(&reading->speed->rows, throttle_portion(&reading->run->speed->rows, rows));
    size_t bytes = MAX_OF(reading->transfer->target.batch_bytes, (size_t)BATCH_BYTES);
    bytes = throttle_portion(&reading->run->speed->bytes, bytes / 2);
    bytes = throttle_portion(&reading->speed->bytes, bytes) * 2;
    if (!batch_reset(batch, reading->pipeline->read->schema, rows, MAX_OF(bytes, MIN_BATCH_BYTES), err))
        return false;
    batch->origin = reading->pipeline->source->name;
    batch->reject_room = accounting_reject_room(reading->transfer, reading->pipeline);
    return true;
}

static bool read_rows(struct reading *reading, struct batch *batch, bool *end, struct err *err)
{
    if (!reading->task && !open_task(reading, err))
        return false;
    return reading->transfer->reader->next(reading->task, batch, end, err);
}

/* After a transient error the rows of the unfinished batch are dropped, and read again. */
static bool fill_batch(struct reading *reading, struct batch *batch, bool *end, struct err *err)
{
    for (int attempts = 0;;) {
        *end = false;
        if (!supervisor_running(reading->run->supervisor, err) || !empty_batch(reading, batch, err))
            return false;
        if (read_rows(reading, batch, end, err))
            break;
        close_task(reading);
        if (!reading->can_restart || !transfer_retry(reading->transfer, &attempts, err))
            return false;
    }
    if (batch->position) {
        reading->position.size = 0;
        buf_add_text(&reading->position, batch->position);
    }
    if (batch->position || batch->rows > 0)
        reading->can_restart = batch->position != NULL;
    if (reading->needs_positions)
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

/* A transformer changes a key column but not `old_key`, so a change of that key could not find its row. */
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

static bool apply_rules(struct reading *reading, struct queued_batch *queued, struct err *err)
{
    struct batch *batch = &queued->batch;
    struct mapper *mapper = reading->steps->mapper;
    if (queued->pipeline->source == queued->pipeline->read)
        return true;
    if (mapper && !mapper_compute(mapper, batch, err))
        return false;
    if (!accounting_remove_marked(reading->transfer, queued->pipeline, batch, MARKED_BY_RULES, &queued->filtered, err))
        return false;
    if (mapper && !mapper_project(mapper, batch, err))
        return false;
    batch->schema = queued->pipeline->source->schema; /* It has the rules' name for the table. */
    return true;
}

static bool transform(struct reading *reading, struct queued_batch *queued, struct err *err)
{
    struct batch *batch = &queued->batch;
    const struct job_entry *entry = reading->transfer->entry;
    if (!reading->steps->transformers)
        return true;
    int64_t started = clock_nanos();
    for (size_t i = 0; i < entry->transformer_count; i++) {
        const struct transformer_plugin *plugin = transfer_transformer(reading->transfer, i);
        if (!plugin->apply(reading->steps->transformers[i], batch, err))
            return err_wrap(err, "%s", entry->transformers[i].path);
        reject_transformed_old_keys(batch);
        batch->schema = &queued->pipeline->schemas[i + 1];
        if (!accounting_remove_marked(reading->transfer, queued->pipeline, batch, MARKED_BY_TRANSFORMER,
                                      &queued->filtered, err))
            return false;
    }
    run_counters_add(reading->run->totals, &queued->pipeline->counters, &(struct counters){.transformed = batch->rows});
    run_counters_add_time(reading->run->totals, TIMER_TRANSFORMING, started);
    return true;
}

static bool cast_to_target(struct reading *reading, struct queued_batch *queued, struct err *err)
{
    struct batch *batch = &queued->batch;
    for (size_t row = 0; batch->shapes && !reading->transfer->target.takes_ragged && row < batch->rows; row++)
        if (batch->shapes[row].width != batch->schema->count)
            batch_reject(batch, row, NO_COLUMN, "the row has %zu fields, but the target takes %zu",
                         batch->shapes[row].width, batch->schema->count);
    if (!cast_apply(reading->steps->cast, batch, err))
        return false;
    if (queued->pipeline->target && queued->pipeline->target->schema)
        batch->schema = queued->pipeline->target->schema;
    return accounting_remove_marked(reading->transfer, queued->pipeline, batch, MARKED_BY_WRITER, &queued->filtered,
                                    err);
}

static bool keep_to_speed(struct reading *reading, uint64_t rows, uint64_t bytes, struct err *err)
{
    int64_t now = clock_nanos();
    const int64_t due[] = {
        throttle_book(&reading->run->speed->rows, rows, now),
        throttle_book(&reading->run->speed->bytes, bytes, now),
        throttle_book(&reading->speed->rows, rows, now),
        throttle_book(&reading->speed->bytes, bytes, now),
    };
    int64_t latest = MAX_OF(MAX_OF(due[0], due[1]), MAX_OF(due[2], due[3]));
    return latest <= now || supervisor_wait_until(reading->run->supervisor, latest, err);
}

static bool produce(struct reading *reading, struct queued_batch *queued, struct err *err)
{
    struct batch *batch = &queued->batch;
    queued->split = reading->split;
    if (!skip_earlier_rows(reading, batch, &queued->last, err))
        return false;
    /* A split that ends among the skipped rows still sends a last batch, so that the writer finishes it. */
    bool filled = queued->last ? empty_batch(reading, batch, err) : fill_batch(reading, batch, &queued->last, err);
    if (!filled)
        return false;
    queued->pipeline = batch->changes.table ? batch->changes.table->engine : reading->pipeline;
    if (!choose_steps(reading, queued->pipeline, err))
        return false;
    queued->read = batch->rows;
    queued->filtered = 0;
    /* The speed limits protect the source, so they count what was read, whatever becomes of it. */
    struct counters read = {.read = batch->rows, .bytes = batch_value_bytes(batch)};
    run_counters_add(reading->run->totals, &queued->pipeline->counters, &read);
    if (!accounting_remove_marked(reading->transfer, queued->pipeline, batch, MARKED_BY_READER, &queued->filtered, err))
        return false;
    if (!apply_rules(reading, queued, err))
        return false;
    if (!transform(reading, queued, err))
        return false;
    if (!cast_to_target(reading, queued, err))
        return false;
    return keep_to_speed(reading, read.read, read.bytes, err);
}

static bool read_split(struct reading *reading, struct err *err)
{
    struct batch_queue *queue = reading->queue;
    size_t table = reading->transfer->splits.items[reading->split].table;
    if (transfer_drops_rows_of(reading->transfer, table))
        return true;
    if (!choose_steps(reading, reading->pipeline, err))
        return transfer_give_up(reading->transfer, table, err);
    for (bool last = false; !last;) {
        int64_t started = clock_nanos();
        struct queued_batch *queued = queue_take(queue, err);
        if (!queued)
            return false;
        run_counters_add_time(reading->run->totals, TIMER_WAITING_FOR_WRITER, started);
        if (!produce(reading, queued, err) && !transfer_give_up(reading->transfer, table, err)) {
            queue_recycle(queue, queued);
            return false;
        }
        /* A batch of a table that was given up is never written. It tells the writer to let go of the split. */
        last = queued->last || transfer_drops_rows_of(reading->transfer, table);
        bool flush = queued->batch.flush && !queued->last;
        queue_push(queue, queued);
        if (flush && !queue_await_flush(queue, err))
            return false;
    }
    return true;
}

bool read_side_run(const struct saved *saved, struct split_feed *feed, struct batch_queue *queue, struct err *err)
{
    const struct transfer *transfer = saved->transfer;
    struct speed_limits speed = {
        .rows.per_second = transfer->run->job->settings.channel_records_per_second,
        .bytes.per_second = transfer->run->job->settings.channel_bytes_per_second,
    };
    for (;;) {
        size_t split = 0;
        bool found;
        if (!split_feed_next(feed, &split, &found, err))
            return false;
        if (!found)
            break;
        struct reading reading = {
            .transfer = transfer,
            .run = transfer->run,
            .queue = queue,
            .speed = &speed,
            .needs_positions = resume_goes_by_position(saved),
            .split = split,
            .pipeline = &transfer->pipelines[transfer->splits.items[split].table],
            .can_restart = true,
        };
        const struct split_record *record = &saved->records[split];
        if (transfer->source.repeatable)
            reading.to_skip = record->read;
        else if (record->position)
            buf_add_text(&reading.position, record->position);
        bool ok = read_split(&reading, err);
        reading_close(&reading);
        if (!ok)
            return false;
    }
    queue_finish(queue);
    return true;
}
