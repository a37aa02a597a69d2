/* uri.h: the parts of addresses. */
#ifndef NET_URI_H
#define NET_URI_H

#include "base/buf.h"

/* A plain path has an empty scheme. After a scheme, no path is "/". Nothing is unescaped, as in Hadoop. */
void uri_split(const char *uri, struct bytes *scheme, struct bytes *authority, const char **path);

/* "host:port" or "[::1]:port"; the brackets stay. `*port` is left alone if there is none. False for a bad port. */
MUST_USE bool uri_split_host(struct bytes authority, struct bytes *host, int *port);

#endif
