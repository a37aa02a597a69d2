/* The JSON API. docs/api.md describes it. */
#include <unistd.h>

#include "base/number/number.h"
#include "serve/console.h"
#include "serve/members.h"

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

static void put_run(const struct service *service, struct buf *out, const char *key, sqlite3_stmt *row)
{
    struct active_run *active = runs_find(service, sqlite3_column_int64(row, 0));
    put_json(out, key, "{");
    history_put_row(out, row);
    put_json(out, "progress", active && active->progress.size > 0 ? buf_text(&active->progress) : NULL);
}

static void get_status(struct service *service, struct http_exchange *exchange, int64_t id)
{
    struct buf *out = &exchange->reply;
    struct machine machine = machine_read();
    char host[256] = "";
    (void)id;
    (void)gethostname(host, sizeof host - 1);
    put_text(out, "version", ROWFERRY_VERSION);
    put_text(out, "host", host);
    put_int(out, "time", wall_ms());
    put_int(out, "started", service->started_ms);
    put_int(out, "running", (int64_t)service->running);
    put_int(out, "queued", (int64_t)service->queued);
    put_int(out, "maxParallel", service->config->max_parallel);
    put_json(out, "xxlRegistered", !service->xxl_url ? NULL : service->registered ? "true" : "false");
    put_int(out, "cores", machine.cores);
    put_int(out, "busyTicks", machine.busy_ticks);
    put_int(out, "allTicks", machine.all_ticks);
    put_int(out, "memory", machine.memory);
    put_int(out, "freeMemory", machine.free_memory);
    put_int(out, "ownMemory", machine.own_memory);
    buf_printf(out, ",\"load\":[%.2f,%.2f,%.2f]", machine.load[0], machine.load[1], machine.load[2]);
}

static void put_job_history(struct service *service, struct buf *out, const char *name)
{
    AUTO_QUERY runs =
        history_query(&service->history, "SELECT " RUN_COLUMNS " FROM runs WHERE job = ? ORDER BY id DESC LIMIT ?",
                      "ti", name, (int64_t)RECENT_RUNS);
    AUTO_QUERY cursors = history_query(
        &service->history,
        "SELECT cursors FROM (SELECT cursors FROM runs WHERE job = ? ORDER BY id DESC LIMIT ?) WHERE cursors NOT NULL",
        "ti", name, (int64_t)MAX_RUNS);
    AUTO_BUF recent = {0};
    while (history_next(runs)) {
        if (recent.size == 0) {
            put_run(service, out, "last", runs);
            buf_add_char(out, '}');
        }
        put_text(&recent, NULL, history_text(runs, 3));
    }
    if (recent.size == 0)
        put_json(out, "last", NULL);
    buf_printf(out, ",\"recent\":[%s]", buf_text(&recent));
    put_json(out, "cursors", history_next(cursors) ? history_text(cursors, 0) : NULL);
}

static void get_jobs(struct service *service, struct http_exchange *exchange, int64_t id)
{
    struct buf *out = &exchange->reply;
    (void)id;
    put_json(out, "jobs", "[");
    for (const struct listed_job *job = service->jobs; job; job = job->next) {
        const struct schedule *schedule = job->scheduled ? &job->scheduled->schedule : &(struct schedule){0};
        put_json(out, NULL, "{");
        put_text(out, "name", job->name);
        put_text(out, "reader", job->file->reader);
        put_text(out, "writer", job->file->writer);
        put_text(out, "problem", job->file->problem ? job->file->problem : job->order_problem);
        buf_printf(out, ",\"variables\":[%.*s]", BYTES_ARGS(buf_bytes(&job->file->variables)));
        buf_printf(out, ",\"secretVariables\":[%.*s]", BYTES_ARGS(buf_bytes(&job->file->secret_variables)));
        put_text(out, "cron", schedule->cron_text);
        put_text(out, "timeZone", zone_name(schedule->zone ? schedule->zone : service->config->zone));
        put_json(out, "after", "[");
        for (size_t i = 0; i < schedule->after.count; i++)
            put_text(out, NULL, schedule->after.items[i]);
        buf_add_char(out, ']');
        if (job->next_due == CRON_NEVER)
            put_json(out, "next", NULL);
        else
            put_int(out, "next", job->next_due * 1000);
        put_job_history(service, out, job->name);
        buf_add_char(out, '}');
    }
    buf_add_char(out, ']');
}

