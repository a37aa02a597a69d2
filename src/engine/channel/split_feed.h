/* split_feed.h: hands a transfer's pending splits to its channels, each split once, and announces them to the counters.
 * In a sharded run it claims them from the other processes. */
#ifndef ENGINE_CHANNEL_SPLIT_FEED_H
#define ENGINE_CHANNEL_SPLIT_FEED_H

#include "engine/progress/saved.h"

struct split_feed;

struct split_feed *split_feed_new(struct saved *saved); /* NULL when memory runs out. */
void split_feed_free(struct split_feed *feed);          /* Accepts NULL. */

/* Reader threads. `*found` is false once no split of the present stage is left. */
MUST_USE bool split_feed_next(struct split_feed *feed, size_t *split, bool *found, struct err *err);
/* While no channel runs: goes on to the splits of the target's next stage. */
void split_feed_next_stage(struct split_feed *feed);
/* Once the channels have ended: how many splits this process had to finish. */
size_t split_feed_due(const struct split_feed *feed);

#endif
