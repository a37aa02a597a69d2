/* lock.h: a mutex with a rank. A thread takes locks only in rising rank, which rules out a deadlock, and which is
 * asserted. serve/serve.h says what each lock guards. */
#ifndef SERVE_SYSTEM_LOCK_H
#define SERVE_SYSTEM_LOCK_H

#include "base/assert.h"

/* The service has one lock of each rank. */
enum lock_rank { LOCK_RUNS, LOCK_HISTORY, LOCK_CATALOG, LOCK_ALERTS, LOCK_XXL_ADMIN };

struct ranked_lock {
    pthread_mutex_t mutex;
    enum lock_rank rank;
};

#define RANKED_LOCK(rank)                 \
    {                                     \
        PTHREAD_MUTEX_INITIALIZER, (rank) \
    }

void lock_take(struct ranked_lock *lock);
void lock_release(struct ranked_lock *lock);

/* For assertions. Both speak of the calling thread. */
bool lock_is_held(const struct ranked_lock *lock);
bool lock_none_is_held(void);

#endif
