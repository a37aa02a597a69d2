/* The count of every row: read = written + rejected + filtered + skipped. */
#include <inttypes.h>

#include "base/clock.h"
#include "engine/run.h"

static void counters_add(struct counters *sum, const struct counters *more)
{
    sum->read += more->read;
    sum->written += more->written;
    sum->rejected += more->rejected;
    sum->filtered += more->filtered;
    sum->skipped += more->skipped;
    sum->abandoned += more->abandoned;
    sum->bytes += more->bytes;
    sum->rejected_bytes += more->rejected_bytes;
    sum->transformed += more->transformed;
    sum->transform_failed += more->transform_failed;
}

static uint64_t counters_settled(const struct counters *counters)
{
    return counters->written + counters->rejected + counters->filtered + counters->skipped;
}

void ledger_add(struct run *run, struct pipeline *pipeline, const struct counters *counters)
{
    pthread_mutex_lock(&run->lock);
    counters_add(&pipeline->counters, counters);
    counters_add(&run->progress.counters, counters);
    pthread_mutex_unlock(&run->lock);
}

void ledger_add_time(struct run *run, double *seconds, int64_t since)
{
    double elapsed = (double)(clock_nanos() - since) / NANOS_PER_SECOND;
    pthread_mutex_lock(&run->lock);
    *seconds += elapsed;
    pthread_mutex_unlock(&run->lock);
}

uint64_t *ledger_own_rejects(const struct run *run, struct pipeline *pipeline)
{
    return run_keeps_going(run) ? &pipeline->rejected : NULL;
}

bool ledger_settle(struct run *run, struct pipeline *pipeline, struct parcel *parcel, const char *stage,
                   struct err *err)
{
    struct batch *batch = &parcel->batch;
    if (batch->marked == 0)
        return true;
    struct counters counters = {0};
    for (size_t row = 0; row < batch->rows; row++)
        counters.filtered += batch->fates[row] == ROW_FILTERED;
    parcel->filtered += counters.filtered;
    struct reject_origin origin = {pipeline->source->schema, pipeline->masks, stage, 0};
    if (strcmp(stage, "writer") == 0)
        origin.steps_done = SIZE_MAX;
    else if (strcmp(stage, "transformer") == 0) /* The batch already has the schema after the step that rejected. */
        origin.steps_done = (size_t)(batch->schema - pipeline->schemas) - 1;
    bool ok = counters.filtered == batch->marked ||
              rejects_record(&run->rejects, ledger_own_rejects(run, pipeline), batch, &origin, &counters, err);
    /* At once, so that the channels which this stops do not report first. */
    if (!ok && err->kind != ERR_CANCELLED && !run_keeps_going(run))
        supervisor_fail(&run->supervisor, err);
    if (strcmp(stage, "transformer") == 0) {
        counters.transformed = counters.filtered;
        counters.transform_failed = counters.rejected;
    }
    ledger_add(run, pipeline, &counters);
    batch_compact(batch);
    return ok;
}

bool ledger_check(struct transfer *transfer, struct err *err)
{
    size_t table = 0;
    for (const struct pipeline *pipeline = transfer->pipelines; pipeline; pipeline = pipeline->next, table++) {
        if (pipeline->counters.read != counters_settled(&pipeline->counters) && !transfer_failure_of(transfer, table))
            return err_set(err, ERR_FATAL,
                           "%s: %" PRIu64 " rows were read, but %" PRIu64
                           " are accounted for; this is a fault in Rowferry",
                           pipeline->source->name, pipeline->counters.read, counters_settled(&pipeline->counters));
    }
    return true;
}

void ledger_skip_deferred(struct transfer *transfer, uint64_t rows)
{
    struct run *run = transfer->run;
    pthread_mutex_lock(&run->lock);
    for (struct pipeline *pipeline = transfer->pipelines; pipeline; pipeline = pipeline->next) {
        uint64_t share = MIN_OF(rows, pipeline->deferred);
        struct counters moved = {.written = -share, .skipped = share};
        counters_add(&pipeline->counters, &moved);
        counters_add(&run->progress.counters, &moved);
        pipeline->deferred -= share;
        rows -= share;
    }
    pthread_mutex_unlock(&run->lock);
}

static void abandon_unsettled(struct counters *counters, uint64_t undone)
{
    counters->written -= undone;
    counters->abandoned += counters->read - counters_settled(counters);
    counters->read = counters_settled(counters);
}

void ledger_add_line(struct run *run, const char *source, const char *target, struct counters counters,
                     const char *error)
{
    size_t count = run->report.table_count;
    struct table_report *tables = arena_grow(&run->arena, run->tables, count, sizeof *tables);
    source = arena_string(&run->arena, source);
    target = arena_string(&run->arena, target);
    if (!tables || !source || !target)
        return; /* The totals still stand. */
    tables[run->report.table_count++] = (struct table_report){source, target, counters, error};
    run->report.tables = run->tables = tables;
}

static bool add_to_line(struct run *run, size_t first_line, const struct pipeline *pipeline)
{
    for (size_t i = first_line; i < run->report.table_count; i++) {
        if (pipeline->target && strcmp(run->tables[i].target, pipeline->target->name) == 0) {
            counters_add(&run->tables[i].counters, &pipeline->counters);
            return true;
        }
    }
    return false;
}

void ledger_close(struct transfer *transfer, bool finished)
{
    struct run *run = transfer->run;
    pthread_mutex_lock(&run->lock);
    uint64_t undone = 0;
    size_t first_line = transfer->first_line = run->report.table_count, table = 0;
    transfer->reported = true;
    for (struct pipeline *pipeline = transfer->pipelines; pipeline; pipeline = pipeline->next, table++) {
        const char *error = table < transfer->failures.room ? transfer->failures.reasons[table] : NULL;
        uint64_t lost = finished && !error ? 0 : pipeline->deferred;
        abandon_unsettled(&pipeline->counters, lost);
        undone += lost;
        /* A table of changes that was described twice has one line, and one that got no change has none. */
        if (!transfer->reader->gives_changes ||
            (pipeline->counters.read + pipeline->counters.abandoned > 0 && !add_to_line(run, first_line, pipeline)))
            ledger_add_line(run, pipeline->source->name,
                            pipeline->target ? pipeline->target->name : transfer->writer->plugin.name,
                            pipeline->counters, error);
    }
    abandon_unsettled(&run->progress.counters, undone);
    pthread_mutex_unlock(&run->lock);
}

struct run_progress ledger_progress(struct run *run)
{
    pthread_mutex_lock(&run->lock);
    struct run_progress progress = run->progress;
    if (run->moving_since)
        progress.seconds = (double)(clock_nanos() - run->moving_since) / NANOS_PER_SECOND;
    pthread_mutex_unlock(&run->lock);
    return progress;
}
