/* write_side.h: a channel's writer thread. It groups batches into transactions, commits each with its split's progress,
 * and writes a transaction again after a transient error. */
#ifndef ENGINE_CHANNEL_WRITE_SIDE_H
#define ENGINE_CHANNEL_WRITE_SIDE_H

#include "engine/channel/queue.h"
#include "engine/channel/turns.h"
#include "engine/progress/positions.h"
#include "engine/progress/saved.h"

/* Writes batches until the queue is finished or cancelled. What is not committed by then is rolled back. */
MUST_USE bool write_side_run(const struct saved *saved, struct transaction_turns *turns,
                             struct commit_positions *positions, struct batch_queue *queue, struct err *err);

#endif
