#include "cli/run/runner.h"

#include <fcntl.h>
#include <unistd.h>

#include "cli/run/days.h"
#include "cli/run/outcome.h"
#include "cli/run/reject_path.h"
#include "cli/run/run_id.h"

enum { PROGRESS_INTERVAL_MS = 100 };
#define PROGRESS_LINE_SECONDS 0.5

/* Passes the engine's progress on to the display and to --progress, each at its own pace. */
struct ticker {
    const struct display *display;
    double interval_seconds, next_due;
    int file; /* The descriptor of --progress, or -1. */
    double next_line;
};

/* A line that a slow reader has no room for is dropped. */
static void write_progress_line(struct ticker *ticker, const struct run_progress *progress)
{
    if (ticker->file < 0 || progress->seconds < ticker->next_line)
        return;
    ticker->next_line = progress->seconds + PROGRESS_LINE_SECONDS;
    AUTO_BUF line = {0};
    report_write_progress(&line, progress);
    (void)!write(ticker->file, line.data, line.failed ? 0 : line.size);
}

static void on_progress(void *context, const struct run_progress *progress)
{
    struct ticker *ticker = context;
    bool due = progress->seconds >= ticker->next_due;
    if (due)
        ticker->next_due = progress->seconds + ticker->interval_seconds;
    outcome_note_progress(progress);
    write_progress_line(ticker, progress);
    ticker->display->progress(progress, due);
}

/* Where a run's outcome goes. */
struct audience {
    const struct display *display;
    struct buf *report; /* NULL for the file of --report. */
};

static enum run_status conclude(const struct job *job, const struct report *report, struct audience audience)
{
    struct err err;
    if (audience.report)
        report_write_json(audience.report, report);
    bool reported = audience.report || outcome_write_report(report, &err);
    audience.display->finish(job, report);
    if (reported)
        return report->status;
    log_error("%s", err.text);
    return report->status == RUN_DONE || report->status == RUN_DONE_WITH_REJECTS ? RUN_FAILED : report->status;
}

static enum run_status conclude_unstarted(const struct job *job, const struct err *why, struct audience audience)
{
    struct report report = {.status = why->kind == ERR_CONFIG ? RUN_WRONG_JOB : RUN_FAILED, .error = *why};
    return conclude(job, &report, audience);
}

static enum run_status run_loaded(const struct launch *launch, const struct job *job, struct audience audience)
{
    const struct display *display = audience.display;
    struct err err;
    AUTO_BUF reject_file = {0};
    AUTO_BUF run_id = {0};
    const struct command_output outputs[] = {{"--report", launch->report},
                                             {"--progress", launch->progress},
                                             {launch->rejects ? "--rejects" : "job.setting.rejectFile",
                                              launch->rejects ? launch->rejects : job->settings.reject_file}};
    if (!audience.report && !outcome_open_outputs(outputs, COUNT_OF(outputs), job, &err))
        return conclude_unstarted(job, &err, audience);
    if (!reject_path_choose(launch, job, display->reject_folder, &reject_file, &err))
        return conclude_unstarted(job, &err, audience);
    if (launch->run_id && !run_id_fill(launch, job, &run_id, &err))
        return conclude_unstarted(job, &err, audience);
    __attribute__((cleanup(days_free))) struct days days;
    if (!days_init(&days, launch, job, &err))
        return conclude_unstarted(job, &err, audience);
    double interval = (double)job->settings.report_interval_ms / 1e3;
    struct ticker ticker = {display, interval, interval, -1, 0};
    if (launch->progress)
        ticker.file = open(launch->progress, O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK | O_CLOEXEC, 0666);
    if (launch->progress && ticker.file < 0)
        log_warn("--progress: cannot write %s", launch->progress);
    struct run_options options = {
        .dry_run = launch->dry_run || job->settings.dry_run,
        .resume = launch->resume,
        .backfill = launch->as_of.days > 0 ? &days.backfill : NULL,
        .shard = launch->shard,
        .shards = launch->shards,
        .run_id = launch->run_id ? buf_text(&run_id) : NULL,
        .reject_file = buf_text(&reject_file),
        .on_progress = on_progress,
        .on_reject = display->reject,
        .context = &ticker,
        .progress_interval_ms = MIN_OF(PROGRESS_INTERVAL_MS, job->settings.report_interval_ms),
    };
    if (display->start)
        display->start(job);
    struct run *run = run_new(job, &options, &err);
    if (!run)
        return conclude_unstarted(job, &err, audience);
    outcome_watch(run, options.reject_file);
    enum run_status status = conclude(job, run_execute(run), audience);
    outcome_watch(NULL, NULL);
    run_free(run);
    if (ticker.file >= 0)
        (void)close(ticker.file);
    return status;
}

enum run_status runner_run(const struct launch *launch, const struct display *display)
{
    struct err err;
    outcome_name_report(launch->report);
    struct job *job = outcome_catch_signals(&err) ? launch_load_job(launch, launch->job, &err) : NULL;
    struct audience audience = {.display = display};
    enum run_status status = job ? run_loaded(launch, job, audience) : conclude_unstarted(NULL, &err, audience);
    job_free(job);
    return status;
}

enum run_status runner_run_step(const struct launch *launch, const struct job *job, const struct display *display,
                                struct buf *report)
{
    return run_loaded(launch, job, (struct audience){display, report});
}

enum run_status runner_fail(const struct launch *launch, const struct err *why, const struct display *display)
{
    outcome_name_report(launch->report);
    return conclude_unstarted(NULL, why, (struct audience){.display = display});
}

void runner_refuse(const struct launch *launch, const struct err *why)
{
    struct err err;
    struct report report = {.status = RUN_WRONG_JOB, .error = *why};
    outcome_name_report(launch->report);
    if (!outcome_write_report(&report, &err))
        log_error("%s", err.text);
}
