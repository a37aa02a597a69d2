/* queue.h: a queue of batches from one reader thread to one writer thread.
 * It is bounded in bytes, so a slow writer slows the reader and memory stays flat. It also recycles the batches. */
#ifndef ENGINE_CHANNEL_QUEUE_H
#define ENGINE_CHANNEL_QUEUE_H

#include "rowferry/batch.h"

struct pipeline;

/* One thread owns it at a time: the reader from queue_take to queue_push, the writer from queue_pop to queue_recycle.
 */
struct queued_batch {
    struct batch batch;
    size_t split;
    struct pipeline *pipeline;
    bool last;                 /* It is the last batch of its split. */
    uint64_t read, filtered;   /* The rows that the reader gave, and those of them that were filtered out. */
    size_t memory;             /* Set by queue_push. */
    struct queued_batch *next; /* Its owner may use this link. */
};

#define NO_DEADLINE INT64_MAX

enum queue_event { QUEUE_BATCH, QUEUE_TIMEOUT, QUEUE_FINISHED, QUEUE_CANCELLED };

struct batch_queue;

struct batch_queue *queue_new(size_t max_memory); /* NULL when memory runs out. */
void queue_free(struct batch_queue *queue);       /* After both threads are joined. Accepts NULL. */

/* Reader thread: waits until the queue has room, then gives a batch to fill. */
struct queued_batch *queue_take(struct batch_queue *queue, struct err *err);
void queue_push(struct batch_queue *queue, struct queued_batch *queued);
/* Reader thread: follows the push of a batch with `flush`, and waits for queue_flushed. */
MUST_USE bool queue_await_flush(struct batch_queue *queue, struct err *err);
void queue_finish(struct batch_queue *queue); /* Reader thread: no more batches will come. */

/* Writer thread: waits for a batch, until clock_nanos() reaches `deadline` at most. */
enum queue_event queue_pop(struct batch_queue *queue, int64_t deadline, struct queued_batch **queued);
void queue_flushed(struct batch_queue *queue); /* Writer thread: the batch with `flush` is dealt with. */

void queue_recycle(struct batch_queue *queue, struct queued_batch *queued); /* Either thread. */
void queue_cancel(struct batch_queue *queue); /* Any thread: ends the waits of both sides, now and later. */

#endif
