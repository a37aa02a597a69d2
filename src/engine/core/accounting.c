#include "engine/core/accounting.h"

#include <inttypes.h>

#include "base/assert.h"

static struct reject_origin origin_of(const struct pipeline *pipeline, const struct batch *batch, enum row_stage stage)
{
    struct reject_origin origin = {pipeline->source->schema, pipeline->masks, "transformer", 0};
    if (stage == MARKED_BY_READER || stage == MARKED_BY_RULES) {
        origin = (struct reject_origin){pipeline->read->schema, pipeline->read_masks,
                                        stage == MARKED_BY_RULES ? "rules" : "reader", 0};
    } else if (stage == MARKED_BY_WRITER) {
        origin.stage = "writer";
        origin.steps_done = SIZE_MAX;
    } else {
        /* The batch already has the schema after the step that rejected. */
        origin.steps_done = (size_t)(batch->schema - pipeline->schemas) - 1;
    }
    return origin;
}

bool accounting_remove_marked(const struct transfer *transfer, struct pipeline *pipeline, struct batch *batch,
                              enum row_stage stage, uint64_t *filtered, struct err *err)
{
    const struct run_context *run = transfer->run;
    if (batch->marked == 0)
        return true;
    struct counters removed = {0};
    for (size_t row = 0; row < batch->rows; row++)
        removed.filtered += batch->fates[row] == ROW_FILTERED;
    *filtered += removed.filtered;

    bool limit_per_table = transfer_keeps_going(transfer), ok = true;
    if (removed.filtered < batch->marked) {
        struct reject_origin origin = origin_of(pipeline, batch, stage);
        ok = rejects_record(run->rejects, limit_per_table ? &pipeline->rejected : NULL, batch, &origin, &removed, err);
    }
    /* The run is stopped here and now. Otherwise another channel that meets the crossed limit could report first. */
    if (!ok && err->kind != ERR_CANCELLED && !limit_per_table)
        supervisor_fail(run->supervisor, err);
    if (stage == MARKED_BY_TRANSFORMER) {
        removed.transformed = removed.filtered;
        removed.transform_failed = removed.rejected;
    }
    run_counters_add(run->totals, &pipeline->counters, &removed);
    batch_compact(batch);
    return ok;
}

size_t accounting_reject_room(const struct transfer *transfer, const struct pipeline *pipeline)
{
    return rejects_room(transfer->run->rejects, transfer_keeps_going(transfer) ? &pipeline->rejected : NULL);
}

bool accounting_close_rejects(const struct transfer *transfer, struct err *err)
{
    const struct run_context *run = transfer->run;
    struct counters total = run_counters_snapshot(run->totals).counters;
    if (!rejects_check_fraction(run->rejects, &total, err))
        return false;
    return rejects_sync(run->rejects, err);
}

void accounting_skip_deferred(const struct transfer *transfer, uint64_t rows)
{
    for (struct pipeline *pipeline = transfer->pipelines; pipeline; pipeline = pipeline->next)
        rows -= run_counters_skip_deferred(transfer->run->totals, &pipeline->counters, rows);
}

bool accounting_reject_written(const struct transfer *transfer, size_t table, struct batch *batch, struct err *err)
{
    struct pipeline *pipeline = &transfer->pipelines[table];
    uint64_t filtered = 0;
    run_counters_take_back(transfer->run->totals, &pipeline->counters, batch->marked);
    if (!accounting_remove_marked(transfer, pipeline, batch, MARKED_BY_WRITER, &filtered, err))
        return false;
    return accounting_close_rejects(transfer, err);
}

bool accounting_check(const struct transfer *transfer, struct err *err)
{
    ASSERT_THREAD(transfer->run->planning_thread);
    size_t table = 0;
    for (const struct pipeline *pipeline = transfer->pipelines; pipeline; pipeline = pipeline->next, table++) {
        const struct counters *rows = &pipeline->counters.rows;
        if (rows->read != counters_accounted(rows) && !transfer_failure_of(transfer, table))
            return err_set(err, ERR_FATAL,
                           "%s: %" PRIu64 " rows were read, but %" PRIu64
                           " are accounted for; this is a fault in Rowferry",
                           pipeline->source->name, rows->read, counters_accounted(rows));
    }
    return true;
}
