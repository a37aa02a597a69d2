#include "engine/plan.h"

#include <stdlib.h>

#include "base/assert.h"
#include "data/coerce/cast.h"
#include "engine/core/pipeline.h"
#include "engine/host.h"
#include "engine/progress/cursors.h"
#include "engine/progress/leftovers.h"
#include "engine/progress/own_cursor.h"
#include "engine/progress/resume.h"
#include "engine/progress/store.h"
#include "engine/progress/zone_choice.h"
#include "engine/ruling.h"

static void init_side_host(struct transfer *transfer, struct plugin_host *host, const char *side,
                           const struct job_step *step, const struct job_step *peer)
{
    plugin_host_init(host, transfer->run, side, step->path, peer);
    host->transfer = transfer;
    host->host.parameters = step->parameters;
    host->host.changes = transfer->reader->gives_changes;
}

static bool init_hosts(struct transfer *transfer, struct err *err)
{
    const struct run_context *run = transfer->run;
    const struct job_entry *entry = transfer->entry;
    init_side_host(transfer, &transfer->reader_host, "reader", &entry->reader, &entry->writer);
    init_side_host(transfer, &transfer->writer_host, "writer", &entry->writer, &entry->reader);
    /* The reader cuts its splits for the channels of all shards. */
    transfer->reader_host.host.channels *= MAX_OF(run->options.shards, 1);
    plugin_host_init(&transfer->state_host, run, "state store", "job.setting.state", NULL);
    /* To `verify`, what rules make of a value is meant, as with a transformer. */
    plugin_host_init(&transfer->rules_host, run, "transformer", "job.tables", &entry->reader);
    transfer->transformer_hosts = ARENA_NEW(&transfer->arena, struct plugin_host, entry->transformer_count);
    if (!transfer->transformer_hosts)
        return err_no_memory(err);
    for (size_t i = 0; i < entry->transformer_count; i++)
        plugin_host_init(&transfer->transformer_hosts[i], run, "transformer", entry->transformers[i].path,
                         &entry->reader);
    return true;
}

static bool create_plugins(struct transfer *transfer, struct err *err)
{
    const struct job_entry *entry = transfer->entry;
    if (transfer->reader->gives_changes && !transfer->writer->find_table)
        return err_set(
            err, ERR_CONFIG,
            "%s: %s takes only rows, and %s gives changes, which the writers of databases, Hudi and SQL files take",
            entry->writer.path, transfer->writer->plugin.name, transfer->reader->plugin.name);
    if (!ruling_check_entry(transfer, err))
        return false;
    transfer->reader_job = transfer->reader->create(entry->reader.config, &transfer->reader_host.host, err);
    if (!transfer->reader_job)
        return false;
    for (size_t i = 0; i < entry->transformer_count; i++)
        if (!pipeline_try_transformer(transfer, i, NULL, err))
            return false;
    transfer->writer_job = transfer->writer->create(entry->writer.config, &transfer->writer_host.host, err);
    if (!transfer->writer_job)
        return false;
    if (transfer->run->job->settings.incremental && !transfer->reader->advance)
        return err_set(err, ERR_CONFIG, "job.setting.incremental: %s has no cursor column; it needs a database reader",
                       transfer->reader->plugin.name);
    return true;
}

bool plan_open(struct entry_plan *plan, const struct run_context *run, size_t index, struct err *err)
{
    ASSERT_THREAD(run->planning_thread);
    const struct job_entry *entry = &run->job->entries[index];
    plan->transfer = (struct transfer){
        .run = run,
        .entry = entry,
        .index = index,
        .reader = (const struct reader_plugin *)entry->reader.plugin,
        .writer = (const struct writer_plugin *)entry->writer.plugin,
        .failures = failures_new(),
    };
    plan->saved = (struct saved){.transfer = &plan->transfer};
    if (!plan->transfer.failures)
        return err_no_memory(err);
    if (!init_hosts(&plan->transfer, err) || !create_plugins(&plan->transfer, err))
        return false;
    return resume_open_store(&plan->saved, err);
}

void plan_close(struct entry_plan *plan)
{
    struct transfer *transfer = &plan->transfer;
    if (!transfer->run)
        return;
    ASSERT_THREAD(transfer->run->planning_thread);
    progress_close_store(&plan->saved);
    if (transfer->writer_job)
        transfer->writer->close(transfer->writer_job);
    if (transfer->reader_job)
        transfer->reader->close(transfer->reader_job);
    failures_free(transfer->failures);
    arena_free(&transfer->change_arena);
    arena_free(&transfer->arena);
    *plan = (struct entry_plan){0};
}

/* Passes the writer's filter to the reader. A saved plan keeps the filter that the target gave before any row was
 * written. */
static bool push_filter_down(struct entry_plan *plan, struct err *err)
{
    struct transfer *transfer = &plan->transfer;
    const struct json *filter = json_get(plan->saved.unfinished, "narrowing");
    if (!resume_has_plan(&plan->saved) && transfer->writer->ask_for_narrowing) {
        if (!transfer->writer->ask_for_narrowing(transfer->writer_job, &transfer->pushdown, err))
            return false;
        if (transfer->pushdown) {
            filter = json_parse(&transfer->arena, bytes_of(transfer->pushdown), JSON_STRICT, err);
            if (!filter)
                return false;
        }
    }
    if (!filter)
        return true;
    if (!transfer->reader->narrow)
        return err_set(err, ERR_CONFIG, "%s: it has SQL for the reader, but %s reads no database",
                       transfer->entry->writer.path, transfer->reader->plugin.name);
    return transfer->reader->narrow(transfer->reader_job, filter, err);
}

