#include "serve/runs/runs.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/log.h"
#include "serve/runs/files.h"
#include "serve/runs/result.h"
#include "serve/system/lock.h"
#include "serve/system/system.h"

enum { NOTE_EVERY_SECONDS = 25, MAX_STARTS_AT_ONCE = 16, SAVE_AGAIN_SECONDS = 3, MAX_RETRY_DELAY_MS = 3600 * 1000 };

struct runs {
    const struct serve_config *config;
    struct history *history;
    struct alerts *alerts;
    struct runs_hooks hooks;
    pthread_t main_thread;
    int wakeup; /* An eventfd that ends runs_await_work. */

    struct ranked_lock lock;    /* Guards the members below. */
    struct active_run *active;  /* Queued or running, oldest first. */
    struct active_run *unsaved; /* Ended, and kept until their results are committed. */
    struct runs_counters counters;
    int64_t last_id, save_again_at;
    bool shutting_down;
};

static void wake_main_thread(const struct runs *runs)
{
    (void)eventfd_write(runs->wakeup, 1);
}

void runs_await_work(struct runs *runs, int descriptor, int timeout_ms)
{
    ASSERT_THREAD(runs->main_thread);
    ASSERT(lock_none_is_held());
    struct pollfd sources[] = {{.fd = descriptor, .events = POLLIN}, {.fd = runs->wakeup, .events = POLLIN}};
    (void)poll(sources, COUNT_OF(sources), timeout_ms);
    eventfd_t unused;
    (void)eventfd_read(runs->wakeup, &unused);
}

void runs_lock(struct runs *runs)
{
    lock_take(&runs->lock);
}

void runs_unlock(struct runs *runs)
{
    lock_release(&runs->lock);
}

static bool copy_texts(struct run_request *request, struct arena *arena, struct err *err)
{
    const char **texts[] = {&request->job,      &request->path,   &request->variables, &request->shown_variables,
                            &request->argument, &request->run_id, &request->as_of};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (!*texts[i])
            continue;
        *texts[i] = arena_string(arena, *texts[i]);
        if (!*texts[i])
            return err_no_memory(err);
    }
    return true;
}

static void free_run(struct active_run *run)
{
    progress_feed_free(&run->progress);
    arena_free(&run->arena);
    free(run);
}

static bool insert_row(struct runs *runs, struct active_run *run)
{
    const struct run_request *request = &run->request;
    struct history *history = runs->history;
    /* Left to itself, SQLite would give out again the id of a run whose row a failed commit has lost. */
    if (!history_write(history,
                       "INSERT INTO runs (id, job, cause, status, attempt, variables, queued) VALUES (nullif(?, 0) + "
                       "1, ?, ?, 'queued', ?, ?, ?)",
                       "ittiti", runs->last_id, request->job,
                       request->dry_run ? "dry run"
                       : request->as_of ? "backfill"
                                        : request->cause,
                       request->attempt, request->shown_variables ? request->shown_variables : "{}", wall_ms()))
        return false;
    run->id = runs->last_id = history_inserted_id(history);
    if (request->xxl &&
        !history_write(history, "UPDATE runs SET xxl_log = ?, xxl_time = ?, xxl_wrapped = ?, xxl_owed = 1 WHERE id = ?",
                       "iiii", run->xxl.log, run->xxl.time, (int64_t)run->xxl.wrapped, run->id))
        return false;
    /* Whoever is told that a run was accepted must learn of its end, even after a crash. */
    bool promised = request->xxl || strcmp(request->cause, "manual") == 0;
    return !promised || history_commit(history);
}

