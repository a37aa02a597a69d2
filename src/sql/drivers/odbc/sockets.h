/* sockets.h: finds the socket that a driver opens. ODBC does not show it, and shutting it down is the only way to end
 * a call that waits on a silent network. */
#ifndef SQL_DRIVERS_ODBC_SOCKETS_H
#define SQL_DRIVERS_ODBC_SOCKETS_H

#include "base/buf.h"

enum { SOCKET_NONE = -1, SOCKET_SEVERAL = -2 };

/* Call these as a pair around the call that connects. They hold a global lock in between, so ODBC connections are made
 * one at a time. sockets_after returns the socket that any thread opened meanwhile, or one of the values above. */
void sockets_before(struct buf *known);
int sockets_after(const struct buf *known);

#endif
