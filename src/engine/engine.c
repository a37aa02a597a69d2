#include "engine/engine.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/err_reason.h"
#include "base/log.h"
#include "engine/backfill.h"
#include "engine/host.h"
#include "engine/lent_host.h"

struct run {
    struct run_context context;
    struct run_effects effects;
    struct report report;
    struct arena arena; /* Holds the report's `nothing_done`. */
};

struct run *run_new(const struct job *job, const struct run_options *options, struct err *err)
{
    struct run *run = calloc(1, sizeof *run);
    if (!run) {
        err_no_memory(err);
        return NULL;
    }
    if (!run_context_init(&run->context, job, options, err)) {
        free(run);
        return NULL;
    }
    return run;
}

void run_free(struct run *run)
{
    if (!run)
        return;
    run_context_destroy(&run->context);
    arena_free(&run->arena);
    free(run);
}

void run_stop(struct run *run)
{
    struct err err;
    err_record(&err, ERR_CANCELLED, "stopped by a signal");
    supervisor_fail(run->context.supervisor, &err);
}

static enum run_status status_of(const struct run *run, uint64_t rejected)
{
    const struct job_settings *settings = &run->context.job->settings;
    switch (run->report.error.kind) {
    case ERR_NONE:
        return rejected > 0 && settings->error_records == NO_LIMIT && settings->error_fraction < 0
                   ? RUN_DONE_WITH_REJECTS
                   : RUN_DONE;
    case ERR_CONFIG:
        return run->effects.touched ? RUN_FAILED : RUN_WRONG_JOB;
    case ERR_CANCELLED:
        return RUN_STOPPED;
    case ERR_HELD:
        return RUN_HELD;
    default:
        return RUN_FAILED;
    }
}

/* A run that went on after a table or an entry had failed still fails in the end. */
static bool check_tables(const struct run *run, struct err *err)
{
    const struct report *report = &run->report;
    const struct table_report *first = NULL;
    size_t failed = 0;
    for (size_t i = 0; i < report->table_count; i++)
        if (report->tables[i].error && failed++ == 0)
            first = &report->tables[i];
    *err = run->effects.first_failure;
    if (!first || (report->table_count == 1 && err->kind != ERR_NONE))
        return err->kind == ERR_NONE;
    return err_set(err, err->kind == ERR_NONE ? ERR_FATAL : err->kind, "%zu of %zu tables failed%s %s: %s", failed,
                   report->table_count, failed > 1 ? ", the first being" : ":", first->source, first->error);
}

/* The report gets the run's first error, of which `err` may be only a consequence. */
static void end_with_error(struct run *run, const struct err *err)
{
    const struct run_context *context = &run->context;
    supervisor_fail(context->supervisor, err);
    supervisor_join(context->supervisor);
    run->report.error = *supervisor_error(context->supervisor);
    struct err sync_error;
    if (!rejects_sync(context->rejects, &sync_error))
        log_warn("%s", sync_error.text);
}

static void report_rest_of_days(struct run *run, const struct as_of *as_of)
{
    struct report *report = &run->report;
    report->days = as_of->days;
    if (report->days_done == as_of->days)
        return;
    report->days_left = arena_printf(&run->arena, "%s..%s", as_of_label(as_of, report->days_done).text,
                                     as_of_label(as_of, as_of->days - 1).text);
    if (as_of->days == 1 || !report->days_left)
        return;
    struct as_of_label day = as_of_label(as_of, report->days_done);
    if (report->days_done > 0 && !report->dry_run)
        err_prefix(&report->error, "the earlier days are done, so go on with --as-of %s; as of %s", report->days_left,
                   day.text);
    else
        err_prefix(&report->error, "as of %s", day.text);
}

const struct report *run_execute(struct run *run)
{
    struct run_context *context = &run->context;
    struct report *report = &run->report;
    int64_t started = clock_nanos();
    struct err err = {0};
    enum life_state end = LIFE_FAILED;
    const struct backfill *backfill = context->options.backfill;
    if (run_context_start(context, &err))
        end = backfill ? backfill_run(context, &run->effects, &report->days_done, &err)
                       : life_cycle_run(context, &run->effects, &err);
    report_fill(context->report, report);
    if (end != LIFE_FAILED && !check_tables(run, &err))
        end = LIFE_FAILED;
    if (end == LIFE_FAILED)
        end_with_error(run, &err);
    else
        supervisor_join(context->supervisor);

    if (end == LIFE_ALREADY_FINISHED && !run->effects.touched)
        report->nothing_done =
            backfill ? "nothing was copied, because each day has already finished; another --run-id does them again"
                     : arena_printf(&run->arena, "nothing was copied, because the run %s has already finished",
                                    context->options.run_id);
    report->dry_run = context->options.dry_run;
    if (backfill)
        report_rest_of_days(run, &backfill->as_of);
    struct reject_summary rejects = rejects_summary(context->rejects);
    report->status = status_of(run, rejects.count);
    report->over_error_limit = rejects.over_limit;
    report->reject_file = rejects.file;
    report->totals = run_counters_snapshot(context->totals);
    report->seconds = (double)(clock_nanos() - started) / NANOS_PER_SECOND;
    return report;
}

static bool inspect_entry(const struct run_context *run, size_t index, struct err *err)
{
    struct entry_plan plan;
    struct err failure = {0};
    const struct transfer *transfer = &plan.transfer;
    bool ok = plan_open(&plan, run, index, &failure);
    if (!ok)
        *err = err_with_reason(&failure);
    if (ok && transfer->reader->inspect)
        transfer->reader->inspect(transfer->reader_job);
    if (ok && transfer->writer->inspect)
        transfer->writer->inspect(transfer->writer_job);
    plan_close(&plan);
    return ok;
}

bool engine_check(const struct job *job, struct err *err)
{
    if (job->unfilled) {
        log_warn("its settings come from the configuration database, so only `run --dry-run` can check them");
        return true;
    }
    struct run_context run;
    if (!run_context_init(&run, job, &(struct run_options){0}, err))
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < job->entry_count; i++)
        ok = inspect_entry(&run, i, err);
    run_context_destroy(&run);
    return ok;
}

bool engine_lend_host(const char *side, const char *path, engine_work_fn *work, void *context, struct err *err)
{
    /* No job is loaded yet, so the limit on a stall is fixed. */
    enum { STALL_TIMEOUT_MS = 60000 };
    struct lent_host *lent = lent_host_new(side, path, STALL_TIMEOUT_MS, err);
    bool ok = lent && work(context, lent_host_get(lent), err);
    lent_host_free(lent);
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
