#include "engine/core/context.h"

#include <stdlib.h>

bool run_context_init(struct run_context *run, const struct job *job, const struct run_options *options,
                      struct err *err)
{
    const struct job_settings *settings = &job->settings;
    struct reject_options rejects = {settings, options->reject_file, options->on_reject, options->context};
    *run = (struct run_context){
        .job = job,
        .options = *options,
        .planning_thread = pthread_self(),
        .supervisor = supervisor_new(settings->stall_warning_ms, settings->stall_timeout_ms),
        .speed = calloc(1, sizeof *run->speed),
        .totals = run_counters_new(),
        .report = report_builder_new(),
        .rejects = rejects_new(&rejects),
    };
    if (!run->supervisor || !run->speed || !run->totals || !run->report || !run->rejects) {
        run_context_destroy(run);
        return err_no_memory(err);
    }
    run->options.dry_run |= settings->dry_run;
    run->options.resume |= settings->resume || options->shards > 1 || options->run_id;
    run->speed->rows.per_second = settings->records_per_second;
    run->speed->bytes.per_second = settings->bytes_per_second;
    return true;
}

static void show_progress(void *context)
{
    const struct run_context *run = context;
    struct run_progress progress = run_counters_snapshot(run->totals);
    if (progress.splits > 0)
        run->options.on_progress(run->options.context, &progress);
}

bool run_context_start(struct run_context *run, struct err *err)
{
    run->planning_thread = pthread_self();
    if (run->options.on_progress)
        supervisor_on_tick(run->supervisor, show_progress, run, run->options.progress_interval_ms);
    return supervisor_start(run->supervisor, err);
}

void run_context_destroy(struct run_context *run)
{
    if (run->supervisor)
        supervisor_join(run->supervisor);
    supervisor_free(run->supervisor);
    rejects_free(run->rejects);
    report_builder_free(run->report);
    run_counters_free(run->totals);
    free(run->speed);
}
