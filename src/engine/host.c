#include "base/backoff.h"
#include "base/clock.h"
#include "base/log.h"
#include "engine/run.h"

enum { MAX_ATTEMPTS = 12, FIRST_PAUSE_MS = 20, LONGEST_PAUSE_MS = 5000 };

static struct run *run_of(const struct host *host)
{
    return ((const struct plugin_host *)host)->run;
}

static bool stopping(const struct host *host)
{
    return run_of(host)->supervisor.stopping;
}

static bool pause_for(const struct host *host, int64_t milliseconds, struct err *err)
{
    return supervisor_wait_until(&run_of(host)->supervisor, clock_nanos() + milliseconds * NANOS_PER_MILLI, err);
}

static struct adjustment_report *find_change(struct run *run, const char *column, const char *change)
{
    size_t count = run->report.adjustment_count;
    for (size_t i = 0; i < count; i++)
        if (strcmp(run->changes[i].column, column) == 0 && strcmp(run->changes[i].what, change) == 0)
            return &run->changes[i];
    struct adjustment_report *grown = arena_grow(&run->arena, run->changes, count, sizeof *grown);
    const char *name = arena_string(&run->arena, column);
    if (!grown || !name)
        return NULL;
    grown[count] = (struct adjustment_report){name, change, 0};
    run->report.adjustments = run->changes = grown;
    return &grown[run->report.adjustment_count++];
}

static void count_change(const struct host *host, const char *column, const char *change, uint64_t count)
{
    struct run *run = run_of(host);
    if (run->options.on_adjustment)
        run->options.on_adjustment(run->options.context, host, &(struct adjustment_report){column, change, count});
    pthread_mutex_lock(&run->lock);
    struct adjustment_report *found = find_change(run, column, change);
    if (found)
        found->count += count;
    pthread_mutex_unlock(&run->lock);
    if (!found) {
        struct err err;
        err_no_memory(&err);
        supervisor_fail(&run->supervisor, &err);
    }
}

static bool find_table(const struct host *host, const struct table_request *request, const struct change_table **table,
                       struct err *err)
{
    return transfer_find_table(((const struct plugin_host *)host)->transfer, request, table, err);
}

static void report_lag(const struct host *host, uint64_t messages)
{
    struct run *run = run_of(host);
    pthread_mutex_lock(&run->lock);
    run->progress.has_lag = true;
    run->progress.lag = messages;
    pthread_mutex_unlock(&run->lock);
}

static bool give_up_table(const struct host *host, size_t table, const struct err *why)
{
    struct transfer *transfer = ((const struct plugin_host *)host)->transfer;
    return transfer && transfer_give_up(transfer, table, why);
}

static bool table_is_given_up(const struct host *host, size_t table)
{
    struct transfer *transfer = ((const struct plugin_host *)host)->transfer;
    return transfer && transfer_failure_of(transfer, table);
}

static bool preview(const struct host *host, size_t table, host_preview_fn *visit, void *context, struct err *err)
{
    struct transfer *transfer = ((const struct plugin_host *)host)->transfer;
    return !transfer || transfer_preview(transfer, table, visit, context, err);
}

static void leave_out(const struct host *host, const char *table, const char *what)
{
    struct run *run = run_of(host);
    pthread_mutex_lock(&run->lock);
    size_t count = run->report.omission_count, same = 0;
    /* An entry may be described more than once. */
    while (same < count &&
           (strcmp(run->omissions[same].table, table) != 0 || strcmp(run->omissions[same].what, what) != 0))
        same++;
    struct omission_report *grown =
        same == count ? arena_grow(&run->arena, run->omissions, count, sizeof *grown) : NULL;
    if (grown && (grown[count].table = arena_string(&run->arena, table)) &&
        (grown[count].what = arena_string(&run->arena, what))) {
        run->report.omissions = run->omissions = grown;
        run->report.omission_count++;
    }
    pthread_mutex_unlock(&run->lock);
}

static void count_skipped(const struct host *host, uint64_t rows)
{
    ledger_skip_deferred(((const struct plugin_host *)host)->transfer, rows);
}

static bool reject_written(const struct host *host, size_t table, struct batch *batch, struct err *err)
{
    struct transfer *transfer = ((const struct plugin_host *)host)->transfer;
    struct run *run = transfer->run;
    struct pipeline *pipeline = &transfer->pipelines[table];
    struct parcel parcel = {.batch = *batch};
    ledger_add(run, pipeline, &(struct counters){.written = -(uint64_t)batch->marked});
    bool ok = ledger_settle(run, pipeline, &parcel, "writer", err);
    *batch = parcel.batch;
    struct counters total = ledger_progress(run).counters;
    return ok && rejects_check_fraction(&run->rejects, &total, err) && rejects_sync(&run->rejects, err);
}

static struct watch *new_watch(const struct host *host, int64_t limit_ms, watch_interrupt_fn *interrupt, void *context)
{
    return supervisor_watch(&run_of(host)->supervisor, host, limit_ms, interrupt, context);
}

void plugin_host_init(struct plugin_host *host, struct run *run, const char *side, const char *path,
                      const struct job_step *peer)
{
    static const struct host_calls calls = {
        .stopping = stopping,
        .pause = pause_for,
        .count_change = count_change,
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
    };
    host->run = run;
    host->host = (struct host){
        .calls = &calls,
        .side = side,
        .path = path,
        .rules = &run->job->rules,
        .job_name = run->job->name,
        .channels = run->job->settings.channels,
        .incremental = run->job->settings.increment.column != NULL,
        .dry_run = run->options.dry_run,
        .verifying = run->options.verifying,
        .staging = run->job->settings.staging,
        .exact = run->job->settings.exact,
        .sharded = run->options.shards > 1,
        .peer_name = peer ? peer->plugin->name : "",
        .peer = peer ? peer->parameters : NULL,
    };
}

bool run_retry(struct run *run, int *attempts, struct err *err)
{
    if (err->kind != ERR_TRANSIENT)
        return false;
    *attempts = MIN_OF(*attempts + 1, MAX_ATTEMPTS);
    if (*attempts == MAX_ATTEMPTS && !run->endless) {
        err->kind = ERR_FATAL;
        err_prefix(err, "gave up after %d attempts", *attempts);
        /* A server that stays away would otherwise be waited for once for each table. */
        if (run_keeps_going(run))
            supervisor_fail(&run->supervisor, err);
        return false;
    }
    int64_t pause = backoff_ms(FIRST_PAUSE_MS, LONGEST_PAUSE_MS, *attempts) * NANOS_PER_MILLI;
    log_warn("%s; trying again in %.2f s", err->text, (double)pause / NANOS_PER_SECOND);
    return supervisor_wait_until(&run->supervisor, clock_nanos() + pause, err);
}
