#include "engine/channel/queue.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/assert.h"
#include "base/clock.h"

struct batch_queue {
    size_t max_memory;
    pthread_mutex_t lock; /* Guards the rest. */
    pthread_cond_t changed;
    struct queued_batch *first, *last, *spare;
    size_t memory;
    bool finished, cancelled, flushed;
};

struct batch_queue *queue_new(size_t max_memory)
{
    struct batch_queue *queue = calloc(1, sizeof *queue);
    if (!queue)
        return NULL;
    queue->max_memory = max_memory;
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->changed, NULL);
    return queue;
}

static void free_batches(struct queued_batch *queued)
{
    while (queued) {
        struct queued_batch *next = queued->next;
        batch_free(&queued->batch);
        free(queued);
        queued = next;
    }
}

void queue_free(struct batch_queue *queue)
{
    if (!queue)
        return;
    free_batches(queue->first);
    free_batches(queue->spare);
    pthread_cond_destroy(&queue->changed);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}

struct queued_batch *queue_take(struct batch_queue *queue, struct err *err)
{
    pthread_mutex_lock(&queue->lock);
    while (!queue->cancelled && queue->memory >= queue->max_memory)
        pthread_cond_wait(&queue->changed, &queue->lock);
    bool cancelled = queue->cancelled;
    struct queued_batch *queued = cancelled ? NULL : queue->spare;
    if (queued)
        queue->spare = queued->next;
    pthread_mutex_unlock(&queue->lock);

    if (cancelled) {
        err_record(err, ERR_CANCELLED, "the job was stopped");
        return NULL;
    }
    if (!queued)
        queued = calloc(1, sizeof *queued);
    if (!queued)
        err_no_memory(err);
    return queued;
}

void queue_push(struct batch_queue *queue, struct queued_batch *queued)
{
    queued->memory = batch_memory(&queued->batch);
    queued->next = NULL;
    pthread_mutex_lock(&queue->lock);
    ASSERT(!queue->finished);
    *(queue->first ? &queue->last->next : &queue->first) = queued;
    queue->last = queued;
    queue->memory += queued->memory;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->changed);
}

enum queue_event queue_pop(struct batch_queue *queue, int64_t deadline, struct queued_batch **queued)
{
    pthread_mutex_lock(&queue->lock);
    bool in_time = true;
    while (in_time && !queue->first && !queue->finished && !queue->cancelled) {
        if (deadline == NO_DEADLINE)
            pthread_cond_wait(&queue->changed, &queue->lock);
        else
            in_time = clock_wait(&queue->changed, &queue->lock, deadline);
    }
    enum queue_event event = queue->cancelled  ? QUEUE_CANCELLED
                             : queue->first    ? QUEUE_BATCH
                             : queue->finished ? QUEUE_FINISHED
                                               : QUEUE_TIMEOUT;
    if (event == QUEUE_BATCH) {
        *queued = queue->first;
        queue->first = queue->first->next;
        queue->memory -= (*queued)->memory;
    }
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->changed);
    return event;
}

void queue_recycle(struct batch_queue *queue, struct queued_batch *queued)
{
    /* A spare batch must not keep the memory of one very large value. */
    if (queued->batch.arena.used > queue->max_memory)
        arena_free(&queued->batch.arena);
    pthread_mutex_lock(&queue->lock);
    queued->next = queue->spare;
    queue->spare = queued;
    pthread_mutex_unlock(&queue->lock);
}

static void raise_flag(struct batch_queue *queue, bool *flag)
{
    pthread_mutex_lock(&queue->lock);
    *flag = true;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
}

bool queue_await_flush(struct batch_queue *queue, struct err *err)
{
    pthread_mutex_lock(&queue->lock);
    while (!queue->flushed && !queue->cancelled)
        pthread_cond_wait(&queue->changed, &queue->lock);
    bool flushed = queue->flushed;
    queue->flushed = false;
    pthread_mutex_unlock(&queue->lock);
    return flushed || err_set(err, ERR_CANCELLED, "the job was stopped");
}

void queue_flushed(struct batch_queue *queue)
{
    raise_flag(queue, &queue->flushed);
}

void queue_finish(struct batch_queue *queue)
{
    raise_flag(queue, &queue->finished);
}

void queue_cancel(struct batch_queue *queue)
{
    raise_flag(queue, &queue->cancelled);
}
