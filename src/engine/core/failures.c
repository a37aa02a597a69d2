#include "engine/core/failures.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/assert.h"
#include "rowferry/arena.h"

struct failures {
    pthread_mutex_t lock; /* Guards the rest. */
    struct arena arena;
    const char **reasons; /* By table; NULL for one that goes on. */
    size_t room;
    atomic_size_t count; /* Every batch asks for it, so it is read without the lock. */
    struct err first;    /* Never changes once `count` is above 0. */
};

struct failures *failures_new(void)
{
    struct failures *failures = calloc(1, sizeof *failures);
    if (failures)
        pthread_mutex_init(&failures->lock, NULL);
    return failures;
}

void failures_free(struct failures *failures)
{
    if (!failures)
        return;
    pthread_mutex_destroy(&failures->lock);
    arena_free(&failures->arena);
    free(failures);
}

static bool add(struct failures *failures, size_t table, const struct err *why)
{
    ASSERT_HOLDS(&failures->lock);
    for (; failures->room <= table; failures->room++) {
        const char **grown =
            (const char **)arena_grow(&failures->arena, (void *)failures->reasons, failures->room, sizeof *grown);
        if (!grown)
            return false;
        failures->reasons = grown;
    }
    if (failures->reasons[table])
        return true;
    failures->reasons[table] = arena_string(&failures->arena, why->text);
    if (!failures->reasons[table])
        return false;
    if (failures->count == 0)
        failures->first = *why;
    failures->count++;
    return true;
}

bool failures_add(struct failures *failures, size_t table, const struct err *why)
{
    pthread_mutex_lock(&failures->lock);
    bool added = add(failures, table, why);
    pthread_mutex_unlock(&failures->lock);
    return added;
}

size_t failures_count(const struct failures *failures)
{
    return failures->count;
}

const char *failures_reason(struct failures *failures, size_t table)
{
    if (failures->count == 0)
        return NULL;
    pthread_mutex_lock(&failures->lock);
    const char *reason = table < failures->room ? failures->reasons[table] : NULL;
    pthread_mutex_unlock(&failures->lock);
    return reason;
}

const struct err *failures_first(const struct failures *failures)
{
    ASSERT(failures->count > 0);
    return &failures->first;
}
