/* job.setting.keepGoing: a table that fails is given up, and the others go on. */
#include "base/log.h"
#include "engine/run.h"

bool run_keeps_going(const struct run *run)
{
    return run->job->settings.keep_going && run->options.shards < 2 && !run->endless;
}

static bool concerns_whole_run(const struct run *run, const struct err *why)
{
    return !run_keeps_going(run) || run->supervisor.stopping || why->kind == ERR_NONE || why->kind == ERR_CANCELLED ||
           why->kind == ERR_HELD;
}

static const char *find_reason(const struct failures *failures, size_t table)
{
    return table < failures->room ? failures->reasons[table] : NULL;
}

static bool record(struct transfer *transfer, size_t table, const struct err *why)
{
    struct failures *failures = &transfer->failures;
    struct arena *arena = &transfer->run->arena;
    for (; failures->room <= table; failures->room++) {
        const char **grown = (const char **)arena_grow(arena, (void *)failures->reasons, failures->room, sizeof *grown);
        if (!grown)
            return false;
        failures->reasons = grown;
    }
    if (failures->reasons[table])
        return true;
    if (!(failures->reasons[table] = arena_string(arena, why->text)))
        return false;
    if (failures->count++ == 0)
        failures->first = *why;
    return true;
}

bool transfer_give_up(struct transfer *transfer, size_t table, const struct err *why)
{
    struct run *run = transfer->run;
    if (concerns_whole_run(run, why) || transfer->reader->gives_changes)
        return false;
    pthread_mutex_lock(&run->lock);
    bool recorded = record(transfer, table, why);
    pthread_mutex_unlock(&run->lock);
    return recorded;
}

const char *transfer_failure_of(struct transfer *transfer, size_t table)
{
    if (transfer->failures.count == 0)
        return NULL;
    pthread_mutex_lock(&transfer->run->lock);
    const char *reason = find_reason(&transfer->failures, table);
    pthread_mutex_unlock(&transfer->run->lock);
    return reason;
}

bool transfer_drops_rows_of(struct transfer *transfer, size_t table)
{
    return transfer->failures.count > 0 && (!transfer->target.separate || transfer_failure_of(transfer, table));
}

bool transfer_has_survivors(struct transfer *transfer, struct err *err)
{
    size_t failed = transfer->failures.count;
    if (failed == 0 || (transfer->target.separate && failed < transfer->source.table_count))
        return true;
    *err = transfer->failures.first;
    return false;
}

bool transfer_may_end_run(struct transfer *transfer, struct err *err)
{
    for (size_t i = 0; transfer->saved.resumable && transfer->target.transactions && i < transfer->source.table_count;
         i++) {
        if (transfer->pipelines[i].splits > 0 && transfer_failure_of(transfer, i)) {
            log_warn("the run stays unfinished, and the same command goes on with the tables that failed");
            *err = transfer->failures.first;
            return false;
        }
    }
    return true;
}

bool transfer_outlives_failure(struct transfer *transfer, const struct err *why)
{
    struct run *run = transfer->run;
    if (concerns_whole_run(run, why) || (run->job->entry_count == 1 && transfer->failures.count == 0))
        return false;
    if (!transfer->reported && transfer->pipelines)
        ledger_close(transfer, false);
    pthread_mutex_lock(&run->lock);
    bool own_error = transfer->failures.count == 0 || strcmp(why->text, transfer->failures.first.text) != 0;
    bool lined = transfer->reported && transfer->first_line < run->report.table_count;
    if (!lined) {
        transfer->first_line = run->report.table_count;
        ledger_add_line(run, transfer->entry->reader.path, transfer->writer->plugin.name, (struct counters){0}, NULL);
    }
    const char *reason = arena_string(&run->arena, why->text);
    for (size_t i = transfer->first_line; (own_error || !transfer->target.separate) && i < run->report.table_count; i++)
        run->tables[i].error = run->tables[i].error ? run->tables[i].error : reason;
    if (run->first_failure.kind == ERR_NONE)
        run->first_failure = *why;
    pthread_mutex_unlock(&run->lock);
    return true;
}

bool run_check_tables(struct run *run, struct err *err)
{
    const struct table_report *first = NULL;
    size_t failed = 0;
    for (size_t i = 0; i < run->report.table_count; i++) {
        failed += run->tables[i].error != NULL;
        first = first || !run->tables[i].error ? first : &run->tables[i];
    }
    *err = run->first_failure;
    if (!first || (run->report.table_count == 1 && err->kind != ERR_NONE))
        return err->kind == ERR_NONE;
    return err_set(err, err->kind == ERR_NONE ? ERR_FATAL : err->kind, "%zu of %zu tables failed%s %s: %s", failed,
                   run->report.table_count, failed > 1 ? ", the first being" : ":", first->source, first->error);
}
