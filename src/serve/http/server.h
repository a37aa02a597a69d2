/* server.h: the small HTTP server behind the console and the XXL-JOB executor. address.h has its sockets. Each server
 * calls its handlers on one thread of its own, so a handler must not wait for long. */
#ifndef SERVE_HTTP_SERVER_H
#define SERVE_HTTP_SERVER_H

#include "base/buf.h"
#include "rowferry/options.h"

#define HTTP_MAX_CONNECTIONS 128

struct http_exchange {
    const char *method, *path;
    struct buf body;
    unsigned status;  /* The reply's status; 0 means 200. */
    const char *type; /* The reply's content type; NULL means JSON. */
    struct buf reply;
    void *connection;
};

struct http_site {
    const char *address;    /* HOST:PORT */
    struct strings allowed; /* The clients' addresses, each with an optional /BITS. An empty list allows all. */
    size_t max_body;
    const char *const *headers; /* Names and values in turn, for every reply. May be NULL. */
    void *context;
    /* Sees the request before its body is read. False sends the reply at once. */
    bool (*admit)(void *context, struct http_exchange *exchange);
    void (*handle)(void *context, struct http_exchange *exchange);
    /* Writes a reply that refuses the request. */
    void (*refuse)(struct http_exchange *exchange, unsigned status, const char *why);
};

struct http_server;

/* Listens, but answers only after http_server_start. An address that cannot be used is ERR_CONFIG. */
struct http_server *http_server_open(const struct http_site *site, struct err *err);
MUST_USE bool http_server_start(struct http_server *server, struct err *err);
void http_server_close(struct http_server *server); /* Accepts NULL. */

/* Appends "http://HOST:PORT/". For a wildcard address, HOST is this machine's first outside address. */
void http_add_url(const struct http_server *server, struct buf *out);

/* Each gives NULL if it is absent. */
const char *http_request_header(const struct http_exchange *exchange, const char *name);
const char *http_query(const struct http_exchange *exchange, const char *name);
int64_t http_query_int(const struct http_exchange *exchange, const char *name, int64_t fallback);

/* Compares in constant time. `given` may be NULL. */
bool http_token_matches(const char *given, const char *token);

#endif
