#include "serve/console/api.h"

#include <unistd.h>

#include "base/number/number.h"
#include "base/secret.h"
#include "job/as_of.h"
#include "serve/console/machine.h"
#include "serve/runs/files.h"
#include "serve/system/system.h"

#define RUN_COLUMNS \
    "id, job, cause, status, attempt, queued, started, finished, exit, message, read, written, rejected, bytes"

enum { ACCEPTED = 202, BAD_REQUEST = 400, NOT_FOUND = 404, NOT_ALLOWED = 405, CONFLICT = 409, UNAVAILABLE = 503 };
enum {
    USUAL_RUNS = 50,
    MAX_RUNS = 500,
    RECENT_RUNS = 12,
    USUAL_DAYS = 14,
    MAX_DAYS = 366,
    FILE_PIECE_BYTES = 256 * 1024
};

/* One request. A route writes the members of the reply's object, or refuses. */
struct api_call {
    const struct console_sources *sources;
    struct http_exchange *exchange;
    struct json_writer *json;
    int64_t id; /* The run that the path names, or 0. */
};

void api_refuse(struct http_exchange *exchange, unsigned status, const char *why)
{
    AUTO_BUF masked = {0};
    secret_mask(&masked, why);
    exchange->status = status;
    buf_clear(&exchange->reply);
    struct json_writer json = json_compact(&exchange->reply);
    json_begin_object(&json, NULL);
    json_put_string(&json, "error", buf_text(&masked));
    json_end_object(&json);
}

static void put_run_members(const struct api_call *call, sqlite3_stmt *row)
{
    struct active_run *active = runs_find(call->sources->runs, sqlite3_column_int64(row, 0));
    history_put_row(call->json, row);
    json_put_raw(call->json, "progress",
                 active && active->progress.latest.size > 0 ? buf_text(&active->progress.latest) : NULL);
}

static void put_run(const struct api_call *call, const char *key, sqlite3_stmt *row)
{
    json_begin_object(call->json, key);
    put_run_members(call, row);
    json_end_object(call->json);
}

static void put_names(struct json_writer *json, const char *key, struct strings names)
{
    json_begin_array(json, key);
    for (size_t i = 0; i < names.count; i++)
        json_put_string(json, NULL, names.items[i]);
    json_end_array(json);
}

static void get_status(const struct api_call *call)
{
    struct json_writer *json = call->json;
    struct runs_counters counters = runs_count(call->sources->runs);
    struct machine machine = machine_read();
    char host[256] = "";
    (void)gethostname(host, sizeof host - 1);
    json_put_string(json, "version", ROWFERRY_VERSION);
    json_put_string(json, "host", host);
    json_put_int(json, "time", wall_ms());
    json_put_int(json, "started", call->sources->started_ms);
    json_put_int(json, "running", counters.running);
    json_put_int(json, "queued", counters.queued);
    json_put_int(json, "maxParallel", call->sources->config->max_parallel);
    if (call->sources->xxl_admin)
        json_put_bool(json, "xxlRegistered", xxl_admin_is_registered(call->sources->xxl_admin));
    else
        json_put_null(json, "xxlRegistered");
    json_put_int(json, "cores", machine.cores);
    json_put_int(json, "busyTicks", machine.busy_ticks);
    json_put_int(json, "allTicks", machine.all_ticks);
    json_put_int(json, "memory", machine.memory);
    json_put_int(json, "freeMemory", machine.free_memory);
    json_put_int(json, "ownMemory", machine.own_memory);
    json_begin_array(json, "load");
    for (size_t i = 0; i < COUNT_OF(machine.load); i++)
        json_put_fixed(json, NULL, machine.load[i], 2);
    json_end_array(json);
}

