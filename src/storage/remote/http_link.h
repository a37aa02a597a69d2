/* http_link.h: a link whose connection is an HTTP client, for the stores that libcurl reaches. */
#ifndef STORAGE_REMOTE_HTTP_LINK_H
#define STORAGE_REMOTE_HTTP_LINK_H

#include "net/http.h"
#include "storage/remote/remote.h"

struct http_link {
    struct link link;
    struct http_client http;
};

static inline struct http_client *link_http(struct link *link)
{
    return &((struct http_link *)link)->http;
}

/* For a `struct protocol`. */
bool http_link_open(struct link *link, struct err *err);
void http_link_close(struct link *link);
void http_link_interrupt(struct link *link);
bool http_link_receive(struct link *link, char *out, size_t size, size_t *got, struct err *err);

#endif
