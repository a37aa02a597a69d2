/* assert.h: checks of the rules about threads and locks. They are on in every build that the tests run, and off where
 * NDEBUG is defined, as in a release. So an assertion has no effect of its own. */
#ifndef BASE_ASSERT_H
#define BASE_ASSERT_H

#include <assert.h>
#include <pthread.h>
#include <stdbool.h>

/* A try fails on a mutex that is held. So this catches a caller that forgot the lock, unless another thread happens to
 * hold it in that instant. The mutex must not be recursive. */
static inline bool mutex_is_held(const pthread_mutex_t *mutex)
{
    if (pthread_mutex_trylock((pthread_mutex_t *)mutex) != 0)
        return true;
    pthread_mutex_unlock((pthread_mutex_t *)mutex);
    return false;
}

/* The first line keeps a variable that only an assertion reads from being unused in a release. */
#define ASSERT(condition)         \
    do {                          \
        (void)(0 && (condition)); \
        assert(condition);        \
    } while (0)

#define ASSERT_HOLDS(mutex) ASSERT(mutex_is_held(mutex))
/* `thread` is the pthread_t of the one thread that may make the call. */
#define ASSERT_THREAD(thread) ASSERT(pthread_equal(thread, pthread_self()))

#endif
