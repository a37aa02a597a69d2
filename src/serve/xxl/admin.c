#include "serve/xxl/admin.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "net/http_call.h"
#include "serve/system/worker.h"
#include "serve/xxl/protocol.h"

enum { CALL_LIMIT_MS = 3000, REGISTER_EVERY_SECONDS = 30, MAX_PAUSE_SECONDS = 30, RESULTS_AT_ONCE = 100 };

struct xxl_admin {
    const struct serve_config *config;
    struct history *history;
    char *executor_url;
    struct worker worker; /* Its lock guards the members below. */
    bool results_owed, registered;
};

/* When a kind of call is next due. The pause doubles with each failure. */
struct call_timer {
    int64_t due, pause_seconds;
};

static bool call_one(const struct serve_config *config, const char *admin, const char *route, struct bytes body,
                     struct err *err)
{
    AUTO_ARENA arena = {0};
    AUTO_BUF reply = {0};
    const char *url = arena_printf(&arena, "%s%sapi/%s", admin, admin[strlen(admin) - 1] == '/' ? "" : "/", route);
    const char *const headers[] = {
        arena_printf(&arena, XXL_APP_HEADER ": %s", config->xxl_app),
        arena_printf(&arena, XXL_TOKEN_HEADER ": %s", config->xxl_token ? config->xxl_token : ""), NULL};
    if (!url || !headers[0] || !headers[1])
        return err_no_memory(err);
    if (!http_call_ok(&(struct http_call){url, body, headers, config->xxl_certificate, .limit_ms = CALL_LIMIT_MS,
                                          .max_reply = HTTP_SMALL_REPLY},
                      &reply, err))
        return false;
    const struct json *answer = json_parse(&arena, buf_bytes(&reply), JSON_STRICT, err);
    const char *message = json_get_string(answer, "msg");
    return json_get_int(answer, "code", 0) == XXL_SUCCESS ||
           err_set(err, ERR_TRANSIENT, "it answered: %.300s",
                   message ? message : "something other than XXL-JOB's success");
}

/* Several admins share one database, so the first that agrees is enough. */
static bool call(struct xxl_admin *admin, const char *route, struct buf *body, struct err *err)
{
    ASSERT(lock_none_is_held());
    const struct serve_config *config = admin->config;
    bool taken = false;
    for (size_t i = 0; !taken && i < config->xxl_admins.count && buf_ok(body, err); i++)
        taken = call_one(config, config->xxl_admins.items[i], route, buf_bytes(body), err);
    return taken;
}

/* The caller holds the lock, which is released during the call. */
static bool call_registry(struct xxl_admin *admin, const char *route, struct err *err)
{
    AUTO_BUF body = {0};
    struct json_writer json = json_compact(&body);
    json_begin_object(&json, NULL);
    json_put_string(&json, "registryGroup", "EXECUTOR");
    json_put_string(&json, "registryKey", admin->config->xxl_app);
    json_put_string(&json, "registryValue", admin->executor_url);
    json_end_object(&json);
    lock_release(&admin->worker.lock);
    bool taken = call(admin, route, &body, err);
    lock_take(&admin->worker.lock);
    return taken;
}

enum { ID, LOG, TIME, STATUS, MESSAGE, READ, WRITTEN, REJECTED };

static void put_result(struct json_writer *body, sqlite3_stmt *row)
{
    const char *status = history_text(row, STATUS), *message = history_text(row, MESSAGE);
    int code = strcmp(status, "done") == 0 ? XXL_SUCCESS : strcmp(status, "timeout") == 0 ? XXL_TIMEOUT : XXL_FAILURE;
    AUTO_BUF text = {0};
    buf_printf(&text, "%s%s%s", status, message ? ": " : "", message ? message : "");
    if (sqlite3_column_int64(row, READ) > 0)
        buf_printf(&text, " (read %s, written %s, rejected %s)", history_text(row, READ), history_text(row, WRITTEN),
                   history_text(row, REJECTED));
    json_begin_object(body, NULL);
    json_put_int(body, "logId", sqlite3_column_int64(row, LOG));
    json_put_int(body, "logDateTim", sqlite3_column_int64(row, TIME));
    json_put_int(body, "logDateTime", sqlite3_column_int64(row, TIME));
    json_put_int(body, "handleCode", code);
    xxl_put_text(body, "handleMsg", buf_bytes(&text));
    json_begin_object(body, "executeResult");
    json_put_int(body, "code", code);
    xxl_put_text(body, "msg", buf_bytes(&text));
    json_end_object(body);
    json_end_object(body);
}

