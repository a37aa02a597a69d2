/* Who may use the console, and what is served where. */
#include "serve/console.h"

#include <arpa/inet.h>

#include "base/secret.h"
#include "serve/members.h"

enum {
    LARGEST_BODY = 32 * 1024,
    UNAUTHORIZED = 401,
    FORBIDDEN = 403,
    NOT_FOUND = 404,
    NOT_ALLOWED = 405,
    UNAVAILABLE = 503
};

void console_refuse(struct http_exchange *exchange, unsigned status, const char *why)
{
    AUTO_BUF masked = {0};
    secret_mask(&masked, why);
    exchange->status = status;
    buf_clear(&exchange->reply);
    buf_add_char(&exchange->reply, '{');
    put_text(&exchange->reply, "error", buf_text(&masked));
    buf_add_char(&exchange->reply, '}');
}

/* A name that another site's DNS points at this machine is none of these. */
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
    const struct service *service = context;
    const struct serve_config *config = service->config;
    const char *host = http_request_header(exchange, "Host"), *origin = http_request_header(exchange, "Origin");
    const char *site = http_request_header(exchange, "Sec-Fetch-Site"),
               *authorization = http_request_header(exchange, "Authorization");
    bool guarded = starts_with(exchange->path, "/api/") || strcmp(exchange->path, "/metrics") == 0;
    /* Whoever gave a token may have a proxy on loopback in front, so only the service's own leaves the metrics open. */
    bool open_metrics = strcmp(exchange->path, "/metrics") == 0 && !config->token && is_loopback_host(config->listen) &&
                        (!host || is_loopback_host(host));
    if (!service->token && host && !is_loopback_host(host))
        console_refuse(exchange, FORBIDDEN, "without a token the console answers only to localhost");
    else if ((origin && !is_own_origin(config, origin, host ? host : "")) ||
             (guarded && site && strcmp(site, "same-origin") != 0 && strcmp(site, "none") != 0))
        console_refuse(exchange, FORBIDDEN, "another site's page may not use the console");
    else if (guarded && service->token && !open_metrics &&
             !(authorization && starts_with_any_case(authorization, "Bearer ") &&
               http_token_matches(authorization + strlen("Bearer "), service->token)))
        console_refuse(exchange, UNAUTHORIZED, "send the token as \"Authorization: Bearer TOKEN\"");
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
        console_refuse(exchange, NOT_FOUND, "there is no such page");
        return;
    }
    for (size_t i = 0; i < COUNT_OF(types); i++)
        exchange->type = strstr(name, types[i][0]) ? types[i][1] : exchange->type;
    buf_add(&exchange->reply, page->data, page->size);
}

static void handle(void *context, struct http_exchange *exchange)
{
    struct service *service = context;
    pthread_mutex_lock(&service->lock);
    if (starts_with(exchange->path, "/api/")) {
        api_handle(service, exchange);
    } else if (strcmp(exchange->method, "GET") != 0 && strcmp(exchange->method, "HEAD") != 0) {
        console_refuse(exchange, NOT_ALLOWED, "only GET is served here");
    } else if (strcmp(exchange->path, "/metrics") == 0) {
        exchange->type = "text/plain; version=0.0.4; charset=utf-8";
        metrics_write(service, &exchange->reply);
    } else if (strcmp(exchange->path, "/healthz") == 0) {
        const char *status = service->stopping          ? "stopping"
                             : service->history.failing ? "the run history cannot be written"
                             : service->scanned         ? "ok"
                                                        : "starting";
        exchange->status = strcmp(status, "ok") == 0 ? 0 : UNAVAILABLE;
        buf_printf(&exchange->reply, "{\"status\":\"%s\"}", status);
    } else {
        serve_page(exchange);
    }
    pthread_mutex_unlock(&service->lock);
}

struct http_server *console_listen(struct service *service, struct err *err)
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
    struct http_site site = {.address = service->config->listen,
                             .largest_body = LARGEST_BODY,
                             .headers = headers,
                             .context = service,
                             .admit = admit,
                             .handle = handle,
                             .refuse = console_refuse};
    if (service->config->no_token && !is_loopback_host(site.address)) {
        err_record(err, ERR_CONFIG, "--listen: beyond loopback the console needs a token; leave out --no-token");
        return NULL;
    }
    return http_server_open(&site, err);
}