static void get_runs(struct service *service, struct http_exchange *exchange, int64_t id)
{
    const char *job = http_query(exchange, "job");
    int64_t limit = MIN_OF(MAX_OF(http_query_int(exchange, "limit", USUAL_RUNS), 1), MAX_RUNS);
    (void)id;
#define RUNS_WHERE(job)                           \
    "SELECT " RUN_COLUMNS " FROM runs WHERE " job \
    " AND id < ?2 AND (NOT ?3 OR status IN ('failed', 'timeout', 'rejects', 'skipped')) ORDER BY id DESC LIMIT ?4"
    AUTO_QUERY runs =
        history_query(&service->history, job ? RUNS_WHERE("job = ?1") : RUNS_WHERE("?1 IS NULL"), "tiii", job,
                      http_query_int(exchange, "before", INT64_MAX), http_query_int(exchange, "failed", 0), limit);
    put_json(&exchange->reply, "runs", "[");
    while (history_next(runs)) {
        put_run(service, &exchange->reply, NULL, runs);
        buf_add_char(&exchange->reply, '}');
    }
    buf_add_char(&exchange->reply, ']');
}

static void get_run(struct service *service, struct http_exchange *exchange, int64_t id)
{
    struct buf *out = &exchange->reply;
    const struct active_run *active = runs_find(service, id);
    AUTO_BUF samples = {0};
    if (active)
        run_put_samples(&samples, active);
    AUTO_QUERY run =
        history_query(&service->history,
                      "SELECT " RUN_COLUMNS ", xxl_log AS xxlLogId, variables AS '@variables', cursors AS '@cursors', "
                      "coalesce(samples, ?, '[]') AS '@samples' FROM runs WHERE id = ?",
                      "ti", active ? buf_text(&samples) : NULL, id);
    buf_clear(out);
    if (history_next(run))
        put_run(service, out, NULL, run);
    else
        console_refuse(exchange, NOT_FOUND, "there is no such run");
}

/* A piece ends with a whole line, unless one line fills it. */
static void put_file(const struct service *service, struct http_exchange *exchange, int64_t id, const char *ending)
{
    AUTO_BUF piece = {0};
    int64_t offset = MAX_OF(http_query_int(exchange, "offset", 0), -FILE_PIECE_BYTES);
    int64_t size = run_file_read(service, id, ending, offset, FILE_PIECE_BYTES, &piece);
    size = MAX_OF(size, 0);
    offset = offset < 0 ? MAX_OF(size + offset, 0) : MIN_OF(offset, size);
    struct bytes text = buf_bytes(&piece);
    const char *last_break = memrchr(text.data, '\n', text.size);
    if (last_break || text.size < FILE_PIECE_BYTES)
        text.size = last_break ? (size_t)(last_break + 1 - text.data) : 0;
    put_int(&exchange->reply, "offset", offset);
    put_int(&exchange->reply, "next", offset + (int64_t)text.size);
    put_int(&exchange->reply, "size", size);
    put_key(&exchange->reply, "text");
    json_write_string(&exchange->reply, text);
}

static void get_log(struct service *service, struct http_exchange *exchange, int64_t id)
{
    put_file(service, exchange, id, "log");
}

static void get_rejects(struct service *service, struct http_exchange *exchange, int64_t id)
{
    put_file(service, exchange, id, "rejects");
}