/* Writes the callback for the oldest owed results of one form. Returns how many they are, and their runs in `ids`. */
static size_t write_results(struct history *history, bool wrapped, int64_t ids[RESULTS_AT_ONCE], struct buf *body)
{
    struct json_writer json = json_compact(body);
    if (wrapped)
        json_begin_object(&json, NULL);
    json_begin_array(&json, wrapped ? "callbackList" : NULL);
    history_lock(history);
    sqlite3_stmt *row = history_query(history,
                                      "SELECT id, xxl_log, xxl_time, status, message, read, written, rejected FROM "
                                      "runs WHERE xxl_owed AND finished AND xxl_wrapped = ? ORDER BY id",
                                      "i", (int64_t)wrapped);
    size_t count = 0;
    while (count < RESULTS_AT_ONCE && history_next(row)) {
        put_result(&json, row);
        ids[count++] = sqlite3_column_int64(row, ID);
    }
    history_end_query(&row);
    history_unlock(history);
    json_end_array(&json);
    if (wrapped)
        json_end_object(&json);
    return count;
}

static bool mark_reported(struct history *history, const int64_t *ids, size_t count, struct err *err)
{
    bool written = true;
    history_lock(history);
    for (size_t i = 0; i < count; i++)
        written &= history_write(history, "UPDATE runs SET xxl_owed = 0 WHERE id = ?", "i", ids[i]);
    written &= history_commit(history);
    history_unlock(history);
    return written || err_set(err, ERR_FATAL, "the run history cannot be written");
}

static bool report_results_of_form(struct xxl_admin *admin, bool wrapped, struct err *err)
{
    for (size_t count = RESULTS_AT_ONCE; count == RESULTS_AT_ONCE;) {
        int64_t ids[RESULTS_AT_ONCE];
        AUTO_BUF body = {0};
        count = write_results(admin->history, wrapped, ids, &body);
        if (count > 0 && !call(admin, "callback", &body, err))
            return false;
        if (!mark_reported(admin->history, ids, count, err))
            return false;
    }
    return true;
}

/* The caller holds the lock, which is released meanwhile. The flag is cleared before the history is read, so a result
 * that arrives in between sets it again. */
static bool report_results(struct xxl_admin *admin, struct err *err)
{
    admin->results_owed = false;
    lock_release(&admin->worker.lock);
    bool reported = report_results_of_form(admin, false, err);
    reported &= report_results_of_form(admin, true, err);
    lock_take(&admin->worker.lock);
    admin->results_owed |= !reported;
    return reported;
}

static void reschedule(struct call_timer *timer, bool done, int64_t usual_seconds, const char *what,
                       const struct err *err)
{
    if (!done && timer->pause_seconds == 0)
        log_warn("XXL-JOB's admin did not take %s: %s; trying again until it does", what, err->text);
    timer->pause_seconds = done ? 0 : MIN_OF(MAX_OF(2 * timer->pause_seconds, 1), MAX_PAUSE_SECONDS);
    timer->due = clock_nanos() + (done ? usual_seconds : timer->pause_seconds) * NANOS_PER_SECOND;
}

static void *call_admin(void *argument)
{
    struct xxl_admin *admin = argument;
    struct call_timer registering = {0}, reporting = {0};
    struct err err;
    lock_take(&admin->worker.lock);
    while (!admin->worker.stopped) {
        if (clock_nanos() >= registering.due) {
            bool taken = call_registry(admin, "registry", &err);
            if (taken && !admin->registered)
                log_info("registered with XXL-JOB's admin");
            admin->registered = taken;
            reschedule(&registering, taken, REGISTER_EVERY_SECONDS, "the registration", &err);
        } else if (admin->results_owed && clock_nanos() >= reporting.due) {
            bool reported = report_results(admin, &err);
            reschedule(&reporting, reported, 0, "a result", &err);
        } else {
            worker_wait(&admin->worker, admin->results_owed ? MIN_OF(registering.due, reporting.due) : registering.due);
        }
    }
    bool reachable = call_registry(admin, "registryRemove", &err);
    if (reachable && admin->results_owed && !report_results(admin, &err))
        log_warn("results are left for the next start: %s", err.text);
    lock_release(&admin->worker.lock);
    return NULL;
}

struct xxl_admin *xxl_admin_new(const struct serve_config *config, struct history *history, const char *executor_url)
{
    struct xxl_admin *admin = malloc(sizeof *admin);
    if (!admin)
        return NULL;
    /* Results may be owed from before this start. */
    *admin = (struct xxl_admin){config, history, strdup(executor_url), WORKER(LOCK_XXL_ADMIN), .results_owed = true};
    if (admin->executor_url)
        return admin;
    free(admin);
    return NULL;
}

bool xxl_admin_start(struct xxl_admin *admin, struct err *err)
{
    return worker_start(&admin->worker, call_admin, admin, err);
}

void xxl_admin_stop(struct xxl_admin *admin)
{
    if (admin)
        worker_stop(&admin->worker);
}

void xxl_admin_free(struct xxl_admin *admin)
{
    if (!admin)
        return;
    worker_join(&admin->worker);
    free(admin->executor_url);
    free(admin);
}

void xxl_admin_note_result(struct xxl_admin *admin)
{
    lock_take(&admin->worker.lock);
    admin->results_owed = true;
    worker_wake(&admin->worker);
    lock_release(&admin->worker.lock);
}

bool xxl_admin_is_registered(struct xxl_admin *admin)
{
    lock_take(&admin->worker.lock);
    bool registered = admin->registered;
    lock_release(&admin->worker.lock);
    return registered;
}
