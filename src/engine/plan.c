/* Everything that can be checked before the first destructive step. */
#include <stdlib.h>

#include "data/coerce/cast.h"
#include "engine/own_cursor.h"
#include "engine/run.h"
#include "engine/zone_choice.h"

static const struct transformer_plugin *transformer_of(const struct transfer *transfer, size_t index)
{
    return (const struct transformer_plugin *)transfer->entry->transformers[index].plugin;
}

static bool try_transformer(struct transfer *transfer, size_t index, struct schema *schema, struct err *err)
{
    const struct transformer_plugin *plugin = transformer_of(transfer, index);
    void *self = plugin->open(transfer->entry->transformers[index].config, &transfer->transformer_hosts[index].host,
                              schema, err);
    if (self)
        plugin->close(self);
    return self != NULL;
}

bool transfer_open(struct transfer *transfer, struct run *run, size_t index, struct err *err)
{
    const struct job_entry *entry = &run->job->entries[index];
    *transfer = (struct transfer){
        .run = run,
        .entry = entry,
        .index = index,
        .reader = (const struct reader_plugin *)entry->reader.plugin,
        .writer = (const struct writer_plugin *)entry->writer.plugin,
    };
    pthread_mutex_init(&transfer->ack_lock, NULL);
    pthread_mutex_init(&transfer->shards.lock, NULL);
    plugin_host_init(&transfer->reader_host, run, "reader", entry->reader.path, &entry->writer);
    plugin_host_init(&transfer->writer_host, run, "writer", entry->writer.path, &entry->reader);
    transfer->reader_host.host.parameters = entry->reader.parameters;
    transfer->writer_host.host.parameters = entry->writer.parameters;
    transfer->reader_host.transfer = transfer->writer_host.transfer = transfer;
    transfer->reader_host.host.changes = transfer->writer_host.host.changes = transfer->reader->gives_changes;
    if (transfer->reader->gives_changes && !transfer->writer->find_table)
        return err_set(
            err, ERR_CONFIG,
            "%s: %s takes only rows, and %s gives changes, which the writers of databases, Hudi and SQL files take",
            entry->writer.path, transfer->writer->plugin.name, transfer->reader->plugin.name);
    transfer->transformer_hosts = ARENA_NEW(&transfer->arena, struct plugin_host, entry->transformer_count);
    if (!transfer->transformer_hosts)
        return err_no_memory(err);

    transfer->reader_host.host.channels *= MAX_OF(run->options.shards, 1);
    transfer->reader_job = transfer->reader->create(entry->reader.config, &transfer->reader_host.host, err);
    if (!transfer->reader_job)
        return false;
    for (size_t i = 0; i < entry->transformer_count; i++) {
        plugin_host_init(&transfer->transformer_hosts[i], run, "transformer", entry->transformers[i].path,
                         &entry->reader);
        if (!try_transformer(transfer, i, NULL, err))
            return false;
    }
    transfer->writer_job = transfer->writer->create(entry->writer.config, &transfer->writer_host.host, err);
    if (!transfer->writer_job)
        return false;
    bool incremental = run->job->settings.increment.column != NULL;
    if (incremental && !transfer->reader->advance)
        return err_set(err, ERR_CONFIG, "job.setting.incremental: %s has no cursor column; it needs a database reader",
                       transfer->reader->plugin.name);
    return saved_open_store(transfer, err);
}

void transfer_close(struct transfer *transfer)
{
    if (!transfer->run)
        return;
    if (transfer->saved.store)
        transfer->saved.store->calls->close(transfer->saved.store);
    if (transfer->writer_job)
        transfer->writer->close(transfer->writer_job);
    if (transfer->reader_job)
        transfer->reader->close(transfer->reader_job);
    pthread_mutex_destroy(&transfer->ack_lock);
    pthread_mutex_destroy(&transfer->shards.lock);
    arena_free(&transfer->shards.arena);
    arena_free(&transfer->change_arena);
    arena_free(&transfer->arena);
    *transfer = (struct transfer){0};
}

