/* http.h: a small HTTP server on one thread of its own, so a handler must not wait for long. */
#ifndef SERVE_HTTP_H
#define SERVE_HTTP_H

#include "base/buf.h"
#include "rowferry/options.h"

#define HTTP_MAX_CONNECTIONS 128

struct http_exchange {
    const char *method, *path;
    struct buf body;
    unsigned status;  /* The reply's; 200 unless it is set. */
    const char *type; /* JSON unless it is set. */
    struct buf reply;
    void *connection;
};

struct http_site {
    const char *address;    /* HOST:PORT */
    struct strings allowed; /* The clients' addresses, each with an optional /BITS; none is any. */
    size_t largest_body;
    const char *const *headers; /* Names and values in turn, for every reply. May be NULL. */
    void *context;
    /* Sees the request before its body is read. False sends the reply at once. */
    bool (*admit)(void *context, struct http_exchange *exchange);
    void (*handle)(void *context, struct http_exchange *exchange);
    /* Writes a reply that refuses the request. */
    void (*refuse)(struct http_exchange *exchange, unsigned status, const char *why);
};

struct http_server;

/* Listens, but answers only after http_start. An address that cannot be used is ERR_CONFIG. */
struct http_server *http_server_open(const struct http_site *site, struct err *err);
MUST_USE bool http_server_start(struct http_server *server, struct err *err);
void http_server_close(struct http_server *server); /* Accepts NULL. */

/* Appends "http://HOST:PORT/". For an address that stands for all, HOST is the first that others can reach. */
void http_add_url(const struct http_server *server, struct buf *out);

/* Each gives NULL if it is absent. */
const char *http_request_header(const struct http_exchange *exchange, const char *name);
const char *http_query(const struct http_exchange *exchange, const char *name);
int64_t http_query_int(const struct http_exchange *exchange, const char *name, int64_t fallback);

/* Takes a time that does not depend on where they differ. `given` may be NULL. */
bool http_token_matches(const char *given, const char *token);

#endif