int64_t runs_submit(struct runs *runs, const struct run_request *request, struct err *err)
{
    ASSERT(lock_is_held(&runs->lock));
    if (runs->shutting_down || runs->counters.queued >= runs->config->max_queued) {
        runs->counters.refused++;
        return err_set(err, ERR_HELD, "%s",
                       runs->shutting_down ? "the service is stopping" : "the queue is full; see maxQueued");
    }
    struct active_run *run = malloc(sizeof *run);
    if (!run)
        return err_no_memory(err);
    *run = (struct active_run){.request = *request, .progress = {.pipe = -1}, .noted_at = clock_nanos()};
    run->request.attempt = MAX_OF(request->attempt, 1);
    run->request.triggered_ms = request->triggered_ms > 0 ? request->triggered_ms : wall_ms();
    if (request->xxl) {
        run->xxl = *request->xxl;
        run->request.xxl = &run->xxl;
    }
    bool ok = copy_texts(&run->request, &run->arena, err);
    if (ok && !insert_row(runs, run))
        ok = err_set(err, ERR_FATAL, "the run history cannot be written");
    if (!ok) {
        free_run(run);
        return 0;
    }
    struct active_run **link = &runs->active;
    while (*link)
        link = &(*link)->next;
    *link = run;
    runs->counters.queued++;
    wake_main_thread(runs);
    return run->id;
}

struct active_run *runs_oldest(const struct runs *runs)
{
    ASSERT(lock_is_held(&runs->lock));
    return runs->active;
}

struct active_run *runs_find(const struct runs *runs, int64_t id)
{
    struct active_run *run = runs_oldest(runs);
    while (run && run->id != id)
        run = run->next;
    return run;
}

bool runs_has_job(const struct runs *runs, const char *name)
{
    for (const struct active_run *run = runs_oldest(runs); run; run = run->next)
        if (strcmp(run->request.job, name) == 0)
            return true;
    return false;
}

struct runs_counters runs_count(const struct runs *runs)
{
    ASSERT(lock_is_held(&runs->lock));
    return runs->counters;
}

void runs_stop(struct runs *runs, struct active_run *run, const char *status, const char *reason)
{
    ASSERT(lock_is_held(&runs->lock));
    if (run->stop_status)
        return;
    run->stop_status = status;
    run->stop_reason = reason;
    wake_main_thread(runs);
}

void runs_shut_down(struct runs *runs)
{
    for (struct active_run *run = runs_oldest(runs); run; run = run->next)
        runs_stop(runs, run, "stopped", "the service was stopped");
    runs->shutting_down = true;
}

bool runs_is_shutting_down(const struct runs *runs)
{
    ASSERT(lock_is_held(&runs->lock));
    return runs->shutting_down;
}

/* The runs of one XXL-JOB job take turns, and so a replacement waits for the run that it has killed. */
static bool waits_its_turn(const struct runs *runs, const struct active_run *run)
{
    for (const struct active_run *earlier = runs->active; run->request.xxl && earlier != run; earlier = earlier->next)
        if (earlier->request.xxl && earlier->xxl.job == run->xxl.job)
            return true;
    return false;
}

/* False if the run has to wait. Otherwise it has started, or has been marked to end. */
static bool try_to_start(struct runs *runs, struct active_run *run)
{
    if (clock_nanos() < run->request.not_before || waits_its_turn(runs, run))
        return false;
    const char *skip_reason = NULL;
    if (runs->hooks.must_wait(runs->hooks.context, &run->request, &skip_reason))
        return false;
    struct err err;
    if (skip_reason) {
        runs_stop(runs, run, "skipped", skip_reason);
    } else if (run_process_start(&run->process, runs->config, run->id, &run->request, &run->progress.pipe, &err)) {
        run->noted_at = run->process.started;
        runs->counters.queued--;
        runs->counters.running++;
        history_write(runs->history, "UPDATE runs SET status = 'running', started = ? WHERE id = ?", "ii", wall_ms(),
                      run->id);
    } else {
        const char *reason = arena_string(&run->arena, err.text);
        runs_stop(runs, run, "failed", reason ? reason : "it could not be started");
    }
    return true;
}

