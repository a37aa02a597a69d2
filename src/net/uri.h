/* uri.h: the parts of addresses. */
#ifndef NET_URI_H
#define NET_URI_H

#include "base/buf.h"

/* Splits a URI into its parts. A plain path has an empty scheme, and a URI without a path gets "/". As in Hadoop,
 * nothing is unescaped. */
void uri_split(const char *uri, struct bytes *scheme, struct bytes *authority, const char **path);

/* Splits "host:port" or "[::1]:port", whose brackets stay. `*port` is left alone if there is none. False for a bad
 * port. */
MUST_USE bool uri_split_host(struct bytes authority, struct bytes *host, int *port);

#endif
