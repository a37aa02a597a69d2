/* read_side.h: a channel's reader thread. It takes splits, reads their rows, passes them through the transformers and
 * the cast, and queues batches that the target can hold exactly. */
#ifndef ENGINE_CHANNEL_READ_SIDE_H
#define ENGINE_CHANNEL_READ_SIDE_H

#include "engine/channel/queue.h"
#include "engine/channel/split_feed.h"

/* Reads splits until none is left, and then finishes the queue. */
MUST_USE bool read_side_run(const struct saved *saved, struct split_feed *feed, struct batch_queue *queue,
                            struct err *err);

#endif