/* XXL-JOB's log page gives up on a log that stays still. */
static void note_if_quiet(const struct runs *runs, struct active_run *run)
{
    if (!run->request.xxl || clock_nanos() < run->noted_at + NOTE_EVERY_SECONDS * NANOS_PER_SECOND)
        return;
    run->noted_at = clock_nanos();
    run_log(runs->config, run->id, "still %s", run->process.pid ? "running" : "waiting for its turn");
}

/* Looks after the run's process, and returns whether the run has ended. */
static bool poll_run(struct runs *runs, struct active_run *run)
{
    struct run_process *process = &run->process;
    note_if_quiet(runs, run);
    if (!process->pid)
        return run->stop_status != NULL;
    int64_t limit = run->request.timeout_ms;
    if (limit > 0 && (clock_nanos() - process->started) / NANOS_PER_MILLI >= limit)
        runs_stop(runs, run, "timeout", "it ran past its time-out");
    run_process_reap(process);
    /* A process that ended before it could be signalled keeps its own result. */
    if (process->exited && !process->kill_at)
        run->stop_status = NULL;
    bool ended = run->stop_status ? run_process_terminate(process) : process->exited;
    progress_feed_read(&run->progress);
    return ended;
}

/* Queues the next attempt, after a delay that doubles with each. False if there is none. */
static bool retry(struct runs *runs, const struct active_run *run)
{
    struct run_request again = run->request;
    /* Without saved progress, another attempt would also repeat the days that are done. */
    bool repeats_days = again.as_of && strstr(again.as_of, "..") && !again.resume && !again.run_id;
    if (again.attempt > again.retries || repeats_days)
        return false;
    int64_t delay = again.retry_delay_ms;
    for (int64_t i = 1; i < again.attempt && delay < MAX_RETRY_DELAY_MS; i++)
        delay = MIN_OF(2 * delay, MAX_RETRY_DELAY_MS);
    again.attempt++;
    again.not_before = clock_nanos() + delay * NANOS_PER_MILLI;
    struct err ignored;
    int64_t id = runs_submit(runs, &again, &ignored);
    if (id)
        run_log(runs->config, run->id, "run %" PRId64 " tries again in %g s", id, (double)delay / 1000);
    return id != 0;
}

static void store_result(struct runs *runs, struct active_run *run, const struct run_result *result)
{
    run->history_failures = history_failure_count(runs->history);
    run_result_store(runs->history, run, result);
}

static void count_result(struct runs *runs, bool done, bool failed, int64_t written)
{
    runs->counters.done += done;
    runs->counters.failed += failed;
    run_result_add_to_hour(runs->history, done, failed, written);
}

/* Does all that follows from a run's end: its record, and a retry or an alert. */
static void finish_run(struct runs *runs, struct active_run *run)
{
    AUTO_ARENA arena = {0};
    struct run_result result = run_result_read(runs->config, run, &arena);
    const char *colon = result.message ? ": " : "", *message = result.message ? result.message : "";
    bool retriable = word_is_in(result.status, "failed timeout");
    bool failed = retriable || word_is_in(result.status, "rejects skipped");
    run_log(runs->config, run->id, "%s%s%s", result.status, colon, message);
    log_write(failed ? LOG_WARN : LOG_INFO, "run %" PRId64 " of %s: %s%s%s", run->id, run->request.job, result.status,
              colon, message);
    store_result(runs, run, &result);
    count_result(runs, strcmp(result.status, "done") == 0, failed, json_get_int(result.summary, "written", 0));
    bool retried = retriable && retry(runs, run);
    if (failed && !retried)
        alerts_raise(runs->alerts, run->request.job, run->id, result.status, message);
    runs->hooks.ended(runs->hooks.context, &run->request);
}

