#include "serve/scheduler/scheduler.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/assert.h"
#include "base/log.h"
#include "serve/system/system.h"

struct scheduler {
    struct catalog *catalog;
    struct runs *runs;
    struct history *history;
    struct alerts *alerts;
    pthread_t main_thread;
    _Atomic int64_t overlaps;
};

struct scheduler *scheduler_new(struct catalog *catalog, struct runs *runs, struct history *history,
                                struct alerts *alerts)
{
    struct scheduler *scheduler = malloc(sizeof *scheduler);
    if (scheduler)
        *scheduler = (struct scheduler){catalog, runs, history, alerts, .main_thread = pthread_self()};
    return scheduler;
}

void scheduler_free(struct scheduler *scheduler)
{
    free(scheduler);
}

int64_t scheduler_overlap_count(const struct scheduler *scheduler)
{
    return scheduler->overlaps;
}

static void copy_limits(const struct listed_job *job, struct run_request *request)
{
    const struct schedule *schedule = listed_job_schedule(job);
    request->timeout_ms = schedule->timeout_ms;
    request->retries = schedule->retries;
    request->retry_delay_ms = schedule->retry_delay_ms;
}

void scheduler_set_limits(struct scheduler *scheduler, struct run_request *request)
{
    catalog_lock(scheduler->catalog);
    copy_limits(catalog_find(scheduler->catalog, request->job), request);
    catalog_unlock(scheduler->catalog);
}

static void submit(struct scheduler *scheduler, const struct listed_job *job, const char *cause)
{
    struct run_request request = {.job = job->name, .path = job->path, .cause = cause};
    struct err err;
    copy_limits(job, &request);
    if (runs_submit(scheduler->runs, &request, &err))
        return;
    log_error("%s is due, but %s", job->name, err.text);
    alerts_raise(scheduler->alerts, job->name, 0, "skipped", err.text);
}

void scheduler_tick(struct scheduler *scheduler)
{
    ASSERT_THREAD(scheduler->main_thread);
    catalog_lock(scheduler->catalog);
    int64_t now = wall_ms() / 1000;
    for (struct listed_job *job = catalog_first(scheduler->catalog); job; job = job->next) {
        /* Until the first scan is over, what a job comes after may not be known. */
        if (job->next_due > now ||
            (!catalog_is_scanned(scheduler->catalog) && listed_job_schedule(job)->after.count > 0))
            continue;
        catalog_reschedule(scheduler->catalog, job, now);
        if (!runs_has_job(scheduler->runs, job->name)) {
            submit(scheduler, job, "schedule");
            continue;
        }
        scheduler->overlaps++;
        log_info("%s is due, but its last run has not ended", job->name);
    }
    catalog_unlock(scheduler->catalog);
}

/* When the job's latest run ended, if that run succeeded; or else 0. */
static int64_t succeeded_at(struct scheduler *scheduler, const char *name)
{
    AUTO_QUERY query = history_query(scheduler->history,
                                     "SELECT finished * (status = 'done') FROM runs WHERE job = ? AND finished AND "
                                     "cause NOT IN ('dry run', 'backfill') ORDER BY id DESC LIMIT 1",
                                     "t", name);
    return history_next(query) ? sqlite3_column_int64(query, 0) : 0;
}

static bool waits_for_earlier_jobs(struct scheduler *scheduler, const struct listed_job *job, const char **skip_reason)
{
    struct strings after = listed_job_schedule(job)->after;
    *skip_reason = job ? job->order_problem : NULL;
    if (*skip_reason)
        return false;
    for (size_t i = 0; i < after.count; i++)
        if (runs_has_job(scheduler->runs, after.items[i]))
            return true;
    for (size_t i = 0; !*skip_reason && i < after.count; i++)
        *skip_reason = succeeded_at(scheduler, after.items[i]) ? NULL : "a job that it comes after has not succeeded";
    return false;
}

bool scheduler_must_wait(struct scheduler *scheduler, const struct run_request *request, const char **skip_reason)
{
    ASSERT_THREAD(scheduler->main_thread);
    *skip_reason = NULL;
    if (strcmp(request->cause, "schedule") != 0)
        return false;
    catalog_lock(scheduler->catalog);
    bool waits = waits_for_earlier_jobs(scheduler, catalog_find(scheduler->catalog, request->job), skip_reason);
    catalog_unlock(scheduler->catalog);
    return waits;
}

static bool is_ready(struct scheduler *scheduler, const struct listed_job *job)
{
    AUTO_QUERY query = history_query(scheduler->history,
                                     "SELECT queued FROM runs WHERE job = ? AND attempt = 1 AND cause NOT IN ('dry "
                                     "run', 'backfill') ORDER BY id DESC LIMIT 1",
                                     "t", job->name);
    int64_t last = history_next(query) ? sqlite3_column_int64(query, 0) : 0;
    struct strings after = listed_job_schedule(job)->after;
    for (size_t i = 0; i < after.count; i++)
        if (succeeded_at(scheduler, after.items[i]) <= last)
            return false;
    return true;
}

/* A job with no times of its own runs once all that it comes after have succeeded since its last run. That may also
 * have come about while it was running itself. */
void scheduler_submit_followers(struct scheduler *scheduler, const char *name)
{
    ASSERT_THREAD(scheduler->main_thread);
    if (runs_is_shutting_down(scheduler->runs))
        return;
    catalog_lock(scheduler->catalog);
    for (const struct listed_job *job = catalog_first(scheduler->catalog); job; job = job->next) {
        const struct schedule *schedule = listed_job_schedule(job);
        bool concerned = schedule->after.count > 0 && strcmp(job->name, name) == 0;
        for (size_t i = 0; i < schedule->after.count; i++)
            concerned |= strcmp(schedule->after.items[i], name) == 0;
        if (concerned && !schedule->cron_text && !job->order_problem && !runs_has_job(scheduler->runs, job->name) &&
            is_ready(scheduler, job))
            submit(scheduler, job, "after");
    }
    catalog_unlock(scheduler->catalog);
}
