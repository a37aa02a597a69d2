#include "engine/engine.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/err_reason.h"
#include "base/log.h"
#include "engine/run.h"

static void show_progress(void *context)
{
    struct run *run = context;
    struct run_progress progress = ledger_progress(run);
    if (progress.splits > 0)
        run->options.on_progress(run->options.context, &progress);
}

struct run *run_new(const struct job *job, const struct run_options *options, struct err *err)
{
    struct run *run = calloc(1, sizeof *run);
    if (!run) {
        err_no_memory(err);
        return NULL;
    }
    run->job = job;
    run->options = *options;
    run->options.dry_run |= job->settings.dry_run;
    run->options.resume |= job->settings.resume || options->shards > 1 || options->run_id;
    run->row_throttle.per_second = job->settings.records_per_second;
    run->byte_throttle.per_second = job->settings.bytes_per_second;
    pthread_mutex_init(&run->lock, NULL);
    rejects_init(&run->rejects, &job->settings, &run->options);
    supervisor_init(&run->supervisor);
    run->supervisor.stall_warning_ms = job->settings.stall_warning_ms;
    run->supervisor.stall_timeout_ms = job->settings.stall_timeout_ms;
    run->supervisor.on_tick = options->on_progress ? show_progress : NULL;
    run->supervisor.context = run;
    run->supervisor.tick_ms = options->progress_interval_ms;
    return run;
}

void run_free(struct run *run)
{
    if (!run)
        return;
    supervisor_destroy(&run->supervisor);
    rejects_destroy(&run->rejects);
    pthread_mutex_destroy(&run->lock);
    arena_free(&run->arena);
    free(run);
}

void run_stop(struct run *run)
{
    struct err err;
    err_record(&err, ERR_CANCELLED, "stopped by a signal");
    supervisor_fail(&run->supervisor, &err);
}

static enum run_status status_of(const struct run *run)
{
    const struct job_settings *settings = &run->job->settings;
    switch (run->report.error.kind) {
    case ERR_NONE:
        return run->rejects.count > 0 && settings->error_records == NO_LIMIT && settings->error_fraction < 0
                   ? RUN_DONE_WITH_REJECTS
                   : RUN_DONE;
    case ERR_CONFIG:
        return run->touched ? RUN_FAILED : RUN_WRONG_JOB;
    case ERR_CANCELLED:
        return RUN_STOPPED;
    case ERR_HELD:
        return RUN_HELD;
    default:
        return RUN_FAILED;
    }
}

const struct report *run_execute(struct run *run)
{
    int64_t started = clock_nanos();
    struct err err = {0};
    bool ok = supervisor_start(&run->supervisor, &err) && run_entries(run, &err) && run_check_tables(run, &err);
    if (!ok)
        supervisor_fail(&run->supervisor, &err);
    supervisor_join(&run->supervisor);
    if (!ok && !rejects_sync(&run->rejects, &err))
        log_warn("%s", err.text);

    struct report *report = &run->report;
    if (!ok)
        report->error = run->supervisor.error;
    report->status = status_of(run);
    if (ok && run->repeated && !run->touched)
        report->nothing_done = arena_printf(&run->arena, "nothing was copied, because the run %s has already finished",
                                            run->options.run_id);
    report->dry_run = run->options.dry_run;
    report->over_error_limit = run->rejects.over_limit;
    report->totals = ledger_progress(run);
    report->seconds = (double)(clock_nanos() - started) / NANOS_PER_SECOND;
    report->reject_file = run->rejects.file >= 0 ? run->options.reject_file : NULL;
    return report;
}

bool engine_check(const struct job *job, struct err *err)
{
    if (job->unfilled) {
        log_warn("its settings come from the configuration database, so only `run --dry-run` can check them");
        return true;
    }
    struct run *run = run_new(job, &(struct run_options){0}, err);
    bool ok = run != NULL;
    for (size_t i = 0; ok && i < job->entry_count; i++) {
        struct transfer transfer;
        struct err failure = {0};
        ok = transfer_open(&transfer, run, i, &failure);
        if (!ok)
            *err = err_with_reason(&failure);
        if (ok && transfer.reader->inspect)
            transfer.reader->inspect(transfer.reader_job);
        if (ok && transfer.writer->inspect)
            transfer.writer->inspect(transfer.writer_job);
        transfer_close(&transfer);
    }
    run_free(run);
    return ok;
}

bool engine_lend_host(const char *side, const char *path, engine_work_fn *work, void *context, struct err *err)
{
    /* No job is loaded yet, so the limits on a stall are fixed. */
    enum { STALL_WARNING_MS = 20000, STALL_TIMEOUT_MS = 60000 };
    const struct job none = {.settings = {.stall_warning_ms = STALL_WARNING_MS, .stall_timeout_ms = STALL_TIMEOUT_MS}};
    struct run *run = run_new(&none, &(struct run_options){0}, err);
    if (!run)
        return false;
    struct plugin_host host;
    plugin_host_init(&host, run, side, path, NULL);
    bool ok = supervisor_start(&run->supervisor, err) && work(context, &host.host, err);
    supervisor_join(&run->supervisor);
    run_free(run);
    return ok;
}

struct look_up {
    const struct side_databases *databases;
    const struct settings_query *query;
    struct job_variables *found;
    struct arena *arena;
};

static bool look_up(void *context, struct host *host, struct err *err)
{
    const struct look_up *call = context;
    return call->databases->look_up(call->query, host, call->found, call->arena, err);
}

bool engine_look_up_settings(const struct side_databases *databases, const struct settings_query *query,
                             struct job_variables *found, struct arena *arena, struct err *err)
{
    return engine_lend_host("preHandler", "job.preHandler", look_up, &(struct look_up){databases, query, found, arena},
                            err);
}
