/* system.h: what the parts of the service take from the operating system. Here is the wall clock; lock.h has locks that
 * assert their order, worker.h a background thread that can be stopped, and child.h child processes. */
#ifndef SERVE_SYSTEM_SYSTEM_H
#define SERVE_SYSTEM_SYSTEM_H

#include "base/clock.h"

/* Milliseconds since 1970, the unit of every time in the history and in the API. */
static inline int64_t wall_ms(void)
{
    return clock_wall_micros() / 1000;
}

#endif
