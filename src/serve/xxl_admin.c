/* The calls to the admin: staying registered, and handing in each result until one admin has taken it. */
#include "base/log.h"
#include "net/http_call.h"
#include "serve/members.h"
#include "serve/xxl.h"

enum { CALL_LIMIT_MS = 3000, REGISTER_EVERY_SECONDS = 30, LONGEST_PAUSE_SECONDS = 30, RESULTS_AT_ONCE = 100 };

/* A piece of work that is tried again, ever more slowly. */
struct chore {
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

/* Called with the lock, which it lets go. Several admins share one database, so the first that agrees is enough. */
static bool call(struct service *service, const char *route, struct buf *body, struct err *err)
{
    const struct serve_config *config = service->config;
    bool taken = false;
    pthread_mutex_unlock(&service->lock);
    for (size_t i = 0; !taken && i < config->xxl_admins.count && buf_ok(body, err); i++)
        taken = call_one(config, config->xxl_admins.items[i], route, buf_bytes(body), err);
    pthread_mutex_lock(&service->lock);
    return taken;
}

static bool call_registry(struct service *service, const char *route, struct err *err)
{
    AUTO_BUF body = {0};
    buf_add_char(&body, '{');
    put_text(&body, "registryGroup", "EXECUTOR");
    put_text(&body, "registryKey", service->config->xxl_app);
    put_text(&body, "registryValue", service->xxl_url);
    buf_add_char(&body, '}');
    return call(service, route, &body, err);
}

enum { ID, LOG, TIME, STATUS, MESSAGE, READ, WRITTEN, REJECTED };

static void put_result(struct buf *body, sqlite3_stmt *row)
{
    const char *status = history_text(row, STATUS), *message = history_text(row, MESSAGE);
    int code = strcmp(status, "done") == 0 ? XXL_SUCCESS : strcmp(status, "timeout") == 0 ? XXL_TIMEOUT : XXL_FAILURE;
    AUTO_BUF text = {0};
    buf_printf(&text, "%s%s%s", status, message ? ": " : "", message ? message : "");
    if (sqlite3_column_int64(row, READ) > 0)
        buf_printf(&text, " (read %s, written %s, rejected %s)", history_text(row, READ), history_text(row, WRITTEN),
                   history_text(row, REJECTED));
    put_json(body, NULL, "{");
    put_int(body, "logId", sqlite3_column_int64(row, LOG));
    put_int(body, "logDateTim", sqlite3_column_int64(row, TIME));
    put_int(body, "logDateTime", sqlite3_column_int64(row, TIME));
    put_int(body, "handleCode", code);
    xxl_put_text(body, "handleMsg", buf_bytes(&text));
    put_json(body, "executeResult", "{");
    put_int(body, "code", code);
    xxl_put_text(body, "msg", buf_bytes(&text));
    buf_add_text(body, "}}");
}

/* Sends some results of one form, and sets `*count` to how many there were. */
static bool send_results(struct service *service, bool wrapped, size_t *count, struct err *err)
{
    int64_t ids[RESULTS_AT_ONCE];
    AUTO_BUF body = {0};
    buf_add_text(&body, wrapped ? "{\"callbackList\":[" : "[");
    sqlite3_stmt *row = history_query(&service->history,
                                      "SELECT id, xxl_log, xxl_time, status, message, read, written, rejected FROM "
                                      "runs WHERE xxl_owed AND finished AND xxl_wrapped = ? ORDER BY id",
                                      "i", (int64_t)wrapped);
    for (*count = 0; *count < RESULTS_AT_ONCE && history_next(row); ids[(*count)++] = sqlite3_column_int64(row, ID))
        put_result(&body, row);
    history_end_query(&row);
    buf_add_text(&body, wrapped ? "]}" : "]");
    if (*count > 0 && !call(service, "callback", &body, err))
        return false;
    bool noted = true;
    for (size_t i = 0; i < *count; i++)
        noted &= history_change(&service->history, "UPDATE runs SET xxl_owed = 0 WHERE id = ?", "i", ids[i]);
    return (history_commit(&service->history) && noted) || err_set(err, ERR_FATAL, "the run history cannot be written");
}

static bool hand_in(struct service *service, struct err *err)
{
    bool all = true;
    service->results_owed = false;
    for (int wrapped = 0; wrapped <= 1; wrapped++) {
        bool sent = true;
        for (size_t count = RESULTS_AT_ONCE; sent && count == RESULTS_AT_ONCE;)
            sent = send_results(service, wrapped, &count, err);
        all &= sent;
    }
    service->results_owed |= !all;
    return all;
}

static void reschedule(struct chore *chore, bool done, int64_t usual_seconds, const char *what, const struct err *err)
{
    if (!done && chore->pause_seconds == 0)
        log_warn("XXL-JOB's admin did not take %s: %s; trying again until it does", what, err->text);
    chore->pause_seconds = done ? 0 : MIN_OF(MAX_OF(2 * chore->pause_seconds, 1), LONGEST_PAUSE_SECONDS);
    chore->due = clock_nanos() + (done ? usual_seconds : chore->pause_seconds) * NANOS_PER_SECOND;
}

void *xxl_call_admin(void *argument)
{
    struct service *service = argument;
    struct chore registering = {0}, reporting = {0};
    struct err err;
    pthread_mutex_lock(&service->lock);
    while (!service->stopped) {
        if (clock_nanos() >= registering.due) {
            bool taken = call_registry(service, "registry", &err);
            if (taken && !service->registered)
                log_info("registered with XXL-JOB's admin");
            service->registered = taken;
            reschedule(&registering, taken, REGISTER_EVERY_SECONDS, "the registration", &err);
        } else if (service->results_owed && clock_nanos() >= reporting.due) {
            reschedule(&reporting, hand_in(service, &err), 0, "a result", &err);
        } else {
            service_wait(service, service->results_owed ? MIN_OF(registering.due, reporting.due) : registering.due);
        }
    }
    if (call_registry(service, "registryRemove", &err) && service->results_owed && !hand_in(service, &err))
        log_warn("results are left for the next start: %s", err.text);
    pthread_mutex_unlock(&service->lock);
    return NULL;
}
