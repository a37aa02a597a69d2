/* The queue of runs: what may start, and what must end. */
#include <stdlib.h>
#include <unistd.h>

#include "serve/members.h"
#include "serve/service.h"

enum { NOTE_EVERY_SECONDS = 25, MAX_STARTS_AT_ONCE = 16, SAVE_AGAIN_SECONDS = 3 };

static bool copy_texts(struct run_request *request, struct arena *arena)
{
    const char **texts[] = {&request->job,      &request->path,  &request->variables, &request->shown_variables,
                            &request->argument, &request->run_id};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (*texts[i] && !(*texts[i] = arena_string(arena, *texts[i])))
            return false;
    return true;
}

static void free_run(struct active_run *run)
{
    if (run->progress_pipe >= 0)
        (void)close(run->progress_pipe);
    buf_free(&run->partial);
    buf_free(&run->progress);
    free(run->samples);
    arena_free(&run->arena);
    free(run);
}

static bool insert(struct service *service, struct active_run *run, struct err *err)
{
    const struct run_request *request = &run->request;
    struct history *history = &service->history;
    /* Left to itself, SQLite would give out again the id of a run whose row a failed commit has lost. */
    if (!history_change(history,
                        "INSERT INTO runs (id, job, cause, status, attempt, variables, queued) VALUES (nullif(?, 0) + "
                        "1, ?, ?, 'queued', ?, ?, ?)",
                        "ittiti", service->last_id, request->job, request->dry_run ? "dry run" : request->cause,
                        request->attempt, request->shown_variables ? request->shown_variables : "{}", wall_ms()))
        return err_set(err, ERR_FATAL, "the run history cannot be written");
    run->id = service->last_id = sqlite3_last_insert_rowid(history->db);
    /* Whoever is told that a run was accepted must learn of its end, even after a crash. */
    bool promised = request->xxl || strcmp(request->cause, "manual") == 0;
    return ((!request->xxl ||
             history_change(history,
                            "UPDATE runs SET xxl_log = ?, xxl_time = ?, xxl_wrapped = ?, xxl_owed = 1 WHERE id = ?",
                            "iiii", run->xxl.log, run->xxl.time, (int64_t)run->xxl.wrapped, run->id)) &&
            (!promised || history_commit(history))) ||
           err_set(err, ERR_FATAL, "the run history cannot be written");
}

int64_t runs_submit(struct service *service, const struct run_request *request, struct err *err)
{
    if (service->stopping || service->queued >= (size_t)service->config->max_queued) {
        service->totals.refused++;
        return err_set(err, ERR_HELD, "%s",
                       service->stopping ? "the service is stopping" : "the queue is full; see maxQueued");
    }
    struct active_run *run = malloc(sizeof *run);
    if (!run)
        return err_no_memory(err);
    *run = (struct active_run){.request = *request, .progress_pipe = -1, .noted_at = clock_nanos()};
    run->request.attempt = MAX_OF(request->attempt, 1);
    run->request.triggered_ms = request->triggered_ms > 0 ? request->triggered_ms : wall_ms();
    if (request->xxl) {
        run->xxl = *request->xxl;
        run->request.xxl = &run->xxl;
    }
    if (!(copy_texts(&run->request, &run->arena) || err_no_memory(err)) || !insert(service, run, err)) {
        free_run(run);
        return 0;
    }
    struct active_run **link = &service->runs;
    while (*link)
        link = &(*link)->next;
    *link = run;
    service->queued++;
    service_wake(service);
    return run->id;
}

struct active_run *runs_find(const struct service *service, int64_t id)
{
    struct active_run *run = service->runs;
    while (run && run->id != id)
        run = run->next;
    return run;
}

bool runs_has_job(const struct service *service, const char *name)
{
    for (const struct active_run *run = service->runs; run; run = run->next)
        if (strcmp(run->request.job, name) == 0)
            return true;
    return false;
}

void runs_stop(struct active_run *run, const char *status, const char *reason)
{
    if (run->stop_status)
        return;
    run->stop_status = status;
    run->stop_reason = reason;
}

/* The runs of one XXL-JOB job take turns, and so a replacement waits for the run that it has killed. */
static bool waits_its_turn(const struct service *service, const struct active_run *run)
{
    for (const struct active_run *earlier = service->runs; run->request.xxl && earlier != run; earlier = earlier->next)
        if (earlier->request.xxl && earlier->xxl.job == run->xxl.job)
            return true;
    return false;
}

static bool try_to_start(struct service *service, struct active_run *run)
{
    const char *failed;
    struct err err;
    if (clock_nanos() < run->request.not_before || waits_its_turn(service, run) ||
        scheduler_holds(service, run, &failed))
        return false;
    if (failed) {
        runs_stop(run, "skipped", failed);
    } else if (run_start(service, run, &err)) {
        service->queued--;
        service->running++;
        history_change(&service->history, "UPDATE runs SET status = 'running', started = ? WHERE id = ?", "ii",
                       wall_ms(), run->id);
    } else {
        const char *reason = arena_string(&run->arena, err.text);
        runs_stop(run, "failed", reason ? reason : "it could not be started");
    }
    return true;
}

/* XXL-JOB's log page gives up on a log that stays still. */
static void note_if_quiet(const struct service *service, struct active_run *run)
{
    if (!run->request.xxl || clock_nanos() < run->noted_at + NOTE_EVERY_SECONDS * NANOS_PER_SECOND)
        return;
    run->noted_at = clock_nanos();
    run_log(service, run->id, "still %s", run->pid ? "running" : "waiting for its turn");
}

static bool is_over(const struct service *service, struct active_run *run)
{
    note_if_quiet(service, run);
    if (!run->pid)
        return run->stop_status != NULL;
    int64_t limit = run->request.timeout_ms;
    if (limit > 0 && (clock_nanos() - run->started) / NANOS_PER_MILLI >= limit)
        runs_stop(run, "timeout", "it ran past its time-out");
    bool ended = run_has_ended(run);
    run_read_progress(run);
    return ended;
}

void runs_tick(struct service *service)
{
    for (struct active_run **link = &service->runs, *run; (run = *link);) {
        if (!is_over(service, run)) {
            link = &run->next;
            continue;
        }
        *link = run->next;
        --*(run->pid ? &service->running : &service->queued);
        results_record(service, run);
        run->next = service->unsaved;
        service->unsaved = run;
    }
    /* A few at a time, so that the lock is not kept from requests. */
    int starts = 0;
    for (struct active_run *run = service->runs;
         run && service->running < (size_t)service->config->max_parallel && starts < MAX_STARTS_AT_ONCE;
         run = run->next)
        starts += !run->pid && !run->stop_status && try_to_start(service, run);
    if (starts > 0)
        service_wake(service);
}

void runs_save(struct service *service, bool last_chance)
{
    struct history *history = &service->history;
    (void)history_commit(history);
    for (struct active_run **link = &service->unsaved, *run; (run = *link);) {
        if (run->history_failures != history->failures && clock_nanos() >= service->save_again_at) {
            results_store_again(service, run);
            (void)history_commit(history);
            if (run->history_failures != history->failures)
                service->save_again_at = clock_nanos() + SAVE_AGAIN_SECONDS * NANOS_PER_SECOND;
        }
        if (run->history_failures == history->failures || last_chance) {
            *link = run->next;
            free_run(run);
        } else {
            link = &run->next;
        }
    }
}
