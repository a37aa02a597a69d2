#include "serve/http/server.h"

#include <microhttpd.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/number/number.h"
#include "base/shared_library.h"
#include "serve/http/address.h"

enum { IDLE_SECONDS = 30, MAX_BUFFERED = 8 << 20 };

#define FUNCTIONS(X)           \
    X(start_daemon)            \
    X(stop_daemon)             \
    X(lookup_connection_value) \
    X(create_response_from_buffer) X(add_response_header) X(queue_response) X(destroy_response)

static struct library {
#define MEMBER(name) __typeof__(MHD_##name) *(name);
    FUNCTIONS(MEMBER)
} mhd;

struct http_server {
    struct http_site site;
    struct network *allowed;
    struct sockaddr_storage bound;
    int socket;
    struct MHD_Daemon *daemon;
    size_t connections, buffered; /* Open connections, and bytes of bodies. Only the server's thread uses them. */
};

struct request {
    struct http_exchange exchange;
    bool answered;
};

static bool load_library(struct err *err)
{
#define SYMBOL(name) {"MHD_" #name, offsetof(struct library, name)},
    static const struct shared_symbol symbols[] = {FUNCTIONS(SYMBOL){0}};
    static const char *const files[] = {"libmicrohttpd.so.12", NULL};
    static struct shared_library library = {.files = files, .symbols = symbols, .functions = &mhd};
    return shared_library_load(&library, err);
}

/* The library would leave a connection past its limit waiting, so ours is lower and closes it at once. */
static enum MHD_Result on_accept(void *context, const struct sockaddr *address, socklen_t size)
{
    const struct http_server *server = context;
    (void)size;
    bool allowed = server->site.allowed.count == 0;
    for (size_t i = 0; i < server->site.allowed.count; i++)
        allowed |= network_has(&server->allowed[i], address);
    return allowed && server->connections < HTTP_MAX_CONNECTIONS ? MHD_YES : MHD_NO;
}

static void on_connection(void *context, struct MHD_Connection *connection, void **unused,
                          enum MHD_ConnectionNotificationCode code)
{
    struct http_server *server = context;
    (void)connection, (void)unused;
    server->connections = code == MHD_CONNECTION_NOTIFY_STARTED ? server->connections + 1 : server->connections - 1;
}

static void drop_body(struct http_server *server, struct request *request)
{
    server->buffered -= request->exchange.body.size;
    buf_free(&request->exchange.body);
}

static void on_end(void *context, struct MHD_Connection *connection, void **own, enum MHD_RequestTerminationCode code)
{
    struct request *request = *own;
    (void)connection, (void)code;
    if (request) {
        drop_body(context, request);
        buf_free(&request->exchange.reply);
    }
    free(request);
    *own = NULL;
}

static enum MHD_Result answer(const struct http_server *server, struct request *request)
{
    struct http_exchange *exchange = &request->exchange;
    struct bytes reply = buf_bytes(&exchange->reply);
    /* The reply lives until on_end. */
    struct MHD_Response *response =
        exchange->reply.failed
            ? NULL
            : mhd.create_response_from_buffer(reply.size, (void *)reply.data, MHD_RESPMEM_PERSISTENT);
    if (!response)
        return MHD_NO;
    request->answered = true;
    (void)mhd.add_response_header(response, "Content-Type",
                                  exchange->type ? exchange->type : "application/json;charset=UTF-8");
    for (const char *const *header = server->site.headers; header && *header; header += 2)
        (void)mhd.add_response_header(response, header[0], header[1]);
    enum MHD_Result result =
        mhd.queue_response(exchange->connection, exchange->status ? exchange->status : MHD_HTTP_OK, response);
    mhd.destroy_response(response);
    return result;
}

