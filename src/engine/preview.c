#include "engine/preview.h"

#include "base/assert.h"
#include "engine/core/pipeline.h"
#include "rules/mapper.h"

enum { BATCH_BYTES = 1024 * 1024 };

/* Reads a batch, and leaves out the rows that the reader rejects or filters. */
static bool read_batch(const struct transfer *transfer, void *task, const struct table *table, struct batch *batch,
                       bool *end, struct err *err)
{
    if (!supervisor_running(transfer->run->supervisor, err) ||
        !batch_reset(batch, table->schema, SIZE_MAX, BATCH_BYTES, err))
        return false;
    batch->origin = table->name;
    batch->reject_room = SIZE_MAX;
    if (!transfer->reader->next(task, batch, end, err))
        return false;
    if (batch->marked > 0)
        batch_compact(batch);
    return true;
}

static bool apply_rules(struct mapper *mapper, struct batch *batch, struct err *err)
{
    if (!mapper_compute(mapper, batch, err))
        return false;
    batch_compact(batch);
    return mapper_project(mapper, batch, err);
}

static bool preview_split(const struct transfer *transfer, const struct split *split, struct batch *batch,
                          host_preview_fn *visit, void *context, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct read_task request = {split->table, json_parse(&arena, bytes_of(split->json), JSON_STRICT, err), NULL};
    if (!request.split)
        return false;
    void *task = transfer->reader->open(transfer->reader_job, &request, err);
    if (!task)
        return false;
    const struct mapping *mapping = transfer->pipelines[split->table].ruled.mapping;
    struct mapper *mapper = mapping ? mapper_new(mapping, &transfer->rules_host.host, err) : NULL;
    bool ok = !mapping || mapper;
    for (bool end = false; ok && !end;) {
        ok = read_batch(transfer, task, &transfer->source.tables[split->table], batch, &end, err);
        if (ok && mapper)
            ok = apply_rules(mapper, batch, err);
        if (ok)
            visit(context, batch);
    }
    mapper_free(mapper);
    transfer->reader->close_task(task);
    return ok;
}

static void ignore_adjustment(const struct host *host, const char *column, const char *what, uint64_t count)
{
    (void)host, (void)column, (void)what, (void)count;
}

bool preview_rows(struct transfer *transfer, size_t table, host_preview_fn *visit, void *context, struct err *err)
{
    ASSERT_THREAD(transfer->run->planning_thread);
    if (!transfer->source.repeatable || transfer->entry->transformer_count > 0)
        return true;
    /* The run reads these rows again, and the values that the reader adjusts are counted then. */
    struct host *host = &transfer->reader_host.host;
    const struct host_calls *usual = host->calls;
    struct host_calls *uncounted = ARENA_NEW(&transfer->arena, struct host_calls, 1);
    if (!uncounted)
        return err_no_memory(err);
    *uncounted = *usual;
    uncounted->count_change = ignore_adjustment;
    host->calls = transfer->rules_host.host.calls = uncounted;
    struct batch batch = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < transfer->splits.count; i++)
        if (table == ALL_TABLES || transfer->splits.items[i].table == table)
            ok = preview_split(transfer, &transfer->splits.items[i], &batch, visit, context, err);
    batch_free(&batch);
    host->calls = transfer->rules_host.host.calls = usual;
    return ok;
}
