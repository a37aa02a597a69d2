/* address.h: the sockets that the service listens on, and who may connect to them. */
#ifndef SERVE_HTTP_ADDRESS_H
#define SERVE_HTTP_ADDRESS_H

#include <sys/socket.h>

#include "base/buf.h"

/* HOST:PORT, [IPv6]:PORT, or :PORT for every address. Gives -1 and ERR_CONFIG on failure. */
int address_listen(const char *address, struct sockaddr_storage *bound, struct err *err);
/* Appends HOST:PORT. For a wildcard address, HOST is this machine's first outside address. */
void address_add(struct buf *out, const struct sockaddr_storage *address);

/* An IPv4 address is held as its IPv6 form. */
struct network {
    unsigned char octets[16];
    int bits;
};

/* "10.0.0.7", "10.0.0.0/8" or "fd00::/64". */
MUST_USE bool network_parse(struct network *network, const char *text, struct err *err);
bool network_has(const struct network *network, const struct sockaddr *address);

#endif