static enum MHD_Result refuse_size(const struct http_server *server, struct request *request)
{
    server->site.refuse(&request->exchange, MHD_HTTP_CONTENT_TOO_LARGE, "the request's body is too large");
    return answer(server, request);
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *data, size_t *size, void **own)
{
    struct http_server *server = context;
    struct request *request = *own;
    (void)version;
    if (!request) {
        request = *own = calloc(1, sizeof *request);
        if (!request)
            return MHD_NO;
        request->exchange = (struct http_exchange){.method = method, .path = path, .connection = connection};
        const char *length = http_request_header(&request->exchange, "Content-Length");
        uint64_t promised;
        if (!server->site.admit(server->site.context, &request->exchange))
            return answer(server, request);
        return length && uint_parse(bytes_of(length), &promised) && promised > server->site.max_body
                   ? refuse_size(server, request)
                   : MHD_YES;
    }
    struct buf *body = &request->exchange.body;
    if (*size > 0 || request->answered) {
        /* No reply can be sent in the middle of a body, so one that has no stated length is cut off. */
        if (body->size + *size > server->site.max_body || server->buffered + *size > MAX_BUFFERED ||
            (*size > 0 && !buf_reserve(body, *size)))
            return MHD_NO;
        buf_add(body, data, *size);
        server->buffered += *size;
        *size = 0;
        return MHD_YES;
    }
    server->site.handle(server->site.context, &request->exchange);
    drop_body(server, request);
    return answer(server, request);
}

struct http_server *http_server_open(const struct http_site *site, struct err *err)
{
    struct http_server *server = malloc(sizeof *server);
    if (!server) {
        (void)err_no_memory(err);
        return NULL;
    }
    *server = (struct http_server){
        .site = *site, .allowed = calloc(site->allowed.count + 1, sizeof(struct network)), .socket = -1};
    bool ok = (server->allowed || err_no_memory(err)) && load_library(err);
    for (size_t i = 0; ok && i < site->allowed.count; i++)
        ok = network_parse(&server->allowed[i], site->allowed.items[i], err);
    if (ok)
        server->socket = address_listen(site->address, &server->bound, err);
    if (server->socket >= 0)
        return server;
    http_server_close(server);
    return NULL;
}

bool http_server_start(struct http_server *server, struct err *err)
{
    server->daemon = mhd.start_daemon(MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, on_accept, server, on_request,
                                      server, MHD_OPTION_LISTEN_SOCKET, server->socket, MHD_OPTION_CONNECTION_LIMIT,
                                      2U * HTTP_MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
                                      MHD_OPTION_NOTIFY_CONNECTION, on_connection, server, MHD_OPTION_NOTIFY_COMPLETED,
                                      on_end, server, MHD_OPTION_END);
    return server->daemon || err_set(err, ERR_FATAL, "cannot start the HTTP server on %s", server->site.address);
}

void http_server_close(struct http_server *server)
{
    if (!server)
        return;
    if (server->daemon)
        mhd.stop_daemon(server->daemon);
    else if (server->socket >= 0)
        (void)close(server->socket);
    free(server->allowed);
    free(server);
}

void http_add_url(const struct http_server *server, struct buf *out)
{
    buf_add_text(out, "http://");
    address_add(out, &server->bound);
    buf_add_char(out, '/');
}

const char *http_request_header(const struct http_exchange *exchange, const char *name)
{
    return mhd.lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

const char *http_query(const struct http_exchange *exchange, const char *name)
{
    return mhd.lookup_connection_value(exchange->connection, MHD_GET_ARGUMENT_KIND, name);
}

int64_t http_query_int(const struct http_exchange *exchange, const char *name, int64_t fallback)
{
    const char *text = http_query(exchange, name);
    int64_t number;
    return text && int_parse(bytes_of(text), &number) ? number : fallback;
}

bool http_token_matches(const char *given, const char *token)
{
    unsigned char digests[2][SHA256_DIGEST_LENGTH];
    return given && SHA256((const unsigned char *)given, strlen(given), digests[0]) &&
           SHA256((const unsigned char *)token, strlen(token), digests[1]) &&
           CRYPTO_memcmp(digests[0], digests[1], sizeof digests[0]) == 0;
}
