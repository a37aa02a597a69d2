#include "tools/verify/runs.h"

#include "base/log.h"
#include "engine/engine.h"
#include <pthread.h>
#include <stdlib.h>

enum { MAX_SHOWN_REJECTS = 10, PROGRESS_INTERVAL_MS = 200 };

/* It lives on the stack of the thread that executes the run. */
struct side_run {
    struct run *run;
    enum side side;
    struct side_run *next;
};

struct verify_runs {
    const struct verify_options *options;
    struct comparisons *comparisons;
    struct adjustments *adjustments;
    uint64_t shown_rejects, shown_refusals; /* Atomic. */

    pthread_mutex_t lock; /* Guards the rest. */
    struct side_run *active;
    bool stopping; /* Written atomically, so that it can be read without the lock. */
};

struct verify_runs *verify_runs_new(const struct verify_options *options, struct comparisons *comparisons,
                                    struct adjustments *adjustments)
{
    struct verify_runs *runs = malloc(sizeof *runs);
    if (runs)
        *runs = (struct verify_runs){options, comparisons, adjustments, .lock = PTHREAD_MUTEX_INITIALIZER};
    return runs;
}

void verify_runs_free(struct verify_runs *runs)
{
    if (runs)
        pthread_mutex_destroy(&runs->lock);
    free(runs);
}

static void stop_runs(struct verify_runs *runs, bool with_source)
{
    pthread_mutex_lock(&runs->lock);
    __atomic_store_n(&runs->stopping, true, __ATOMIC_RELAXED);
    for (const struct side_run *active = runs->active; active; active = active->next)
        if (with_source || active->side == TARGET)
            run_stop(active->run);
    pthread_mutex_unlock(&runs->lock);
}

void verify_runs_stop(struct verify_runs *runs)
{
    stop_runs(runs, true);
}

void verify_runs_stop_targets(struct verify_runs *runs)
{
    stop_runs(runs, false);
}

bool verify_runs_stopping(const struct verify_runs *runs)
{
    return __atomic_load_n(&runs->stopping, __ATOMIC_RELAXED);
}

void verify_runs_mute_rejects(struct verify_runs *runs)
{
    __atomic_store_n(&runs->shown_rejects, MAX_SHOWN_REJECTS, __ATOMIC_RELAXED);
}

void verify_runs_log_reject(struct verify_runs *runs, enum side side, const char *summary)
{
    uint64_t shown = __atomic_fetch_add(&runs->shown_rejects, 1, __ATOMIC_RELAXED);
    if (shown < MAX_SHOWN_REJECTS)
        log_warn("%s %s", side == SOURCE ? "the job rejects" : "cannot read", summary);
}

static void on_source_reject(void *runs, const struct rejected_row *row)
{
    verify_runs_log_reject(runs, SOURCE, row->summary);
}

static void on_target_reject(void *runs, const struct rejected_row *row)
{
    verify_runs_log_reject(runs, TARGET, row->summary);
}

static void on_progress(void *context, const struct run_progress *progress)
{
    (void)progress;
    const struct verify_runs *runs = context;
    uint64_t rows[SIDES];
    comparisons_total_rows(runs->comparisons, rows);
    runs->options->on_progress(rows);
}

static void on_adjustment(void *context, const struct host *host, const struct adjustment_report *adjustment)
{
    const struct verify_runs *runs = context;
    adjustments_count(runs->adjustments, host, adjustment);
}

/* The limits on speed and stalls stay, as they protect the servers. */
static struct job_settings settings_for_reading(const struct job_settings *given)
{
    return (struct job_settings){
        .channels = given->channels,
        .bytes_per_second = given->bytes_per_second,
        .records_per_second = given->records_per_second,
        .channel_bytes_per_second = given->channel_bytes_per_second,
        .channel_records_per_second = given->channel_records_per_second,
        .error_records = NO_LIMIT,
        .error_fraction = NO_LIMIT,
        .logged_rejects = NO_LIMIT,
        .stall_warning_ms = given->stall_warning_ms,
        .stall_timeout_ms = given->stall_timeout_ms,
        .report_interval_ms = given->report_interval_ms,
        .exact = given->exact,
    };
}

static bool execute(struct verify_runs *runs, struct job *job, enum side side, struct run_options options,
                    report_taker *take, void *context, struct err *err)
{
    job->settings = settings_for_reading(&job->settings);
    options.repairing = runs->options->watcher != NULL;
    options.reject_file = "/dev/null";
    options.context = runs;
    options.progress_interval_ms = PROGRESS_INTERVAL_MS;
    struct side_run active = {.run = run_new(job, &options, err), .side = side};
    if (!active.run)
        return false;
    pthread_mutex_lock(&runs->lock);
    active.next = runs->active;
    runs->active = &active;
    if (runs->stopping)
        run_stop(active.run);
    pthread_mutex_unlock(&runs->lock);

    const struct report *report = run_execute(active.run);
    if (take)
        take(context, report);

    pthread_mutex_lock(&runs->lock);
    struct side_run **link = &runs->active;
    while (*link != &active)
        link = &(*link)->next;
    *link = active.next;
    *err = report->error;
    if (err->kind == ERR_NONE && runs->stopping)
        err_record(err, ERR_CANCELLED, "stopped by a signal");
    pthread_mutex_unlock(&runs->lock);
    run_free(active.run);
    return err->kind == ERR_NONE;
}

bool verify_runs_execute(struct verify_runs *runs, struct job *job, enum side side, report_taker *take, void *context,
                         struct err *err)
{
    struct run_options options = {
        .verifying = true,
        .on_progress = side == SOURCE && runs->options->on_progress ? on_progress : NULL,
        .on_reject = side == SOURCE ? on_source_reject : on_target_reject,
        .on_adjustment = side == SOURCE ? on_adjustment : NULL,
    };
    return execute(runs, job, side, options, take, context, err);
}

static void on_repair_reject(void *context, const struct rejected_row *row)
{
    struct verify_runs *runs = context;
    if (__atomic_fetch_add(&runs->shown_refusals, 1, __ATOMIC_RELAXED) < MAX_SHOWN_REJECTS)
        log_warn("the target refuses, for now, %s", row->summary);
}

bool verify_runs_repair(struct verify_runs *runs, struct job *job, struct err *err)
{
    return execute(runs, job, SOURCE, (struct run_options){.on_reject = on_repair_reject}, NULL, NULL, err);
}
