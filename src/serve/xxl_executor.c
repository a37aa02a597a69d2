/* The routes that the admin calls. Every reply has HTTP status 200, and its verdict in `code`. */
#include "base/secret.h"
#include "serve/members.h"
#include "serve/xxl.h"

enum { LARGEST_BODY = 5 << 20 };

void xxl_put_text(struct buf *out, const char *key, struct bytes text)
{
    AUTO_BUF plain = {0};
    for (size_t i = 0; i < text.size; i++) {
        const char *twin = text.data[i] == '<' ? "＜" : text.data[i] == '>' ? "＞" : NULL;
        buf_add(&plain, twin ? twin : &text.data[i], twin ? strlen(twin) : 1);
    }
    out->failed |= plain.failed;
    put_key(out, key);
    json_write_string(out, buf_bytes(&plain));
}

static void refuse(struct http_exchange *exchange, unsigned status, const char *why)
{
    (void)status;
    AUTO_BUF masked = {0};
    secret_mask(&masked, why);
    buf_printf(&exchange->reply, "{\"code\":%d", XXL_FAILURE);
    xxl_put_text(&exchange->reply, "msg", buf_bytes(&masked));
    buf_add_char(&exchange->reply, '}');
}

static bool admit(void *context, struct http_exchange *exchange)
{
    const struct serve_config *config = ((const struct service *)context)->config;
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
static bool visit_runs(struct service *service, int64_t job, bool stop)
{
    bool found = false;
    pthread_mutex_lock(&service->lock);
    for (struct active_run *run = service->runs; run; run = run->next) {
        if (!run->request.xxl || run->xxl.job != job)
            continue;
        found = true;
        if (stop)
            runs_stop(run, "stopped", "it was killed from XXL-JOB");
    }
    pthread_mutex_unlock(&service->lock);
    service_wake(service);
    return found;
}

static bool serve_route(struct service *service, struct http_exchange *exchange, struct buf *payload, struct err *err)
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
        return xxl_trigger(service, body, trigger, err);
    if (log)
        xxl_read_log(service, json_get_int(body, "logId", 0), json_get_int(body, "fromLineNum", 0), payload);
    return log || !visit_runs(service, json_get_int(body, "jobId", 0), !idle_beat) || !idle_beat ||
           err_set(err, ERR_HELD, "the job is running or queued here");
}

static void handle(void *context, struct http_exchange *exchange)
{
    AUTO_BUF payload = {0};
    struct err err;
    if (!serve_route(context, exchange, &payload, &err) || !buf_ok(&payload, &err)) {
        refuse(exchange, 0, err.text);
        return;
    }
    buf_printf(&exchange->reply, "{\"code\":%d", XXL_SUCCESS);
    if (payload.size > 0) {
        put_json(&exchange->reply, "content", buf_text(&payload));
        put_json(&exchange->reply, "data", buf_text(&payload));
    }
    buf_add_char(&exchange->reply, '}');
}

struct http_server *xxl_open(struct service *service, struct arena *arena, struct err *err)
{
    const struct serve_config *config = service->config;
    struct http_site site = {.address = config->xxl_listen,
                             .allowed = config->xxl_allowed,
                             .largest_body = LARGEST_BODY,
                             .context = service,
                             .admit = admit,
                             .handle = handle,
                             .refuse = refuse};
    struct http_server *server = http_server_open(&site, err);
    if (!server)
        return NULL;
    AUTO_BUF url = {0};
    http_add_url(server, &url);
    service->xxl_url = config->xxl_address ? config->xxl_address : buf_keep(&url, arena, err);
    if (service->xxl_url)
        return server;
    http_server_close(server);
    return NULL;
}
