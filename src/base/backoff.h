/* backoff.h: how long to wait before trying again. */
#ifndef BASE_BACKOFF_H
#define BASE_BACKOFF_H

#include "base/bytes.h"
#include "base/clock.h"

/* The pause doubles with each of the `earlier_pauses`, up to `longest_ms`. Up to a quarter is taken off by the clock's
 * low digits, which spreads out the channels that failed together. */
static inline int64_t backoff_ms(int64_t first_ms, int64_t longest_ms, int earlier_pauses)
{
    enum { MAX_DOUBLINGS = 20 };
    int64_t pause = MIN_OF(first_ms << MIN_OF(MAX_OF(earlier_pauses, 0), MAX_DOUBLINGS), longest_ms);
    return pause - clock_nanos() / 1000 % 1000 * pause / 4000;
}

#endif
