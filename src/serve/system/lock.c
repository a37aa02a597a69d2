#include "serve/system/lock.h"

static _Thread_local unsigned held_ranks; /* A bit for each. */

void lock_take(struct ranked_lock *lock)
{
    ASSERT(held_ranks >> lock->rank == 0);
    pthread_mutex_lock(&lock->mutex);
    held_ranks |= 1U << lock->rank;
}

void lock_release(struct ranked_lock *lock)
{
    ASSERT(lock_is_held(lock));
    held_ranks &= ~(1U << lock->rank);
    pthread_mutex_unlock(&lock->mutex);
}

bool lock_is_held(const struct ranked_lock *lock)
{
    return held_ranks >> lock->rank & 1;
}

bool lock_none_is_held(void)
{
    return held_ranks == 0;
}