bool schema_copy(struct schema *copy, const struct schema *schema, struct arena *arena, struct err *err)
{
    *copy = *schema;
    copy->fields = ARENA_NEW(arena, struct field, schema->count);
    if (!copy->fields)
        return err_no_memory(err);
    memcpy(copy->fields, schema->fields, schema->count * sizeof *copy->fields);
    return true;
}

static bool trace_schemas(struct transfer *transfer, struct pipeline *pipeline, bool transformed, struct arena *arena,
                          struct err *err)
{
    size_t steps = transfer->entry->transformer_count;
    struct schema *schemas = ARENA_NEW(arena, struct schema, steps + 1);
    if (!schemas)
        return err_no_memory(err);
    schemas[0] = *pipeline->source->schema;
    for (size_t i = 0; i < steps; i++)
        if (!schema_copy(&schemas[i + 1], &schemas[i], arena, err) ||
            (transformed && schemas[0].count > 0 && !try_transformer(transfer, i, &schemas[i + 1], err)))
            return false;
    pipeline->schemas = schemas;
    return masks_find(transfer->entry, transformed ? &schemas[0] : NULL, &pipeline->masks, arena, err);
}

/* A saved plan keeps the answer that the target gave before any row was written. */
static bool narrow(struct transfer *transfer, struct err *err)
{
    const struct json *narrowing = json_get(transfer->saved.run, "narrowing");
    if (!resume_has_plan(transfer) && transfer->writer->ask_for_narrowing) {
        if (!transfer->writer->ask_for_narrowing(transfer->writer_job, &transfer->narrowing, err))
            return false;
        if (transfer->narrowing &&
            !(narrowing = json_parse(&transfer->arena, bytes_of(transfer->narrowing), JSON_STRICT, err)))
            return false;
    }
    if (narrowing && !transfer->reader->narrow)
        return err_set(err, ERR_CONFIG, "%s: it has SQL for the reader, but %s reads no database",
                       transfer->entry->writer.path, transfer->reader->plugin.name);
    return !narrowing || transfer->reader->narrow(transfer->reader_job, narrowing, err);
}

bool transfer_describe_source(struct transfer *transfer, struct err *err)
{
    if (!narrow(transfer, err) || !transfer->reader->describe(transfer->reader_job, &transfer->source, err))
        return false;
    size_t count = transfer->source.table_count;
    struct table *tables = ARENA_NEW(&transfer->arena, struct table, count);
    struct pipeline *pipelines = ARENA_NEW(&transfer->arena, struct pipeline, count);
    if (!tables || !pipelines)
        return err_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        pipelines[i].source = &transfer->source.tables[i];
        pipelines[i].next = i + 1 < count ? &pipelines[i + 1] : NULL;
        if (i > 0 && pipelines[i].source->schema == pipelines[i - 1].source->schema) {
            pipelines[i].schemas = pipelines[i - 1].schemas;
            pipelines[i].masks = pipelines[i - 1].masks;
        } else if (!trace_schemas(transfer, &pipelines[i], !transfer->reader->gives_changes, &transfer->arena, err)) {
            return false;
        }
        tables[i] =
            (struct table){pipelines[i].source->name, &pipelines[i].schemas[transfer->entry->transformer_count]};
    }
    transfer->pipelines = count > 0 ? pipelines : NULL;
    transfer->run->endless = transfer->writer_host.host.endless = transfer->state_host.host.endless =
        transfer->source.endless;
    transfer->transformed = (struct source){.tables = tables,
                                            .table_count = count,
                                            .repeatable = transfer->source.repeatable,
                                            .found = transfer->source.found,
                                            .resumed = resume_has_plan(transfer)};
    return true;
}

