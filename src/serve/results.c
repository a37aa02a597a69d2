/* What follows from a run's end: its record, a retry or an alert, and the jobs that come after it. */
#include <inttypes.h>
#include <sys/wait.h>

#include "base/json/write.h"
#include "base/log.h"
#include "engine/report/report.h"
#include "serve/service.h"

enum {
    LARGEST_REPORT = 1 << 20,
    LONGEST_CURSORS = 4096,
    LONGEST_RETRY_DELAY_MS = 3600 * 1000,
    MS_PER_HOUR = 3600 * 1000
};

struct result {
    const char *status, *message;
    int64_t exit; /* -1 if it never exited. */
    const struct json *counts;
};

static bool is(const struct result *result, const char *status)
{
    return strcmp(result->status, status) == 0;
}

/* The report lists every table last, and may be large. Its head is enough. */
static const struct json *read_report(const struct service *service, const struct active_run *run, struct arena *arena)
{
    AUTO_BUF text = {0};
    struct err ignored;
    run_file_read(service, run->id, "report", 0, LARGEST_REPORT, &text);
    const char *lists = strstr(buf_text(&text), ",\n  \"changes\": [");
    if (lists) {
        buf_end_at(&text, lists);
        buf_add_char(&text, '}');
    }
    return json_parse(arena, buf_bytes(lists ? &text : &run->progress), JSON_STRICT, &ignored);
}

static struct result judge(const struct service *service, const struct active_run *run, struct arena *arena)
{
    struct result result = {"failed", NULL,
                            run->exited && WIFEXITED(run->wait_status) ? WEXITSTATUS(run->wait_status) : -1,
                            read_report(service, run, arena)};
    bool own = !run->request.interpreter;
    if (result.exit == RUN_DONE && (own || !run->stop_status)) {
        result.status = "done";
        result.message = json_get_string(result.counts, "nothingDone");
    } else if (run->stop_status) {
        result.status = run->stop_status;
        result.message = run->stop_reason;
    } else if (own && result.exit == RUN_DONE_WITH_REJECTS) {
        result.status = "rejects";
        result.message = arena_printf(arena, "%" PRId64 " rows were rejected, and the job sets no errorLimit",
                                      json_get_int(result.counts, "rejected", 0));
    } else {
        result.status = own && result.exit == RUN_HELD ? "held" : "failed";
        result.message = json_get_string(result.counts, "error");
        if (!result.message)
            result.message = result.exit >= 0
                                 ? arena_printf(arena, "it exited with status %" PRId64, result.exit)
                                 : arena_printf(arena, "it was killed by signal %d", WTERMSIG(run->wait_status));
    }
    return result;
}

static void count_hour(struct service *service, bool done, bool failed, int64_t written)
{
    service->totals.done += done;
    service->totals.failed += failed;
    history_change(&service->history,
                   "INSERT INTO hours VALUES (?1, ?2, ?3, ?4) ON CONFLICT (hour) DO UPDATE SET done = done + ?2, "
                   "failed = failed + ?3, written = written + ?4",
                   "iiii", wall_ms() / MS_PER_HOUR, (int64_t)done, (int64_t)failed, written);
}

static void store(struct service *service, struct active_run *run, const struct result *result)
{
    run->history_failures = service->history.failures;
    AUTO_BUF samples = {0};
    AUTO_BUF cursors = {0};
    run_put_samples(&samples, run);
    const struct json *list = json_get(result->counts, "cursors");
    for (struct json some = list ? *list : (struct json){0};
         some.count > 0 && (cursors.size == 0 || cursors.size > LONGEST_CURSORS); some.count /= 2) {
        buf_clear(&cursors);
        json_write(&cursors, &some, 0);
    }
    history_change(&service->history,
                   "UPDATE runs SET status = ?, message = ?, exit = nullif(?, -1), finished = ?, read = ?, written = "
                   "?, rejected = ?, bytes = ?, cursors = ?, samples = ? WHERE id = ?",
                   "ttiiiiiitti", result->status, result->message, result->exit, wall_ms(),
                   json_get_int(result->counts, "read", 0), json_get_int(result->counts, "written", 0),
                   json_get_int(result->counts, "rejected", 0), json_get_int(result->counts, "bytes", 0),
                   cursors.size > 0 && !cursors.failed ? buf_text(&cursors) : NULL,
                   samples.failed ? NULL : buf_text(&samples), run->id);
}

static bool retry(struct service *service, const struct active_run *run)
{
    struct run_request again = run->request;
    if (again.attempt > again.retries)
        return false;
    int64_t delay = again.retry_delay_ms;
    for (int64_t i = 1; i < again.attempt && delay < LONGEST_RETRY_DELAY_MS; i++)
        delay = MIN_OF(2 * delay, LONGEST_RETRY_DELAY_MS);
    again.attempt++;
    again.not_before = clock_nanos() + delay * NANOS_PER_MILLI;
    struct err ignored;
    int64_t id = runs_submit(service, &again, &ignored);
    if (id)
        run_log(service, run->id, "run %" PRId64 " tries again in %g s", id, (double)delay / 1000);
    return id != 0;
}

static void pass_on(struct service *service, const struct active_run *run)
{
    scheduler_release_followers(service, run->request.job);
    service->results_owed |= run->request.xxl != NULL;
    if (run->request.xxl)
        pthread_cond_broadcast(&service->changed);
}

void results_record(struct service *service, struct active_run *run)
{
    AUTO_ARENA arena = {0};
    struct result result = judge(service, run, &arena);
    const char *colon = result.message ? ": " : "", *message = result.message ? result.message : "";
    bool broke = is(&result, "failed") || is(&result, "timeout"),
         bad = broke || is(&result, "rejects") || is(&result, "skipped");
    run_log(service, run->id, "%s%s%s", result.status, colon, message);
    log_write(bad ? LOG_WARN : LOG_INFO, "run %" PRId64 " of %s: %s%s%s", run->id, run->request.job, result.status,
              colon, message);
    store(service, run, &result);
    count_hour(service, is(&result, "done"), bad, json_get_int(result.counts, "written", 0));
    if (bad && !(broke && retry(service, run)))
        alerts_raise(service, run->request.job, run->id, result.status, message);
    pass_on(service, run);
}

void results_store_again(struct service *service, struct active_run *run)
{
    AUTO_ARENA arena = {0};
    struct result result = judge(service, run, &arena);
    store(service, run, &result);
    pass_on(service, run);
}

void results_recover(struct service *service)
{
    static const char message[] = "the service died before the run had ended";
    sqlite3_stmt *query = history_query(&service->history, "SELECT id, job FROM runs WHERE finished IS NULL", "");
    int64_t count = 0;
    for (; history_next(query); count++) {
        run_log(service, sqlite3_column_int64(query, 0), "failed: %s", message);
        alerts_raise(service, history_text(query, 1), sqlite3_column_int64(query, 0), "failed", message);
    }
    history_end_query(&query);
    history_change(&service->history,
                   "UPDATE runs SET status = 'failed', message = ?, finished = ? WHERE finished IS NULL", "ti", message,
                   wall_ms());
    while (count-- > 0)
        count_hour(service, false, true, 0);
    history_commit(&service->history);
    service->results_owed = true;
}
