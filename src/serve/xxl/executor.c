#include "serve/xxl/executor.h"

#include <stdlib.h>

#include "base/secret.h"
#include "serve/http/server.h"
#include "serve/xxl/log.h"
#include "serve/xxl/protocol.h"
#include "serve/xxl/trigger.h"

enum { MAX_BODY_BYTES = 5 << 20 };

struct xxl_executor {
    struct trigger_context context;
    struct http_server *server;
    struct arena arena;
    const char *url;
};

static void refuse(struct http_exchange *exchange, unsigned status, const char *why)
{
    (void)status;
    AUTO_BUF masked = {0};
    secret_mask(&masked, why);
    struct json_writer json = json_compact(&exchange->reply);
    json_begin_object(&json, NULL);
    json_put_int(&json, "code", XXL_FAILURE);
    xxl_put_text(&json, "msg", buf_bytes(&masked));
    json_end_object(&json);
}

static bool admit(void *context, struct http_exchange *exchange)
{
    const struct serve_config *config = ((const struct trigger_context *)context)->config;
    const char *app = http_request_header(exchange, XXL_APP_HEADER);
    const char *why =
        strcmp(exchange->method, "POST") != 0 ? "only POST is served here"
        : config->xxl_token && !http_token_matches(http_request_header(exchange, XXL_TOKEN_HEADER), config->xxl_token)
            ? "The access token is wrong."
        : app && strcmp(app, config->xxl_app) != 0 ? "this executor has another app name"
        : http_request_header(exchange, "Origin")  ? "a web page may not call an executor"
                                                   : NULL;
    if (why)
        refuse(exchange, 0, why);
    return !why;
}

/* Says whether the job has runs here, and stops them if asked to. */
static bool visit_runs(struct runs *runs, int64_t job, bool stop)
{
    bool found = false;
    runs_lock(runs);
    for (struct active_run *run = runs_oldest(runs); run; run = run->next) {
        if (!run->request.xxl || run->xxl.job != job)
            continue;
        found = true;
        if (stop)
            runs_stop(runs, run, "stopped", "it was killed from XXL-JOB");
    }
    runs_unlock(runs);
    return found;
}

static bool serve_route(const struct trigger_context *context, struct http_exchange *exchange, struct buf *payload,
                        struct err *err)
{
    const char *route = exchange->path + strspn(exchange->path, "/");
    bool idle_beat = strcmp(route, "idleBeat") == 0, trigger = strcmp(route, "trigger") == 0,
         log = strcmp(route, "log") == 0;
    if (strcmp(route, "beat") == 0)
        return true;
    if (!idle_beat && !trigger && !log && strcmp(route, "run") != 0 && strcmp(route, "kill") != 0)
        return err_set(err, ERR_CONFIG, "there is no route /%.100s", route);
    AUTO_ARENA arena = {0};
    const struct json *body = json_parse(&arena, buf_bytes(&exchange->body), JSON_STRICT, err);
    if (!body || body->kind != JSON_OBJECT)
        return body ? err_set(err, ERR_CONFIG, "the body is not a JSON object") : err_wrap(err, "the body is not JSON");
    if (trigger || strcmp(route, "run") == 0)
        return xxl_trigger_accept(context, body, trigger, err);
    if (log) {
        xxl_log_read(context->config, context->history, json_get_int(body, "logId", 0),
                     json_get_int(body, "fromLineNum", 0), payload);
        return true;
    }
    bool busy = visit_runs(context->runs, json_get_int(body, "jobId", 0), !idle_beat);
    return !idle_beat || !busy || err_set(err, ERR_HELD, "the job is running or queued here");
}

static void handle(void *context, struct http_exchange *exchange)
{
    AUTO_BUF payload = {0};
    struct err err;
    if (!serve_route(context, exchange, &payload, &err) || !buf_ok(&payload, &err)) {
        refuse(exchange, 0, err.text);
        return;
    }
    struct json_writer json = json_compact(&exchange->reply);
    json_begin_object(&json, NULL);
    json_put_int(&json, "code", XXL_SUCCESS);
    if (payload.size > 0) {
        json_put_raw(&json, "content", buf_text(&payload));
        json_put_raw(&json, "data", buf_text(&payload));
    }
    json_end_object(&json);
}

static bool open_server(struct xxl_executor *executor, struct err *err)
{
    const struct serve_config *config = executor->context.config;
    struct http_site site = {.address = config->xxl_listen,
                             .allowed = config->xxl_allowed,
                             .max_body = MAX_BODY_BYTES,
                             .context = &executor->context,
                             .admit = admit,
                             .handle = handle,
                             .refuse = refuse};
    executor->server = http_server_open(&site, err);
    if (!executor->server)
        return false;
    AUTO_BUF url = {0};
    http_add_url(executor->server, &url);
    executor->url = config->xxl_address ? config->xxl_address : buf_keep(&url, &executor->arena, err);
    return executor->url != NULL;
}

struct xxl_executor *xxl_executor_open(const struct serve_config *config, struct err *err)
{
    struct xxl_executor *executor = calloc(1, sizeof *executor);
    if (!executor) {
        (void)err_no_memory(err);
        return NULL;
    }
    executor->context.config = config;
    if (open_server(executor, err))
        return executor;
    xxl_executor_close(executor);
    return NULL;
}

bool xxl_executor_start(struct xxl_executor *executor, struct runs *runs, struct history *history,
                        struct catalog *catalog, struct err *err)
{
    executor->context.runs = runs;
    executor->context.history = history;
    executor->context.catalog = catalog;
    return http_server_start(executor->server, err);
}

void xxl_executor_close(struct xxl_executor *executor)
{
    if (!executor)
        return;
    http_server_close(executor->server);
    arena_free(&executor->arena);
    free(executor);
}

const char *xxl_executor_url(const struct xxl_executor *executor)
{
    return executor->url;
}