void runs_tick(struct runs *runs)
{
    ASSERT_THREAD(runs->main_thread);
    ASSERT(lock_is_held(&runs->lock));
    for (struct active_run **link = &runs->active, *run; (run = *link);) {
        if (!poll_run(runs, run)) {
            link = &run->next;
            continue;
        }
        *link = run->next;
        --*(run->process.pid ? &runs->counters.running : &runs->counters.queued);
        finish_run(runs, run);
        run->next = runs->unsaved;
        runs->unsaved = run;
    }
    /* Only a few runs start in one tick, so that HTTP requests do not wait long for the locks. */
    int starts = 0;
    for (struct active_run *run = runs->active;
         run && runs->counters.running < runs->config->max_parallel && starts < MAX_STARTS_AT_ONCE; run = run->next)
        if (!run->process.pid && !run->stop_status)
            starts += try_to_start(runs, run);
    if (starts > 0)
        wake_main_thread(runs);
}

static bool is_result_lost(const struct runs *runs, const struct active_run *run)
{
    return run->history_failures != history_failure_count(runs->history);
}

static void store_again(struct runs *runs, struct active_run *run)
{
    AUTO_ARENA arena = {0};
    struct run_result result = run_result_read(runs->config, run, &arena);
    store_result(runs, run, &result);
    runs->hooks.ended(runs->hooks.context, &run->request);
    (void)history_commit(runs->history);
    if (is_result_lost(runs, run))
        runs->save_again_at = clock_nanos() + SAVE_AGAIN_SECONDS * NANOS_PER_SECOND;
}

void runs_save(struct runs *runs, bool last_chance)
{
    ASSERT_THREAD(runs->main_thread);
    ASSERT(lock_is_held(&runs->lock));
    (void)history_commit(runs->history);
    for (struct active_run **link = &runs->unsaved, *run; (run = *link);) {
        if (is_result_lost(runs, run) && clock_nanos() >= runs->save_again_at)
            store_again(runs, run);
        if (!is_result_lost(runs, run) || last_chance) {
            *link = run->next;
            free_run(run);
        } else {
            link = &run->next;
        }
    }
}

static void fail_unfinished_runs(struct runs *runs)
{
    static const char message[] = "the service died before the run had ended";
    sqlite3_stmt *query = history_query(runs->history, "SELECT id, job FROM runs WHERE finished IS NULL", "");
    int64_t count = 0;
    for (; history_next(query); count++) {
        run_log(runs->config, sqlite3_column_int64(query, 0), "failed: %s", message);
        alerts_raise(runs->alerts, history_text(query, 1), sqlite3_column_int64(query, 0), "failed", message);
    }
    history_end_query(&query);
    history_write(runs->history, "UPDATE runs SET status = 'failed', message = ?, finished = ? WHERE finished IS NULL",
                  "ti", message, wall_ms());
    while (count-- > 0)
        count_result(runs, false, true, 0);
    history_commit(runs->history);
}

struct runs *runs_open(const struct serve_config *config, struct history *history, struct alerts *alerts,
                       struct runs_hooks hooks, struct err *err)
{
    struct runs *runs = malloc(sizeof *runs);
    if (!runs) {
        (void)err_no_memory(err);
        return NULL;
    }
    *runs = (struct runs){.config = config,
                          .history = history,
                          .alerts = alerts,
                          .hooks = hooks,
                          .main_thread = pthread_self(),
                          .lock = RANKED_LOCK(LOCK_RUNS)};
    runs->wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (runs->wakeup < 0) {
        err_record_errno(err, errno, "making the queue of runs");
        free(runs);
        return NULL;
    }
    runs_lock(runs);
    history_lock(history);
    fail_unfinished_runs(runs);
    history_unlock(history);
    runs_unlock(runs);
    return runs;
}

void runs_close(struct runs *runs)
{
    if (!runs)
        return;
    ASSERT(runs->counters.running == 0 && !runs->unsaved);
    /* Runs are left only if the service failed to start after it had accepted them. */
    for (struct active_run *run; (run = runs->active);) {
        runs->active = run->next;
        free_run(run);
    }
    (void)close(runs->wakeup);
    free(runs);
}