static void get_days(struct service *service, struct http_exchange *exchange, int64_t id)
{
    int64_t days = MIN_OF(MAX_OF(http_query_int(exchange, "days", USUAL_DAYS), 1), MAX_DAYS);
    int64_t east =
        http_query_int(exchange, "offsetMinutes", zone_offset_at(service->config->zone, wall_ms() / 1000) / 60) %
        (24 * 60);
    int64_t today = (wall_ms() / 60000 + east) / (24 * 60);
    (void)id;
    AUTO_QUERY query = history_query(
        &service->history,
        "WITH RECURSIVE days (n) AS (SELECT ?1 UNION ALL SELECT n + 1 FROM days WHERE n < ?2) SELECT date(n * 86400, "
        "'unixepoch') AS day,"
        " coalesce(sum(done), 0) AS done, coalesce(sum(failed), 0) AS failed, coalesce(sum(written), 0) AS written"
        " FROM days LEFT JOIN hours ON hour BETWEEN n * 24 - ?3 AND n * 24 - ?3 + 23 GROUP BY n",
        "iii", today - days + 1, today, east / 60);
    put_json(&exchange->reply, "days", "[");
    while (history_next(query)) {
        put_json(&exchange->reply, NULL, "{");
        history_put_row(&exchange->reply, query);
        buf_add_char(&exchange->reply, '}');
    }
    buf_add_char(&exchange->reply, ']');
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
    return !variables || (request->variables = json_keep(variables, arena, err));
}

static void start_run(struct service *service, struct http_exchange *exchange, struct run_request *request,
                      struct arena *arena)
{
    struct err err;
    if (!job_file_admit_variables(service->config, request, arena, &err)) {
        console_refuse(exchange, BAD_REQUEST, err.text);
        return;
    }
    scheduler_complete(catalog_find(service, request->job), request);
    int64_t id = runs_submit(service, request, &err);
    exchange->status = ACCEPTED;
    put_int(&exchange->reply, "id", id);
    if (!id)
        console_refuse(exchange, UNAVAILABLE, err.text);
}

static void post_run(struct service *service, struct http_exchange *exchange, int64_t id)
{
    AUTO_ARENA arena = {0};
    struct err err;
    struct run_request request;
    const struct json *body = json_parse(&arena, buf_bytes(&exchange->body), JSON_STRICT, &err);
    (void)id;
    if (!body || !read_request(body, &request, &arena, &err))
        console_refuse(exchange, BAD_REQUEST, err.text);
    else if (!catalog_resolve(service, json_get_string(body, "job"), &request, &arena, &err))
        console_refuse(exchange, NOT_FOUND, err.text);
    else if (runs_has_job(service, request.job))
        console_refuse(exchange, CONFLICT, "the job is already running or queued");
    else
        start_run(service, exchange, &request, &arena);
}

static void post_stop(struct service *service, struct http_exchange *exchange, int64_t id)
{
    struct active_run *run = runs_find(service, id);
    if (!run) {
        console_refuse(exchange, CONFLICT, "the run is not running or queued");
        return;
    }
    runs_stop(run, "stopped", "it was stopped from the console");
    service_wake(service);
    exchange->status = ACCEPTED;
}

/* A # stands for a run's id. */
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

void api_handle(struct service *service, struct http_exchange *exchange)
{
    static const struct {
        const char *method, *pattern;
        void (*write_members)(struct service *service, struct http_exchange *exchange, int64_t id);
    } routes[] = {
        {"GET", "/api/status", get_status},      {"GET", "/api/jobs", get_jobs},
        {"GET", "/api/days", get_days},          {"GET", "/api/runs", get_runs},
        {"POST", "/api/runs", post_run},         {"GET", "/api/runs/#", get_run},
        {"GET", "/api/runs/#/log", get_log},     {"GET", "/api/runs/#/rejects", get_rejects},
        {"POST", "/api/runs/#/stop", post_stop},
    };
    bool known = false;
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        int64_t id = 0;
        bool same_path = matches(routes[i].pattern, exchange->path, &id);
        known |= same_path;
        if (!same_path || strcmp(routes[i].method, exchange->method) != 0)
            continue;
        buf_add_char(&exchange->reply, '{');
        routes[i].write_members(service, exchange, id);
        if (exchange->status < BAD_REQUEST)
            buf_add_char(&exchange->reply, '}');
        return;
    }
    console_refuse(exchange, known ? NOT_ALLOWED : NOT_FOUND,
                   known ? "that method is not served here" : "there is no such route");
}
