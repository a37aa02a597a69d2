/* Reading a source ahead of the run, for a writer that must know its values before it can make their table. */
#include "engine/run.h"

enum { BATCH_BYTES = 1024 * 1024 };

static bool preview_split(struct transfer *transfer, const struct split *split, struct batch *batch,
                          host_preview_fn *visit, void *context, struct err *err)
{
    AUTO_ARENA arena = {0};
    const struct table *table = &transfer->source.tables[split->table];
    struct read_task request = {split->table, json_parse(&arena, bytes_of(split->json), JSON_STRICT, err), NULL};
    void *task = request.split ? transfer->reader->open(transfer->reader_job, &request, err) : NULL;
    bool ok = task != NULL;
    for (bool end = false; ok && !end;) {
        ok = supervisor_running(&transfer->run->supervisor, err) &&
             batch_reset(batch, table->schema, SIZE_MAX, BATCH_BYTES, err);
        batch->origin = table->name;
        batch->reject_room = SIZE_MAX;
        ok = ok && transfer->reader->next(task, batch, &end, err);
        if (ok && batch->marked > 0)
            batch_compact(batch);
        if (ok)
            visit(context, batch);
    }
    if (task)
        transfer->reader->close_task(task);
    return ok;
}

static void ignore_change(const struct host *host, const char *column, const char *change, uint64_t count)
{
    (void)host, (void)column, (void)change, (void)count;
}

bool transfer_preview(struct transfer *transfer, size_t table, host_preview_fn *visit, void *context, struct err *err)
{
    if (!transfer->source.repeatable || transfer->entry->transformer_count > 0)
        return true;
    /* The run reads these rows again, and counts then what the reader changes in them. */
    struct host *host = &transfer->reader_host.host;
    const struct host_calls *usual = host->calls;
    struct host_calls *uncounted = ARENA_NEW(&transfer->arena, struct host_calls, 1);
    if (!uncounted)
        return err_no_memory(err);
    *uncounted = *usual;
    uncounted->count_change = ignore_change;
    host->calls = uncounted;
    struct batch batch = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < transfer->splits.count; i++)
        if (table == ALL_TABLES || transfer->splits.items[i].table == table)
            ok = preview_split(transfer, &transfer->splits.items[i], &batch, visit, context, err);
    batch_free(&batch);
    host->calls = usual;
    return ok;
}
