/* http_call.h: one HTTP request whose reply fits in memory. The call blocks, so no lock may be held. */
#ifndef NET_HTTP_CALL_H
#define NET_HTTP_CALL_H

#include "base/buf.h"

#define HTTP_SMALL_REPLY ((size_t)64 << 10)

/* All but `url`, `limit_ms` and `max_reply` may be left zero. */
struct http_call {
    const char *url;
    struct bytes json;          /* With it the request is a POST, and otherwise a GET. */
    const char *const *headers; /* Whole lines. The list ends with NULL. */
    const char *ca_file;        /* The authority to trust. */
    /* Sent only in answer to a challenge, and never to another host that a redirect names. */
    const char *user, *password;
    int max_redirects;
    int retries;      /* How often to try again after a fault that may pass, or a status such as 503. */
    int64_t limit_ms; /* For each try. */
    size_t max_reply; /* A longer reply is cut off soon after this size, so `reply->size` shows that it was too long. */
};

/* True for any reply, whatever its `*status`. No error names the URL, which may be a secret. */
MUST_USE bool http_call(const struct http_call *call, long *status, struct buf *reply, struct err *err);

/* The same for a caller that needs a status of 2xx. Any other is ERR_TRANSIENT. */
MUST_USE bool http_call_ok(const struct http_call *call, struct buf *reply, struct err *err);

#endif
