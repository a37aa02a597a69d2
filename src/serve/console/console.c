#include "serve/console/console.h"

#include <arpa/inet.h>
#include <stdlib.h>

#include "serve/console/api.h"
#include "serve/console/metrics.h"
#include "serve/console/pages.h"

enum {
    MAX_BODY_BYTES = 32 * 1024,
    UNAUTHORIZED = 401,
    FORBIDDEN = 403,
    NOT_FOUND = 404,
    NOT_ALLOWED = 405,
    UNAVAILABLE = 503
};

struct console {
    struct http_server *server;
    struct console_sources sources;
    const char *token;
};

/* Resolves no names, so a name that another site points at this machine (DNS rebinding) does not pass. */
static bool is_loopback_host(const char *host)
{
    struct in_addr address;
    AUTO_BUF name = {0};
    buf_add(&name, host, host[0] == '[' ? strcspn(host, "]") : strcspn(host, ":"));
    const char *text = buf_text(&name);
    return strcasecmp(text, "localhost") == 0 || strcmp(text, "[::1") == 0 ||
           (inet_pton(AF_INET, text, &address) == 1 && ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

static bool is_own_origin(const struct serve_config *config, const char *origin, const char *host)
{
    const char *slashes = strstr(origin, "://");
    const char *public_url =
        config->public_url && starts_with(config->public_url, origin) ? config->public_url + strlen(origin) : "none";
    return slashes && (strcasecmp(slashes + 3, host) == 0 || *public_url == '\0' || *public_url == '/');
}

static bool admit(void *context, struct http_exchange *exchange)
{
    const struct console *console = context;
    const struct serve_config *config = console->sources.config;
    const char *host = http_request_header(exchange, "Host"), *origin = http_request_header(exchange, "Origin");
    const char *site = http_request_header(exchange, "Sec-Fetch-Site"),
               *authorization = http_request_header(exchange, "Authorization");
    bool guarded = starts_with(exchange->path, "/api/") || strcmp(exchange->path, "/metrics") == 0;
    /* On loopback the metrics need no token, unless the user gave one: there may then be a proxy in front. */
    bool open_metrics = strcmp(exchange->path, "/metrics") == 0 && !config->token && is_loopback_host(config->listen) &&
                        (!host || is_loopback_host(host));
    if (!console->token && host && !is_loopback_host(host))
        api_refuse(exchange, FORBIDDEN, "without a token the console answers only to localhost");
    else if ((origin && !is_own_origin(config, origin, host ? host : "")) ||
             (guarded && site && strcmp(site, "same-origin") != 0 && strcmp(site, "none") != 0))
        api_refuse(exchange, FORBIDDEN, "another site's page may not use the console");
    else if (guarded && console->token && !open_metrics &&
             !(authorization && starts_with_any_case(authorization, "Bearer ") &&
               http_token_matches(authorization + strlen("Bearer "), console->token)))
        api_refuse(exchange, UNAUTHORIZED, "send the token as \"Authorization: Bearer TOKEN\"");
    return exchange->status == 0;
}

static void serve_page(struct http_exchange *exchange)
{
    static const char *const types[][2] = {{".html", "text/html;charset=UTF-8"},
                                           {".css", "text/css;charset=UTF-8"},
                                           {".js", "text/javascript;charset=UTF-8"},
                                           {".svg", "image/svg+xml"}};
    const char *name = exchange->path[0] && exchange->path[1] ? exchange->path + 1 : "index.html";
    const struct page *page = console_pages;
    while (page->name && strcmp(page->name, name) != 0)
        page++;
    if (!page->name) {
        api_refuse(exchange, NOT_FOUND, "there is no such page");
        return;
    }
    for (size_t i = 0; i < COUNT_OF(types); i++)
        exchange->type = strstr(name, types[i][0]) ? types[i][1] : exchange->type;
    buf_add(&exchange->reply, page->data, page->size);
}

static const char *health_of(const struct console_sources *sources)
{
    runs_lock(sources->runs);
    bool stopping = runs_is_shutting_down(sources->runs);
    runs_unlock(sources->runs);

    history_lock(sources->history);
    bool failing = history_is_failing(sources->history);
    history_unlock(sources->history);

    catalog_lock(sources->catalog);
    bool scanned = catalog_is_scanned(sources->catalog);
    catalog_unlock(sources->catalog);
    return stopping ? "stopping" : failing ? "the run history cannot be written" : scanned ? "ok" : "starting";
}

static void serve_health(const struct console_sources *sources, struct http_exchange *exchange)
{
    const char *status = health_of(sources);
    exchange->status = strcmp(status, "ok") == 0 ? 0 : UNAVAILABLE;
    struct json_writer json = json_compact(&exchange->reply);
    json_begin_object(&json, NULL);
    json_put_string(&json, "status", status);
    json_end_object(&json);
}

static void handle(void *context, struct http_exchange *exchange)
{
    const struct console *console = context;
    if (starts_with(exchange->path, "/api/")) {
        api_handle(&console->sources, exchange);
    } else if (strcmp(exchange->method, "GET") != 0 && strcmp(exchange->method, "HEAD") != 0) {
        api_refuse(exchange, NOT_ALLOWED, "only GET is served here");
    } else if (strcmp(exchange->path, "/metrics") == 0) {
        exchange->type = "text/plain; version=0.0.4; charset=utf-8";
        metrics_write(&console->sources, &exchange->reply);
    } else if (strcmp(exchange->path, "/healthz") == 0) {
        serve_health(&console->sources, exchange);
    } else {
        serve_page(exchange);
    }
}

struct console *console_listen(const struct serve_config *config, struct err *err)
{
    static const char *const headers[] = {
        "Content-Security-Policy",
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
        "X-Content-Type-Options",
        "nosniff",
        "Referrer-Policy",
        "same-origin",
        "Cache-Control",
        "no-store",
        NULL};
    struct http_site site = {.address = config->listen,
                             .max_body = MAX_BODY_BYTES,
                             .headers = headers,
                             .admit = admit,
                             .handle = handle,
                             .refuse = api_refuse};
    if (config->no_token && !is_loopback_host(site.address)) {
        err_record(err, ERR_CONFIG, "--listen: beyond loopback the console needs a token; leave out --no-token");
        return NULL;
    }
    struct console *console = calloc(1, sizeof *console);
    if (!console) {
        (void)err_no_memory(err);
        return NULL;
    }
    site.context = console;
    console->server = http_server_open(&site, err);
    if (console->server)
        return console;
    free(console);
    return NULL;
}

bool console_start(struct console *console, const struct console_sources *sources, const char *token, struct err *err)
{
    console->sources = *sources;
    console->token = token;
    return http_server_start(console->server, err);
}

void console_close(struct console *console)
{
    if (console)
        http_server_close(console->server);
    free(console);
}

void console_add_url(const struct console *console, struct buf *out)
{
    http_add_url(console->server, out);
}