static void put_job_history(const struct api_call *call, const char *name)
{
    AUTO_QUERY runs =
        history_query(call->sources->history, "SELECT " RUN_COLUMNS " FROM runs WHERE job = ? ORDER BY id DESC LIMIT ?",
                      "ti", name, (int64_t)RECENT_RUNS);
    AUTO_QUERY cursors = history_query(
        call->sources->history,
        "SELECT cursors FROM (SELECT cursors FROM runs WHERE job = ? ORDER BY id DESC LIMIT ?) WHERE cursors NOT NULL",
        "ti", name, (int64_t)MAX_RUNS);
    bool has_run = history_next(runs);
    if (has_run)
        put_run(call, "last", runs);
    else
        json_put_null(call->json, "last");
    json_begin_array(call->json, "recent");
    for (; has_run; has_run = history_next(runs))
        json_put_string(call->json, NULL, history_text(runs, 3));
    json_end_array(call->json);
    json_put_raw(call->json, "cursors", history_next(cursors) ? history_text(cursors, 0) : NULL);
}

static void put_job(const struct api_call *call, const struct listed_job *job)
{
    struct json_writer *json = call->json;
    const struct schedule *schedule = listed_job_schedule(job);
    json_begin_object(json, NULL);
    json_put_string(json, "name", job->name);
    json_put_string(json, "reader", job->file->reader);
    json_put_string(json, "writer", job->file->writer);
    json_put_string(json, "problem", listed_job_problem(job));
    put_names(json, "variables", job->file->variables);
    put_names(json, "secretVariables", job->file->secret_variables);
    json_put_string(json, "cron", schedule->cron_text);
    json_put_string(json, "timeZone", zone_name(schedule->zone ? schedule->zone : call->sources->config->zone));
    put_names(json, "after", schedule->after);
    if (job->next_due == CRON_NEVER)
        json_put_null(json, "next");
    else
        json_put_int(json, "next", job->next_due * 1000);
    put_job_history(call, job->name);
    json_end_object(json);
}

static void get_jobs(const struct api_call *call)
{
    struct catalog *catalog = call->sources->catalog;
    json_begin_array(call->json, "jobs");
    catalog_lock(catalog);
    for (const struct listed_job *job = catalog_first(catalog); job; job = job->next)
        put_job(call, job);
    catalog_unlock(catalog);
    json_end_array(call->json);
}

static void get_runs(const struct api_call *call)
{
    const char *job = http_query(call->exchange, "job");
    int64_t limit = MIN_OF(MAX_OF(http_query_int(call->exchange, "limit", USUAL_RUNS), 1), MAX_RUNS);
#define RUNS_WHERE(job)                           \
    "SELECT " RUN_COLUMNS " FROM runs WHERE " job \
    " AND id < ?2 AND (NOT ?3 OR status IN ('failed', 'timeout', 'rejects', 'skipped')) ORDER BY id DESC LIMIT ?4"
    AUTO_QUERY runs = history_query(call->sources->history, job ? RUNS_WHERE("job = ?1") : RUNS_WHERE("?1 IS NULL"),
                                    "tiii", job, http_query_int(call->exchange, "before", INT64_MAX),
                                    http_query_int(call->exchange, "failed", 0), limit);
    json_begin_array(call->json, "runs");
    while (history_next(runs))
        put_run(call, NULL, runs);
    json_end_array(call->json);
}

static void get_run(const struct api_call *call)
{
    const struct active_run *active = runs_find(call->sources->runs, call->id);
    AUTO_BUF samples = {0};
    if (active)
        progress_feed_write_samples(&active->progress, &samples);
    AUTO_QUERY run =
        history_query(call->sources->history,
                      "SELECT " RUN_COLUMNS ", xxl_log AS xxlLogId, variables AS '@variables', cursors AS '@cursors', "
                      "coalesce(samples, ?, '[]') AS '@samples' FROM runs WHERE id = ?",
                      "ti", active ? buf_text(&samples) : NULL, call->id);
    if (history_next(run))
        put_run_members(call, run);
    else
        api_refuse(call->exchange, NOT_FOUND, "there is no such run");
}

