#include "engine/channel.h"

#include <stdlib.h>

#include "base/clock.h"

void channel_init(struct channel *channel, size_t max_memory)
{
    *channel = (struct channel){.max_memory = max_memory};
    pthread_mutex_init(&channel->lock, NULL);
    pthread_cond_init(&channel->changed, NULL);
}

static void free_parcels(struct parcel *parcel)
{
    while (parcel) {
        struct parcel *next = parcel->next;
        batch_free(&parcel->batch);
        free(parcel);
        parcel = next;
    }
}

void channel_destroy(struct channel *channel)
{
    free_parcels(channel->first);
    free_parcels(channel->spare);
    pthread_cond_destroy(&channel->changed);
    pthread_mutex_destroy(&channel->lock);
}

struct parcel *channel_take(struct channel *channel, struct err *err)
{
    pthread_mutex_lock(&channel->lock);
    while (!channel->cancelled && channel->memory >= channel->max_memory)
        pthread_cond_wait(&channel->changed, &channel->lock);
    bool cancelled = channel->cancelled;
    struct parcel *parcel = cancelled ? NULL : channel->spare;
    if (parcel)
        channel->spare = parcel->next;
    pthread_mutex_unlock(&channel->lock);

    if (cancelled)
        err_record(err, ERR_CANCELLED, "the job was stopped");
    else if (!parcel && !(parcel = calloc(1, sizeof *parcel)))
        err_no_memory(err);
    return parcel;
}

void channel_push(struct channel *channel, struct parcel *parcel)
{
    parcel->memory = batch_memory(&parcel->batch);
    parcel->next = NULL;
    pthread_mutex_lock(&channel->lock);
    *(channel->first ? &channel->last->next : &channel->first) = parcel;
    channel->last = parcel;
    channel->memory += parcel->memory;
    pthread_mutex_unlock(&channel->lock);
    pthread_cond_signal(&channel->changed);
}

enum channel_event channel_pop(struct channel *channel, int64_t deadline, struct parcel **parcel)
{
    pthread_mutex_lock(&channel->lock);
    bool in_time = true;
    while (in_time && !channel->first && !channel->finished && !channel->cancelled) {
        if (deadline == NO_DEADLINE)
            pthread_cond_wait(&channel->changed, &channel->lock);
        else
            in_time = clock_wait(&channel->changed, &channel->lock, deadline);
    }
    enum channel_event event = channel->cancelled  ? CHANNEL_CANCELLED
                               : channel->first    ? CHANNEL_PARCEL
                               : channel->finished ? CHANNEL_FINISHED
                                                   : CHANNEL_TIMEOUT;
    if (event == CHANNEL_PARCEL) {
        *parcel = channel->first;
        channel->first = channel->first->next;
        channel->memory -= (*parcel)->memory;
    }
    pthread_mutex_unlock(&channel->lock);
    pthread_cond_signal(&channel->changed);
    return event;
}

void channel_recycle(struct channel *channel, struct parcel *parcel)
{
    /* At once, so that a spare parcel does not keep one large value's memory. */
    if (parcel->batch.arena.used > channel->max_memory)
        arena_free(&parcel->batch.arena);
    pthread_mutex_lock(&channel->lock);
    parcel->next = channel->spare;
    channel->spare = parcel;
    pthread_mutex_unlock(&channel->lock);
}

static void raise_flag(struct channel *channel, bool *flag)
{
    pthread_mutex_lock(&channel->lock);
    *flag = true;
    pthread_cond_broadcast(&channel->changed);
    pthread_mutex_unlock(&channel->lock);
}

bool channel_await_flush(struct channel *channel, struct err *err)
{
    pthread_mutex_lock(&channel->lock);
    while (!channel->flushed && !channel->cancelled)
        pthread_cond_wait(&channel->changed, &channel->lock);
    bool flushed = channel->flushed;
    channel->flushed = false;
    pthread_mutex_unlock(&channel->lock);
    return flushed || err_set(err, ERR_CANCELLED, "the job was stopped");
}

void channel_flushed(struct channel *channel)
{
    raise_flag(channel, &channel->flushed);
}

void channel_finish(struct channel *channel)
{
    raise_flag(channel, &channel->finished);
}

void channel_cancel(struct channel *channel)
{
    raise_flag(channel, &channel->cancelled);
}