bool transfer_describe_target(struct transfer *transfer, struct err *err)
{
    transfer->target = (struct target){0};
    if (!transfer->writer->describe(transfer->writer_job, &transfer->transformed, &transfer->target, err))
        return false;
    transfer->target.transactions &= !transfer->saved.one_transaction;
    transfer->target.fit.exact |= transfer->run->job->settings.exact;
    if (transfer->source.endless && !transfer->target.transactions)
        return err_set(err, ERR_CONFIG, "%s: %s stores its rows only when the job ends, and this reader never ends",
                       transfer->entry->writer.path, transfer->writer->plugin.name);
    for (size_t i = 0; transfer->target.tables && i < transfer->source.table_count; i++) {
        const struct table *from = &transfer->transformed.tables[i];
        const struct table *to = &transfer->target.tables[i];
        transfer->pipelines[i].target = to;
        if (!to->schema || transfer_failure_of(transfer, i) || cast_check(from->schema, to->schema, err))
            continue;
        err_prefix(err, "%s.column: %s into %s", transfer->entry->writer.path, from->name, to->name);
        if (!transfer_give_up(transfer, i, err))
            return false;
    }
    return transfer_has_survivors(transfer, err) && transfer_choose_zone(transfer, err);
}

bool transfer_find_table(struct transfer *transfer, const struct table_request *request,
                         const struct change_table **table, struct err *err)
{
    struct change_table *found = NULL;
    for (int attempts = 0; !transfer->writer->find_table(transfer->writer_job, request, &found, err);)
        if (!run_retry(transfer->run, &attempts, err))
            return false;
    *table = found;
    if (!found)
        return true;
    struct table *both_sides = ARENA_NEW(&transfer->change_arena, struct table, 1);
    struct pipeline *pipeline = ARENA_NEW(&transfer->change_arena, struct pipeline, 1);
    if (!both_sides || !pipeline)
        return err_no_memory(err);
    *both_sides = (struct table){found->name, &found->schema};
    pipeline->source = pipeline->target = both_sides;
    if (!trace_schemas(transfer, pipeline, true, &transfer->change_arena, err))
        return err_wrap(err, "the changes of %s", found->name);
    struct pipeline *last = transfer->pipelines;
    while (last->next)
        last = last->next;
    last->next = pipeline;
    found->engine = pipeline;
    return true;
}

static int larger_first(const void *left, const void *right, void *context)
{
    const struct splits *splits = context;
    size_t a = *(const size_t *)left;
    size_t b = *(const size_t *)right;
    if (splits->items[a].size != splits->items[b].size)
        return splits->items[a].size > splits->items[b].size ? -1 : 1;
    return a < b ? -1 : 1;
}

static bool plan_splits(struct transfer *transfer, struct err *err)
{
    if (!resume_advance(transfer, json_get(transfer->saved.document, "cursors"), err) ||
        !transfer->reader->split(transfer->reader_job, &transfer->splits, err))
        return false;
    transfer->saved.records = ARENA_NEW(&transfer->arena, struct split_record, transfer->splits.count);
    return transfer->saved.records || err_no_memory(err);
}

bool transfer_split(struct transfer *transfer, struct err *err)
{
    if (!(resume_has_plan(transfer) ? resume_restore_plan : plan_splits)(transfer, err) ||
        !own_cursor_check_splits(transfer, err))
        return false;
    transfer->queue = ARENA_NEW(&transfer->arena, size_t, transfer->splits.count);
    if (!transfer->queue)
        return err_no_memory(err);
    transfer->queued = 0;
    for (size_t i = 0; i < transfer->source.table_count; i++)
        transfer->pipelines[i].splits = 0;
    for (size_t i = 0; i < transfer->splits.count; i++) {
        if (transfer->saved.records[i].finished)
            continue;
        transfer->queue[transfer->queued++] = i;
        transfer->pipelines[transfer->splits.items[i].table].splits++;
    }
    /* One channel keeps the job's order, which decides which duplicate wins. */
    if (transfer->run->job->settings.channels > 1)
        qsort_r(transfer->queue, transfer->queued, sizeof *transfer->queue, larger_first, &transfer->splits);
    return transfer_has_survivors(transfer, err);
}
