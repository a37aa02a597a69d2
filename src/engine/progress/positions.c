#include "engine/progress/positions.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/assert.h"

struct commit_positions {
    const struct transfer *transfer;
    pthread_mutex_t lock; /* Guards the rest, and is held during the reader's `ack`. */
    struct arena arena;
    const char **last; /* By split. */
    bool *deferred;    /* By split: its last position is not yet durable. */
};

struct commit_positions *positions_new(const struct transfer *transfer)
{
    struct commit_positions *positions = calloc(1, sizeof *positions);
    if (!positions)
        return NULL;
    positions->transfer = transfer;
    pthread_mutex_init(&positions->lock, NULL);
    positions->last = ARENA_NEW(&positions->arena, const char *, transfer->splits.count);
    positions->deferred = ARENA_NEW(&positions->arena, bool, transfer->splits.count);
    if (!positions->last || !positions->deferred) {
        positions_free(positions);
        return NULL;
    }
    return positions;
}

void positions_free(struct commit_positions *positions)
{
    if (!positions)
        return;
    pthread_mutex_destroy(&positions->lock);
    arena_free(&positions->arena);
    free(positions);
}

static bool acknowledge(const struct transfer *transfer, size_t split, const char *position, struct err *err)
{
    if (!transfer->reader->ack)
        return true;
    return transfer->reader->ack(transfer->reader_job, &transfer->splits.items[split], position, err);
}

static bool note_commit(struct commit_positions *positions, const struct progress *progress, enum durability durability,
                        struct err *err)
{
    ASSERT_HOLDS(&positions->lock);
    bool deferred = durability == COMMIT_DEFERRED;
    if (!deferred && !acknowledge(positions->transfer, progress->split, progress->position, err))
        return false;
    /* An endless split commits without end, so its durable positions must not pile up in the arena. */
    if (!deferred && !progress->finished)
        return true;
    const char *kept = arena_string(&positions->arena, progress->position);
    if (!kept)
        return err_no_memory(err);
    positions->last[progress->split] = kept;
    positions->deferred[progress->split] = deferred;
    return true;
}

bool positions_commit(struct commit_positions *positions, const struct progress *progress, enum durability durability,
                      struct err *err)
{
    if (!progress->position)
        return true;
    pthread_mutex_lock(&positions->lock);
    bool ok = note_commit(positions, progress, durability, err);
    pthread_mutex_unlock(&positions->lock);
    return ok;
}

const char *const *positions_last(const struct commit_positions *positions)
{
    ASSERT_THREAD(positions->transfer->run->planning_thread);
    return positions->last;
}

bool positions_ack_deferred(const struct commit_positions *positions, struct err *err)
{
    const struct transfer *transfer = positions->transfer;
    ASSERT_THREAD(transfer->run->planning_thread);
    for (size_t i = 0; i < transfer->splits.count; i++)
        if (positions->deferred[i] && !acknowledge(transfer, i, positions->last[i], err))
            return false;
    return true;
}
