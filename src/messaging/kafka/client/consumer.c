/* Implements topic_feed.h, by putting the parts of a Kafka consumer behind a feed's calls. */
#include <stdlib.h>

#include "messaging/kafka/client/group.h"
#include "messaging/kafka/client/starts.h"
#include "messaging/kafka/client/topic_cursor.h"
#include "messaging/kafka/topic_feed.h"

struct consumer {
    struct subscription subscription; /* First, since it begins with the feed. */
    struct consumer_group group;
};

static bool plan(struct feed *feed, const struct json *saved, struct err *err)
{
    struct subscription *subscription = &((struct consumer *)feed)->subscription;
    if (!subscription->client.handle && !subscription_connect(subscription, err))
        return false;
    subscription->target_holds_offsets |= saved != NULL;
    return starts_plan(subscription, saved, err);
}

static struct feed_cursor *open_cursor(struct feed *feed, const struct feed_request *request, struct err *err)
{
    struct consumer *consumer = (struct consumer *)feed;
    if (!request->sample_only && !group_try(&consumer->group, err))
        return NULL;
    return topic_cursor_open(&consumer->subscription, request, err);
}

static bool ack(struct feed *feed, const char *position, struct err *err)
{
    return group_commit(&((struct consumer *)feed)->group, position, err);
}

static void close_feed(struct feed *feed)
{
    struct consumer *consumer = (struct consumer *)feed;
    group_release(&consumer->group);
    subscription_release(&consumer->subscription);
    free(consumer);
}

struct feed *topic_feed_new(const struct topic_feed_config *config, const struct host *host, bool follow,
                            struct err *err)
{
    static const struct feed_calls calls = {
        .plan = plan,
        .open = open_cursor,
        .peek = topic_cursor_peek,
        .advance = topic_cursor_advance,
        .has_header = topic_cursor_has_header,
        .position = topic_cursor_position,
        .lag = topic_cursor_lag,
        .close_cursor = topic_cursor_close,
        .ack = ack,
        .close = close_feed,
    };
    struct consumer *consumer = calloc(1, sizeof *consumer);
    if (!consumer) {
        (void)err_no_memory(err);
        return NULL;
    }
    struct subscription *subscription = &consumer->subscription;
    subscription->feed = (struct feed){.calls = &calls, .ordinal_name = "offset"};
    subscription->follow = follow;
    group_init(&consumer->group, subscription);
    if (subscription_configure(subscription, config, host, err))
        return &subscription->feed;
    close_feed(&subscription->feed);
    return NULL;
}
