/* throttle.h: a limit on rows or bytes per second, which threads may share. */
#ifndef ENGINE_THROTTLE_H
#define ENGINE_THROTTLE_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

struct throttle {
    int64_t per_second; /* 0 is no limit. */
    _Atomic int64_t paid_until;
};

/* Books `amount`, and returns the clock_nanos() time at which it may pass. `now` is that clock too. */
int64_t throttle_book(struct throttle *throttle, uint64_t amount, int64_t now);

/* `most`, or less if that would make the flow jerky. */
size_t throttle_portion(const struct throttle *throttle, size_t most);

#endif
