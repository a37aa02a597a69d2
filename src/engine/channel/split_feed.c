#include "engine/channel/split_feed.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "engine/progress/shards.h"

struct split_feed {
    const struct transfer *transfer;
    struct shard_claims *claims; /* NULL unless the run is sharded. */
    size_t stage;
    atomic_size_t taken; /* Without shards it may pass the number of pending splits. */
};

struct split_feed *split_feed_new(struct saved *saved)
{
    const struct transfer *transfer = saved->transfer;
    struct split_feed *feed = calloc(1, sizeof *feed);
    if (!feed)
        return NULL;
    feed->transfer = transfer;
    if (run_is_sharded(transfer->run)) {
        feed->claims = shards_begin(saved);
        if (feed->claims)
            return feed;
        free(feed);
        return NULL;
    }
    uint64_t rows = 0;
    for (size_t i = 0; i < transfer->pending_count; i++)
        rows += transfer->splits.items[transfer->pending[i]].rows;
    run_counters_expect(transfer->run->totals, transfer->pending_count, rows);
    return feed;
}

void split_feed_free(struct split_feed *feed)
{
    if (!feed)
        return;
    shards_free(feed->claims);
    free(feed);
}

/* A shard cannot know its share ahead, so it announces each split as it gets it. */
static bool claim_next(struct split_feed *feed, size_t *split, bool *found, struct err *err)
{
    if (!shards_claim(feed->claims, split, found, err))
        return false;
    if (*found) {
        feed->taken++;
        run_counters_expect(feed->transfer->run->totals, 1, feed->transfer->splits.items[*split].rows);
    }
    return true;
}

bool split_feed_next(struct split_feed *feed, size_t *split, bool *found, struct err *err)
{
    if (feed->claims)
        return claim_next(feed, split, found, err);
    const struct transfer *transfer = feed->transfer;
    do {
        size_t next = feed->taken++;
        *found = next < transfer->pending_count;
        *split = *found ? transfer->pending[next] : 0;
    } while (*found && transfer_stage_of(transfer, transfer->splits.items[*split].table) != feed->stage);
    return true;
}

void split_feed_next_stage(struct split_feed *feed)
{
    feed->stage++;
    feed->taken = 0;
}

size_t split_feed_due(const struct split_feed *feed)
{
    return feed->claims ? feed->taken : feed->transfer->pending_count;
}