bool plan_describe_source(struct entry_plan *plan, struct err *err)
{
    struct transfer *transfer = &plan->transfer;
    ASSERT_THREAD(transfer->run->planning_thread);
    if (!push_filter_down(plan, err))
        return false;
    if (!transfer->reader->describe(transfer->reader_job, &transfer->source, err))
        return false;
    size_t count = transfer->source.table_count;
    struct table *tables = ARENA_NEW(&transfer->arena, struct table, count);
    struct pipeline *pipelines = ARENA_NEW(&transfer->arena, struct pipeline, count);
    if (!tables || !pipelines)
        return err_no_memory(err);
    for (size_t i = 0; i < count; i++)
        pipelines[i].read = pipelines[i].source = &transfer->source.tables[i];
    if (!ruling_apply(transfer, pipelines, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        pipelines[i].next = i + 1 < count ? &pipelines[i + 1] : NULL;
        if (i > 0 && pipelines[i].source->schema == pipelines[i - 1].source->schema) {
            pipelines[i].schemas = pipelines[i - 1].schemas;
            pipelines[i].masks = pipelines[i].read_masks = pipelines[i - 1].masks;
        } else if (!pipeline_plan(transfer, &pipelines[i], !transfer->reader->gives_changes, &transfer->arena, err)) {
            return false;
        }
        tables[i] =
            (struct table){pipelines[i].source->name, &pipelines[i].schemas[transfer->entry->transformer_count]};
    }
    transfer->pipelines = count > 0 ? pipelines : NULL;
    transfer->endless = transfer->writer_host.host.endless = transfer->state_host.host.endless =
        transfer->source.endless;
    transfer->transformed = (struct source){.tables = tables,
                                            .filtered = transfer->source.filtered,
                                            .table_count = count,
                                            .repeatable = transfer->source.repeatable,
                                            .found = transfer->source.found,
                                            .catalogued = transfer->source.catalogued,
                                            .resumed = resume_has_plan(&plan->saved)};
    return cursors_recall(&plan->saved, &transfer->transformed.earlier, err);
}

bool plan_describe_target(struct entry_plan *plan, struct err *err)
{
    struct transfer *transfer = &plan->transfer;
    ASSERT_THREAD(transfer->run->planning_thread);
    transfer->target = (struct target){0};
    if (!transfer->writer->describe(transfer->writer_job, &transfer->transformed, &transfer->target, err))
        return false;
    transfer->target.transactions &= !plan->saved.one_transaction;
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
    if (!transfer_has_survivors(transfer, err))
        return false;
    return zone_choose(&plan->saved, err);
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

static bool make_splits(struct entry_plan *plan, struct err *err)
{
    struct transfer *transfer = &plan->transfer;
    if (!cursors_advance(&plan->saved, json_get(plan->saved.document, "cursors"), err))
        return false;
    if (!transfer->reader->split(transfer->reader_job, &transfer->splits, err))
        return false;
    return leftovers_add_splits(&plan->saved, err);
}

static bool list_pending_splits(struct entry_plan *plan, struct err *err)
{
    struct transfer *transfer = &plan->transfer;
    size_t *pending = ARENA_NEW(&transfer->arena, size_t, transfer->splits.count);
    if (!pending)
        return err_no_memory(err);
    size_t count = 0;
    for (size_t i = 0; i < transfer->source.table_count; i++)
        transfer->pipelines[i].splits = 0;
    for (size_t i = 0; i < transfer->splits.count; i++) {
        if (plan->saved.records[i].finished)
            continue;
        pending[count++] = i;
        transfer->pipelines[transfer->splits.items[i].table].splits++;
    }
    /* One channel keeps the job's order, which decides which duplicate wins. */
    if (transfer->run->job->settings.channels > 1)
        qsort_r(pending, count, sizeof *pending, larger_first, &transfer->splits);
    transfer->pending = pending;
    transfer->pending_count = count;
    return true;
}

/* The writer names a field of the rows as it gets them, so the reader is told only where those are its own. */
static bool pass_on_wanted_rows(const struct transfer *transfer, struct err *err)
{
    for (size_t i = 0; transfer->target.wanted && transfer->reader->want_rows && i < transfer->source.table_count;
         i++) {
        const struct wanted_rows *wanted = &transfer->target.wanted[i];
        bool as_read = transfer->transformed.tables[i].schema->fields == transfer->source.tables[i].schema->fields;
        if (wanted->ids && as_read && !transfer->reader->want_rows(transfer->reader_job, i, wanted, err))
            return false;
    }
    return true;
}

bool plan_split(struct entry_plan *plan, struct err *err)
{
    ASSERT_THREAD(plan->transfer.run->planning_thread);
    if (!pass_on_wanted_rows(&plan->transfer, err))
        return false;
    bool ok = resume_has_plan(&plan->saved) ? resume_restore_plan(&plan->saved, err) : make_splits(plan, err);
    if (!ok || !own_cursor_check_splits(&plan->saved, err))
        return false;
    if (!list_pending_splits(plan, err))
        return false;
    return transfer_has_survivors(&plan->transfer, err);
}
