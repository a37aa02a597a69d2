#include "cli/runner.h"

#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/outcome.h"
#include "job/source.h"

enum { PROGRESS_INTERVAL_MS = 100, LONGEST_STEM = 60 };

struct ticker {
    const struct display *display;
    double interval_seconds, next_due;
};

static void on_progress(void *context, const struct run_progress *progress)
{
    struct ticker *ticker = context;
    bool due = progress->seconds >= ticker->next_due;
    if (due)
        ticker->next_due = progress->seconds + ticker->interval_seconds;
    outcome_note_progress(progress);
    ticker->display->progress(progress, due);
}

/* Whether the folder takes new files, or could be made. */
static bool is_usable(const char *folder)
{
    AUTO_BUF path = {0};
    buf_add_text(&path, folder);
    while (access(buf_text(&path), F_OK) != 0) {
        const char *slash = strrchr(buf_text(&path), '/');
        if (!slash || slash == path.data)
            return access(slash ? "/" : ".", W_OK | X_OK) == 0;
        buf_end_at(&path, slash);
    }
    struct stat status;
    return stat(buf_text(&path), &status) == 0 && S_ISDIR(status.st_mode) && access(buf_text(&path), W_OK | X_OK) == 0;
}

static void add_reject_folder(struct buf *path, const char *preferred)
{
    const char *const places[][2] = {{preferred, ""},
                                     {"rowferry-rejects", ""},
                                     {getenv("XDG_STATE_HOME"), "/rowferry/rejects"},
                                     {getenv("HOME"), "/.local/state/rowferry/rejects"},
                                     {getenv("TMPDIR"), ""}};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (is_blank(places[i][0]))
            continue;
        buf_printf(path, "%s%s", places[i][0], places[i][1]);
        if (is_usable(buf_text(path)))
            return;
        buf_clear(path);
    }
    buf_add_text(path, "/tmp");
}

static void add_stem(struct buf *path, const struct job *job, const char *location)
{
    AUTO_BUF shown = {0};
    job_location_describe(location, &shown);
    const char *slash = strrchr(buf_text(&shown), '/');
    const char *name = job->name ? job->name : slash ? slash + 1 : buf_text(&shown);
    size_t size = job->name ? strlen(name) : strcspn(name, ".");
    if (size == 0 || name[0] == '-') {
        buf_add_text(path, "job");
        return;
    }
    for (size_t i = 0; i < MIN_OF(size, LONGEST_STEM); i++)
        buf_add_char(path, (char)(is_word(name[i]) || name[i] == '-' ? name[i] : '_'));
}

/* Process ids repeat between containers that share a folder, so the last part is random. */
static void choose_reject_file(struct buf *path, const struct launch *launch, const struct job *job,
                               const struct display *display)
{
    const char *named = launch->rejects ? launch->rejects : job->settings.reject_file;
    if (named) {
        buf_add_text(path, named);
        return;
    }
    uint32_t unique;
    if (getrandom(&unique, sizeof unique, GRND_NONBLOCK) != (ssize_t)sizeof unique)
        unique = (uint32_t)clock_nanos() ^ (uint32_t)getpid();
    char moment[32];
    time_t now = time(NULL);
    struct tm fields;
    (void)strftime(moment, sizeof moment, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &fields));
    add_reject_folder(path, display->reject_folder);
    buf_add_char(path, '/');
    add_stem(path, job, launch->jobs[0]);
    buf_printf(path, "-%s-%08x.jsonl", moment, unique);
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return a && b && stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static bool open_outputs(const struct launch *launch, struct err *err)
{
    for (size_t i = 0; i < launch->job_count; i++)
        if (is_same_file(launch->jobs[i], launch->report) || is_same_file(launch->jobs[i], launch->rejects))
            return err_set(err, ERR_CONFIG, "--report or --rejects names the job file itself");
    if (launch->report && !outcome_open_report(launch->report, err))
        return false;
    return !is_same_file(launch->report, launch->rejects) ||
           err_set(err, ERR_CONFIG, "--report and --rejects name the same file");
}

static enum run_status conclude(const struct job *job, const struct report *report, const struct display *display)
{
    struct err err;
    bool reported = outcome_write_report(report, &err);
    display->finish(job, report);
    if (reported)
        return report->status;
    log_error("%s", err.text);
    return report->status == RUN_DONE || report->status == RUN_DONE_WITH_REJECTS ? RUN_FAILED : report->status;
}

static enum run_status conclude_unstarted(const struct job *job, const struct err *why, const struct display *display)
{
    struct report report = {.status = why->kind == ERR_CONFIG ? RUN_WRONG_JOB : RUN_FAILED, .error = *why};
    return conclude(job, &report, display);
}

static enum run_status run_loaded(const struct launch *launch, const struct job *job, const struct display *display)
{
    struct err err;
    AUTO_BUF reject_file = {0};
    choose_reject_file(&reject_file, launch, job, display);
    double interval = (double)job->settings.report_interval_ms / 1e3;
    struct ticker ticker = {display, interval, interval};
    struct run_options options = {
        .dry_run = launch->dry_run || job->settings.dry_run,
        .reject_file = buf_text(&reject_file),
        .on_progress = on_progress,
        .on_reject = display->reject,
        .context = &ticker,
        .progress_interval_ms = MIN_OF(PROGRESS_INTERVAL_MS, job->settings.report_interval_ms),
    };
    if (display->start)
        display->start(job);
    struct run *run = buf_ok(&reject_file, &err) ? run_new(job, &options, &err) : NULL;
    if (!run)
        return conclude_unstarted(job, &err, display);
    outcome_watch(run, options.reject_file);
    enum run_status status = conclude(job, run_execute(run), display);
    outcome_watch(NULL, NULL);
    run_free(run);
    return status;
}

enum run_status runner_run(const struct launch *launch, const struct display *display)
{
    struct err err;
    struct job *job = NULL;
    if (open_outputs(launch, &err) && outcome_catch_signals(&err))
        job = job_load_from(launch->jobs[0], launch_job_input(launch), &err);
    enum run_status status = job ? run_loaded(launch, job, display) : conclude_unstarted(NULL, &err, display);
    job_free(job);
    return status;
}

void runner_refuse(const struct launch *launch, const struct err *why)
{
    /* With no job, the word after --report may be the job: `rowferry run --report job.json`. */
    if (!launch->report || (launch->job_count == 0 && access(launch->report, F_OK) == 0))
        return;
    struct err err;
    struct report report = {.status = RUN_WRONG_JOB, .error = *why};
    if (!open_outputs(launch, &err) || !outcome_write_report(&report, &err))
        log_error("%s", err.text);
}
