/* positions.h: keeps the positions that a transfer's commits have reached, and acknowledges them to the reader.
 * Its lock makes the reader's `ack` calls come one at a time. */
#ifndef ENGINE_PROGRESS_POSITIONS_H
#define ENGINE_PROGRESS_POSITIONS_H

#include "engine/core/transfer.h"

struct commit_positions;

/* Once the transfer's splits are final. NULL when memory runs out. */
struct commit_positions *positions_new(const struct transfer *transfer);
void positions_free(struct commit_positions *positions); /* Accepts NULL. */

/* Writer threads, after each commit. A durable position is acknowledged at once, and a deferred one is kept. */
MUST_USE bool positions_commit(struct commit_positions *positions, const struct progress *progress,
                               enum durability durability, struct err *err);

/* The rest is for the planning thread, once the channels have ended. */

/* By split: the position with which it ended, durable or not. NULL for a split that gave none. */
const char *const *positions_last(const struct commit_positions *positions);
/* Acknowledges the deferred positions, which the writer's `finish` has made durable. */
MUST_USE bool positions_ack_deferred(const struct commit_positions *positions, struct err *err);

#endif
