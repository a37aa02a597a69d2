/* throttle.h: a limit on rows or bytes per second, which threads may share. */
#ifndef ENGINE_CORE_THROTTLE_H
#define ENGINE_CORE_THROTTLE_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

struct throttle {
    int64_t per_second;         /* 0 is no limit. */
    _Atomic int64_t paid_until; /* When all that has been booked may have passed. */
};

/* The two limits of job.setting.speed, for a whole run or for one channel. */
struct speed_limits {
    struct throttle rows, bytes;
};

/* Books `amount`, and returns the clock_nanos() time at which it may pass. `now` is that clock too. */
int64_t throttle_book(struct throttle *throttle, uint64_t amount, int64_t now);

/* How much to take at once: `wanted`, or less so that a slow flow stays even. */
size_t throttle_portion(const struct throttle *throttle, size_t wanted);

#endif
