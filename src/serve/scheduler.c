/* Runs that fall due by their time, or once the jobs that they come after have succeeded. */
#include "base/log.h"
#include "serve/service.h"

enum { LONGEST_CHAIN = 64, MAX_VISITS = 10000 };

static const struct schedule *schedule_of(const struct listed_job *job)
{
    static const struct schedule none;
    return job && job->scheduled ? &job->scheduled->schedule : &none;
}

static int64_t next_due(const struct service *service, const struct schedule *schedule, int64_t after)
{
    return schedule->cron_text
               ? cron_next(&schedule->cron, schedule->zone ? schedule->zone : service->config->zone, after)
               : CRON_NEVER;
}

void scheduler_adopt(struct service *service, struct listed_job *job)
{
    const struct schedule *schedule = schedule_of(job);
    int64_t now = wall_ms() / 1000;
    /* A time that has come but was not yet acted on must not be lost to an edit. */
    job->next_due = schedule->cron.at_start && !service->scanned
                        ? now
                        : next_due(service, schedule, MIN_OF(now, job->next_due - 1));
}

static bool leads_to(const struct service *service, const struct listed_job *from, const struct listed_job *to,
                     int depth, int *visits)
{
    struct strings after = schedule_of(from)->after;
    for (size_t i = 0; depth < LONGEST_CHAIN && i < after.count && ++*visits < MAX_VISITS; i++) {
        const struct listed_job *earlier = catalog_find(service, after.items[i]);
        if (earlier == to || leads_to(service, earlier, to, depth + 1, visits))
            return true;
    }
    return false;
}

void scheduler_check_order(struct service *service)
{
    for (struct listed_job *job = service->jobs; job; job = job->next) {
        struct strings after = schedule_of(job)->after;
        int visits = 0;
        const char *problem =
            leads_to(service, job, job, 0, &visits) ? "job.schedule.after: the job comes after itself" : NULL;
        for (size_t i = 0; i < after.count; i++)
            problem = catalog_find(service, after.items[i])
                          ? problem
                          : "job.schedule.after: it names a job that is not in the folder";
        if (problem && problem != job->order_problem)
            log_warn("%s: %s", job->name, problem);
        job->order_problem = problem;
    }
}

void scheduler_complete(const struct listed_job *job, struct run_request *request)
{
    const struct schedule *schedule = schedule_of(job);
    request->timeout_ms = schedule->timeout_ms;
    request->retries = schedule->retries;
    request->retry_delay_ms = schedule->retry_delay_ms;
}

static void fire(struct service *service, const struct listed_job *job, const char *cause)
{
    struct run_request request = {.job = job->name, .path = job->path, .cause = cause};
    struct err err;
    scheduler_complete(job, &request);
    if (runs_submit(service, &request, &err))
        return;
    log_error("%s is due, but %s", job->name, err.text);
    alerts_raise(service, job->name, 0, "skipped", err.text);
}

void scheduler_tick(struct service *service)
{
    int64_t now = wall_ms() / 1000;
    for (struct listed_job *job = service->jobs; job; job = job->next) {
        /* Until the first scan is over, what a job comes after may not be known. */
        if (job->next_due > now || (!service->scanned && schedule_of(job)->after.count > 0))
            continue;
        job->next_due = next_due(service, schedule_of(job), now);
        if (!runs_has_job(service, job->name)) {
            fire(service, job, "schedule");
            continue;
        }
        service->totals.overlaps++;
        log_info("%s is due, but its last run has not ended", job->name);
    }
}

/* When its latest run ended well, or else 0. */
static int64_t succeeded_at(struct service *service, const char *name)
{
    AUTO_QUERY query = history_query(&service->history,
                                     "SELECT finished * (status = 'done') FROM runs WHERE job = ? AND finished AND "
                                     "cause <> 'dry run' ORDER BY id DESC LIMIT 1",
                                     "t", name);
    return history_next(query) ? sqlite3_column_int64(query, 0) : 0;
}

bool scheduler_holds(struct service *service, const struct active_run *run, const char **failed)
{
    const struct listed_job *job =
        strcmp(run->request.cause, "schedule") == 0 ? catalog_find(service, run->request.job) : NULL;
    struct strings after = schedule_of(job)->after;
    *failed = job ? job->order_problem : NULL;
    for (size_t i = 0; !*failed && i < after.count; i++)
        if (runs_has_job(service, after.items[i]))
            return true;
    for (size_t i = 0; !*failed && i < after.count; i++)
        *failed = succeeded_at(service, after.items[i]) ? NULL : "a job that it comes after has not succeeded";
    return false;
}

static bool is_ready(struct service *service, const struct listed_job *job)
{
    AUTO_QUERY query = history_query(
        &service->history,
        "SELECT queued FROM runs WHERE job = ? AND attempt = 1 AND cause <> 'dry run' ORDER BY id DESC LIMIT 1", "t",
        job->name);
    int64_t last = history_next(query) ? sqlite3_column_int64(query, 0) : 0;
    struct strings after = schedule_of(job)->after;
    for (size_t i = 0; i < after.count; i++)
        if (succeeded_at(service, after.items[i]) <= last)
            return false;
    return true;
}

/* A job with no times of its own runs once all that it comes after have succeeded since its last run. That may also
 * have come about while it was running itself. */
void scheduler_release_followers(struct service *service, const char *name)
{
    for (const struct listed_job *job = service->jobs; job && !service->stopping; job = job->next) {
        const struct schedule *schedule = schedule_of(job);
        bool concerned = schedule->after.count > 0 && strcmp(job->name, name) == 0;
        for (size_t i = 0; i < schedule->after.count; i++)
            concerned |= strcmp(schedule->after.items[i], name) == 0;
        if (concerned && !schedule->cron_text && !job->order_problem && !runs_has_job(service, job->name) &&
            is_ready(service, job))
            fire(service, job, "after");
    }
}
