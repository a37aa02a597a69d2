#include "engine/host.h"

#include "base/clock.h"
#include "engine/core/accounting.h"
#include "engine/define.h"
#include "engine/preview.h"

static const struct run_context *run_of(const struct host *host)
{
    return ((const struct plugin_host *)host)->run;
}

/* NULL unless the host is a reader's or a writer's. */
static struct transfer *transfer_of(const struct host *host)
{
    return ((const struct plugin_host *)host)->transfer;
}

static bool stopping(const struct host *host)
{
    return supervisor_is_stopping(run_of(host)->supervisor);
}

static bool pause_for(const struct host *host, int64_t milliseconds, struct err *err)
{
    return supervisor_wait_until(run_of(host)->supervisor, clock_nanos() + milliseconds * NANOS_PER_MILLI, err);
}

static void count_adjusted(const struct host *host, const char *column, const char *what, uint64_t count)
{
    const struct run_context *run = run_of(host);
    const struct adjustment_report adjustment = {column, what, count};
    if (run->options.on_adjustment)
        run->options.on_adjustment(run->options.context, host, &adjustment);
    /* No value may be adjusted in silence, so a count that cannot be kept stops the run. */
    if (!report_add_adjustment(run->report, &adjustment)) {
        struct err err;
        err_no_memory(&err);
        supervisor_fail(run->supervisor, &err);
    }
}

static bool find_table(const struct host *host, const struct table_request *request, const struct change_table **table,
                       struct err *err)
{
    return pipeline_add_change_table(transfer_of(host), request, table, err);
}

static void report_lag(const struct host *host, uint64_t messages)
{
    run_counters_set_lag(run_of(host)->totals, messages);
}

static bool give_up_table(const struct host *host, size_t table, const struct err *why)
{
    struct transfer *transfer = transfer_of(host);
    return transfer && transfer_give_up(transfer, table, why);
}

static bool table_is_given_up(const struct host *host, size_t table)
{
    struct transfer *transfer = transfer_of(host);
    if (!transfer)
        return false;
    /* The reader must make no splits for a table that still has those of an earlier run. */
    bool has_splits = host == &transfer->reader_host.host && transfer->pipelines && transfer->pipelines[table].leftover;
    return has_splits || transfer_failure_of(transfer, table);
}

static bool preview(const struct host *host, size_t table, host_preview_fn *visit, void *context, struct err *err)
{
    struct transfer *transfer = transfer_of(host);
    return !transfer || preview_rows(transfer, table, visit, context, err);
}

static bool define(const struct host *host, size_t table, unsigned risks, struct table_definition *definition,
                   struct err *err)
{
    struct transfer *transfer = transfer_of(host);
    return transfer ? define_source_table(transfer, table, risks, definition, err)
                    : err_set(err, ERR_FATAL, "only a writer can ask for a table's definition");
}

static void leave_out(const struct host *host, const char *table, const char *what)
{
    report_add_omission(run_of(host)->report, table, what);
}

static void count_skipped(const struct host *host, uint64_t rows)
{
    accounting_skip_deferred(transfer_of(host), rows);
}

static bool reject_written(const struct host *host, size_t table, struct batch *batch, struct err *err)
{
    return accounting_reject_written(transfer_of(host), table, batch, err);
}

static struct watch *new_watch(const struct host *host, int64_t limit_ms, watch_interrupt_fn *interrupt, void *context)
{
    return supervisor_watch(run_of(host)->supervisor, host, limit_ms, interrupt, context);
}

void plugin_host_init(struct plugin_host *host, const struct run_context *run, const char *side, const char *path,
                      const struct job_step *peer)
{
    static const struct host_calls calls = {
        .stopping = stopping,
        .pause = pause_for,
        .count_change = count_adjusted,
        .report_lag = report_lag,
        .find_table = find_table,
        .watch_new = new_watch,
        .watch_begin = supervisor_watch_begin,
        .watch_end = supervisor_watch_end,
        .watch_free = supervisor_watch_free,
        .give_up_table = give_up_table,
        .table_is_given_up = table_is_given_up,
        .leave_out = leave_out,
        .count_skipped = count_skipped,
        .preview = preview,
        .reject_written = reject_written,
        .define = define,
    };
    static const struct outline no_outline;
    host->run = run;
    host->transfer = NULL;
    host->host = (struct host){
        .calls = &calls,
        .side = side,
        .path = path,
        .rules = &run->job->rules,
        .job_name = run->job->name,
        .channels = run->job->settings.channels,
        .incremental = run->job->settings.incremental,
        .dry_run = run->options.dry_run,
        .verifying = run->options.verifying,
        .repairing = run->options.repairing,
        .staging = run->job->settings.staging,
        .exact = run->job->settings.exact,
        .sharded = run_is_sharded(run),
        .peer_name = peer ? peer->plugin->name : "",
        .peer = peer ? peer->parameters : NULL,
        .peer_outline = peer ? &peer->outline : &no_outline,
    };
}