/* Writes a piece of one of the run's files. The piece ends with a whole line, unless one line fills it. */
static void put_file(const struct api_call *call, const char *ending)
{
    AUTO_BUF piece = {0};
    int64_t offset = MAX_OF(http_query_int(call->exchange, "offset", 0), -FILE_PIECE_BYTES);
    int64_t size = run_file_read(call->sources->config, call->id, ending, offset, FILE_PIECE_BYTES, &piece);
    size = MAX_OF(size, 0);
    offset = offset < 0 ? MAX_OF(size + offset, 0) : MIN_OF(offset, size);
    struct bytes text = buf_bytes(&piece);
    const char *last_break = memrchr(text.data, '\n', text.size);
    if (last_break || text.size < FILE_PIECE_BYTES)
        text.size = last_break ? (size_t)(last_break + 1 - text.data) : 0;
    json_put_int(call->json, "offset", offset);
    json_put_int(call->json, "next", offset + (int64_t)text.size);
    json_put_int(call->json, "size", size);
    json_put_bytes(call->json, "text", text);
}

static void get_log(const struct api_call *call)
{
    put_file(call, "log");
}

static void get_rejects(const struct api_call *call)
{
    put_file(call, "rejects");
}

static void get_days(const struct api_call *call)
{
    int64_t days = MIN_OF(MAX_OF(http_query_int(call->exchange, "days", USUAL_DAYS), 1), MAX_DAYS);
    int64_t east = http_query_int(call->exchange, "offsetMinutes",
                                  zone_offset_at(call->sources->config->zone, wall_ms() / 1000) / 60) %
                   (24 * 60);
    int64_t today = (wall_ms() / 60000 + east) / (24 * 60);
    AUTO_QUERY query = history_query(
        call->sources->history,
        "WITH RECURSIVE days (n) AS (SELECT ?1 UNION ALL SELECT n + 1 FROM days WHERE n < ?2) SELECT date(n * 86400, "
        "'unixepoch') AS day,"
        " coalesce(sum(done), 0) AS done, coalesce(sum(failed), 0) AS failed, coalesce(sum(written), 0) AS written"
        " FROM days LEFT JOIN hours ON hour BETWEEN n * 24 - ?3 AND n * 24 - ?3 + 23 GROUP BY n",
        "iii", today - days + 1, today, east / 60);
    json_begin_array(call->json, "days");
    while (history_next(query)) {
        json_begin_object(call->json, NULL);
        history_put_row(call->json, query);
        json_end_object(call->json);
    }
    json_end_array(call->json);
}

static bool read_request(const struct json *body, struct run_request *request, struct arena *arena, struct err *err)
{
    const struct json *variables = json_get(body, "variables");
    bool plain = !variables || variables->kind == JSON_OBJECT;
    for (size_t i = 0; plain && variables && i < variables->count; i++)
        plain = variables->items[i].kind >= JSON_BOOL && variables->items[i].kind <= JSON_STRING;
    if (!json_get_string(body, "job") || !plain)
        return err_set(err, ERR_CONFIG, "expected {\"job\": NAME, \"variables\": {NAME: TEXT}}");
    *request = (struct run_request){
        .cause = "manual", .resume = json_get_bool(body, "resume"), .dry_run = json_get_bool(body, "dryRun")};
    const struct json *days = json_get(body, "asOf");
    struct as_of parsed;
    request->as_of = !days ? NULL : days->kind < JSON_ARRAY ? days->text.data : "";
    if (request->as_of && !as_of_parse(request->as_of, &parsed, err))
        return err_wrap(err, "asOf");
    if (!variables)
        return true;
    request->variables = json_keep(variables, arena, err);
    return request->variables != NULL;
}

/* `refusal` says why the variables were not admitted, or is NULL. The caller holds the queue's lock and the history's.
 */
static void queue_run(const struct api_call *call, const struct run_request *request, const char *refusal)
{
    if (runs_has_job(call->sources->runs, request->job)) {
        api_refuse(call->exchange, CONFLICT, "the job is already running or queued");
        return;
    }
    if (refusal) {
        api_refuse(call->exchange, BAD_REQUEST, refusal);
        return;
    }
    struct err err;
    int64_t id = runs_submit(call->sources->runs, request, &err);
    if (!id) {
        api_refuse(call->exchange, UNAVAILABLE, err.text);
        return;
    }
    call->exchange->status = ACCEPTED;
    json_put_int(call->json, "id", id);
}

