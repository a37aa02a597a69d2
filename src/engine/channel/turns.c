#include "engine/channel/turns.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/assert.h"

struct transaction_turns {
    struct supervisor *supervisor;
    pthread_mutex_t lock; /* Guards the rest. A stop takes it under the supervisor's lock. */
    pthread_cond_t changed;
    int open, waiting_alone;
    bool open_alone; /* The open transaction runs alone. */
};

static void wake_waiters(void *context)
{
    struct transaction_turns *turns = context;
    pthread_mutex_lock(&turns->lock);
    pthread_cond_broadcast(&turns->changed);
    pthread_mutex_unlock(&turns->lock);
}

struct transaction_turns *turns_new(struct supervisor *supervisor)
{
    struct transaction_turns *turns = calloc(1, sizeof *turns);
    if (!turns)
        return NULL;
    turns->supervisor = supervisor;
    pthread_mutex_init(&turns->lock, NULL);
    pthread_cond_init(&turns->changed, NULL);
    supervisor_on_stop(supervisor, wake_waiters, turns);
    return turns;
}

void turns_free(struct transaction_turns *turns)
{
    if (!turns)
        return;
    ASSERT(turns->open == 0);
    supervisor_on_stop(turns->supervisor, NULL, NULL);
    pthread_cond_destroy(&turns->changed);
    pthread_mutex_destroy(&turns->lock);
    free(turns);
}

static bool must_wait(const struct transaction_turns *turns, bool alone)
{
    ASSERT_HOLDS(&turns->lock);
    return alone ? turns->open > 0 : turns->open_alone || turns->waiting_alone > 0;
}

void turns_take(struct transaction_turns *turns, bool alone)
{
    pthread_mutex_lock(&turns->lock);
    turns->waiting_alone += alone;
    while (!supervisor_is_stopping(turns->supervisor) && must_wait(turns, alone))
        pthread_cond_wait(&turns->changed, &turns->lock);
    turns->waiting_alone -= alone;
    turns->open++;
    turns->open_alone = alone;
    pthread_mutex_unlock(&turns->lock);
}

void turns_end(struct transaction_turns *turns)
{
    pthread_mutex_lock(&turns->lock);
    ASSERT(turns->open > 0);
    turns->open--;
    turns->open_alone = false;
    pthread_cond_broadcast(&turns->changed);
    pthread_mutex_unlock(&turns->lock);
}
