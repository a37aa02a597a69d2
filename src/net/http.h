/* http.h: the one HTTP client, over libcurl. Bodies stream in both directions, at the pace of the caller's own reads
 * and writes, and a `struct call_control` bounds or stops every call. FTP and SMTP use it too, since libcurl drives
 * them alike. For a request whose reply fits in memory, see http_call.h.
 *
 * A client keeps its connections between requests, and belongs to one thread at a time. A request goes:
 *     http_prepare; http_add_line and http_set; then http_finish alone,
 *     or http_start, then http_send or http_receive as often as needed, then http_finish.
 * A fault that may pass is ERR_TRANSIENT, and retry.h decides whether to repeat the request. */
#ifndef NET_HTTP_H
#define NET_HTTP_H

#include <pthread.h>

#include "base/buf.h"
#include "net/call_control.h"
#include "net/libcurl.h"

#define HTTP_MAX_SOCKETS 16

struct http_client {
    const struct libcurl *curl;
    struct call_control *control;
    const char *ca_file;
    CURLM *multi;
    CURL *easy;

    /* The request. */
    struct curl_slist *lines; /* Header lines, FTP commands or recipients. The caller sets them as an option. */
    struct bytes unsent;
    bool all_given; /* No more of the body follows `unsent`. */
    bool out_of_memory, running, paused, done;
    int64_t moved_at; /* When a byte last came or went. */

    /* The reply. */
    struct buf head; /* Its header lines, or all replies of an FTP server. */
    struct buf body; /* What has come and did not fit into the buffer of an http_receive. */
    size_t body_taken;
    char *out; /* That buffer, while the call lasts. */
    size_t room;
    CURLcode result;
    char why[CURL_ERROR_SIZE];

    pthread_mutex_t sockets_lock; /* http_interrupt reads the sockets from another thread. */
    int sockets[HTTP_MAX_SOCKETS];
    size_t socket_count;
};

/* Connects to nothing. Borrows `control` and `ca_file`, the authority to trust, which may be NULL.
 * http_close must follow, even after a failure. */
MUST_USE bool http_open(struct http_client *self, struct call_control *control, const char *ca_file, struct err *err);
void http_close(struct http_client *self);
/* Any thread, after it has set the control's `interrupted`: makes the present call fail at once. */
void http_interrupt(struct http_client *self);

enum url_family { URL_HTTP, URL_FTP, URL_SMTP };

/* Begins a new request. The URL, and any that it redirects to, must be of the family, with or without TLS. */
void http_prepare(struct http_client *self, const char *url, enum url_family family);
void http_add_line(struct http_client *self, const char *format, ...) PRINTF_LIKE(2);
#define http_set(self, option, value) ((void)(self)->curl->easy_setopt((self)->easy, option, value))
/* The body will come from http_send, until http_finish. */
void http_stream_body(struct http_client *self);
/* Borrows `body`. */
void http_whole_body(struct http_client *self, struct bytes body);

/* Runs until the reply's body starts or the reply ends, or until a streamed body is wanted. */
MUST_USE bool http_start(struct http_client *self, struct err *err);
MUST_USE bool http_send(struct http_client *self, struct bytes data, struct err *err);
/* `*got` is 0 once the whole reply has come. */
MUST_USE bool http_receive(struct http_client *self, char *out, size_t size, size_t *got, struct err *err);
/* Runs to the end. What http_receive has not taken of the reply is then in `body`. */
MUST_USE bool http_finish(struct http_client *self, struct err *err);

long http_status(const struct http_client *self);
/* A header of the reply; empty if it is absent. */
struct bytes http_header(const struct http_client *self, const char *name);
/* ERR_TRANSIENT for a status that is worth a retry, otherwise ERR_FATAL. */
enum err_kind http_error_kind(long status);
/* Replaces the text of a failed request's error by one that quotes nothing of its URL, which may be a secret. */
void http_hide_url(const struct http_client *self, struct err *err);

#endif
