/* sockets.h: finds the socket that a driver opens. ODBC does not show it, and shutting it down is the only way to end
 * a call that waits on a silent network. */
#ifndef SQL_DRIVERS_ODBC_SOCKETS_H
#define SQL_DRIVERS_ODBC_SOCKETS_H

#include "base/buf.h"

enum { SOCKET_NONE = -1, SOCKET_SEVERAL = -2 };

/* A pair around the call that connects; other threads wait in the first until the second. That gives the one socket
 * which was opened meanwhile, by any thread. */
void sockets_before(struct buf *known);
int sockets_after(const struct buf *known);

#endif
