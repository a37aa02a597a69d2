/* libcurl.h: libcurl's functions, loaded on first use. Linking it would add milliseconds to every job. */
#ifndef NET_LIBCURL_H
#define NET_LIBCURL_H

#include "rowferry/err.h"

#if HAVE_CURL
#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

/* To use another function, add it here. */
/* clang-format off */
#define LIBCURL_FUNCTIONS(X) \
    X(global_init) X(easy_init) X(easy_setopt) X(easy_getinfo) X(easy_cleanup) X(easy_strerror) \
    X(easy_reset) X(easy_pause) X(slist_append) X(slist_free_all) X(getdate) X(multi_init) X(multi_setopt) \
    X(multi_add_handle) X(multi_remove_handle) X(multi_perform) X(multi_poll) X(multi_info_read) X(multi_cleanup) \
    X(multi_strerror)
/* clang-format on */

struct libcurl {
#define LIBCURL_MEMBER(name) __typeof__(curl_##name) *(name);
    LIBCURL_FUNCTIONS(LIBCURL_MEMBER)
};
#else
struct libcurl;
#endif

/* NULL and an error if the build or the machine lacks the library. Thread-safe. */
const struct libcurl *libcurl_load(struct err *err);

#endif
