#include "engine/core/throttle.h"

#include "base/bytes.h"
#include "base/clock.h"

enum { PORTIONS_PER_SECOND = 10 };

int64_t throttle_book(struct throttle *throttle, uint64_t amount, int64_t now)
{
    if (throttle->per_second == 0)
        return 0;
    int64_t cost = (int64_t)((double)amount / (double)throttle->per_second * NANOS_PER_SECOND);
    int64_t paid_until = throttle->paid_until;
    int64_t due;
    do {
        /* The time spent reading a portion counts towards it, but a long pause earns no burst. */
        int64_t earliest = paid_until == 0 ? now : now - NANOS_PER_SECOND / PORTIONS_PER_SECOND;
        due = MAX_OF(paid_until, earliest) + cost;
    } while (!atomic_compare_exchange_weak(&throttle->paid_until, &paid_until, due));
    return due;
}

size_t throttle_portion(const struct throttle *throttle, size_t wanted)
{
    if (throttle->per_second == 0)
        return wanted;
    return MIN_OF(wanted, (size_t)MAX_OF(throttle->per_second / PORTIONS_PER_SECOND, 1));
}
