/* channels.h: moves the rows of one transfer.
 *
 * A channel is a reader thread and a writer thread with a queue between them. A transfer has several, and whichever is
 * free takes the next split:
 *
 *     split_feed.h -> read_side.h -> queue.h -> write_side.h
 *
 * turns.h orders the transactions of the writer threads. A side that fails stops the run through the supervisor, and
 * cancels its queue so that the other side ends too. */
#ifndef ENGINE_CHANNEL_CHANNELS_H
#define ENGINE_CHANNEL_CHANNELS_H

#include "engine/progress/positions.h"
#include "engine/progress/saved.h"

/* Planning thread. Copies every pending split of `saved->transfer`, and returns once all threads have ended. If a
 * channel failed, `err` is ERR_CANCELLED, and the supervisor has the cause. */
MUST_USE bool channels_run(struct saved *saved, struct commit_positions *positions, struct err *err);

#endif
