/* channel.h: a queue of batches from one reader thread to one writer thread.
 * It is bounded in bytes, so a slow writer slows the reader and memory stays flat. */
#ifndef ENGINE_CHANNEL_H
#define ENGINE_CHANNEL_H

#include <pthread.h>

#include "rowferry/batch.h"

struct parcel {
    struct batch batch;
    size_t split;
    struct pipeline *pipeline;
    bool last;               /* Of its split. */
    uint64_t read, filtered; /* Of its rows, before any were removed. */
    size_t memory;
    struct parcel *next; /* Free for its owner to use. */
};

struct channel {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct parcel *first, *last, *spare;
    size_t memory, max_memory;
    bool finished, cancelled, flushed;
};

#define NO_DEADLINE INT64_MAX

enum channel_event { CHANNEL_PARCEL, CHANNEL_TIMEOUT, CHANNEL_FINISHED, CHANNEL_CANCELLED };

void channel_init(struct channel *channel, size_t max_memory);
void channel_destroy(struct channel *channel); /* After both threads are joined. */

/* Reader thread: waits until the queue has room, then gives a parcel to fill. */
struct parcel *channel_take(struct channel *channel, struct err *err);
void channel_push(struct channel *channel, struct parcel *parcel);
void channel_finish(struct channel *channel); /* No more parcels will come. */
/* Follows the push of a batch with `flush`, and waits for channel_flushed. */
MUST_USE bool channel_await_flush(struct channel *channel, struct err *err);

void channel_flushed(struct channel *channel); /* Writer thread. */
/* Writer thread: waits until clock_nanos() reaches `deadline` at most. */
enum channel_event channel_pop(struct channel *channel, int64_t deadline, struct parcel **parcel);

void channel_recycle(struct channel *channel, struct parcel *parcel); /* Either thread. */
void channel_cancel(struct channel *channel);                         /* Either thread: ends the other's wait. */

#endif
