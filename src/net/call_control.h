/* call_control.h: what bounds and stops a blocking call to a server. */
#ifndef NET_CALL_CONTROL_H
#define NET_CALL_CONTROL_H

#include <stdatomic.h>

#include "rowferry/host.h"

/* Its owner may change the limits between calls. Only `interrupted` may be set from another thread. */
struct call_control {
    struct watch
        *watch;         /* Is told of all progress, so that a slow call does not pass for a stalled one; may be NULL. */
    int64_t timeout_ms; /* The longest silence of the server; 0 is no limit. */
    atomic_bool interrupted;
};

#endif