static void post_run(const struct api_call *call)
{
    const struct console_sources *sources = call->sources;
    AUTO_ARENA arena = {0};
    struct err err;
    struct run_request request;
    const struct json *body = json_parse(&arena, buf_bytes(&call->exchange->body), JSON_STRICT, &err);
    if (!body || !read_request(body, &request, &arena, &err)) {
        api_refuse(call->exchange, BAD_REQUEST, err.text);
        return;
    }
    if (!catalog_resolve(sources->catalog, json_get_string(body, "job"), &request, &arena, &err)) {
        api_refuse(call->exchange, NOT_FOUND, err.text);
        return;
    }
    bool admitted = job_file_admit_variables(sources->config, &request, &arena, &err);
    scheduler_set_limits(sources->scheduler, &request);
    runs_lock(sources->runs);
    history_lock(sources->history);
    queue_run(call, &request, admitted ? NULL : err.text);
    history_unlock(sources->history);
    runs_unlock(sources->runs);
}

static void post_stop(const struct api_call *call)
{
    struct active_run *run = runs_find(call->sources->runs, call->id);
    if (!run) {
        api_refuse(call->exchange, CONFLICT, "the run is not running or queued");
        return;
    }
    runs_stop(call->sources->runs, run, "stopped", "it was stopped from the console");
    call->exchange->status = ACCEPTED;
}

/* In `pattern`, a # stands for a run's id. */
static bool matches(const char *pattern, const char *path, int64_t *id)
{
    for (; *pattern; pattern++) {
        size_t size = *pattern == '#' ? strspn(path, "0123456789") : 1;
        if (*pattern == '#' ? !int_parse((struct bytes){path, size}, id) : *pattern != *path)
            return false;
        path += size;
    }
    return *path == '\0';
}

struct route {
    const char *method, *pattern;
    void (*answer)(const struct api_call *call);
    bool locked; /* It runs with the queue's lock and the history's held, so that the two agree. */
};

static const struct route routes[] = {
    {"GET", "/api/status", get_status, .locked = true},
    {"GET", "/api/jobs", get_jobs, .locked = true},
    {"GET", "/api/days", get_days, .locked = true},
    {"GET", "/api/runs", get_runs, .locked = true},
    {"POST", "/api/runs", post_run, .locked = false},
    {"GET", "/api/runs/#", get_run, .locked = true},
    {"GET", "/api/runs/#/log", get_log, .locked = false},
    {"GET", "/api/runs/#/rejects", get_rejects, .locked = false},
    {"POST", "/api/runs/#/stop", post_stop, .locked = true},
};

static void serve_route(const struct route *route, const struct console_sources *sources,
                        struct http_exchange *exchange, int64_t id)
{
    struct json_writer json = json_compact(&exchange->reply);
    json_begin_object(&json, NULL);
    if (route->locked) {
        runs_lock(sources->runs);
        history_lock(sources->history);
    }
    route->answer(&(struct api_call){sources, exchange, &json, id});
    if (route->locked) {
        history_unlock(sources->history);
        runs_unlock(sources->runs);
    }
    /* A refusal has replaced the reply. */
    if (exchange->status < BAD_REQUEST)
        json_end_object(&json);
}

void api_handle(const struct console_sources *sources, struct http_exchange *exchange)
{
    bool known = false;
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        int64_t id = 0;
        bool same_path = matches(routes[i].pattern, exchange->path, &id);
        known |= same_path;
        if (same_path && strcmp(routes[i].method, exchange->method) == 0) {
            serve_route(&routes[i], sources, exchange, id);
            return;
        }
    }
    api_refuse(exchange, known ? NOT_ALLOWED : NOT_FOUND,
               known ? "that method is not served here" : "there is no such route");
}
