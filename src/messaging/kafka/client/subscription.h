/* subscription.h: the topics and partitions that a feed reads, and its client. Partitions are assigned, so the consumer
 * group is never joined.
 *
 * It has no lock. The planning thread fills it in, and cursors then only read it. The exception is a follower's cursor,
 * which adds partitions and plans again: it is the feed's only cursor, and commits use none of what it writes. */
#ifndef MESSAGING_KAFKA_CLIENT_SUBSCRIPTION_H
#define MESSAGING_KAFKA_CLIENT_SUBSCRIPTION_H

#include "messaging/kafka/client/client.h"
#include "messaging/kafka/topic_feed.h"

struct topic {
    const char *name;
    rd_kafka_topic_t *handle;
    int partition_count;
    bool read_before; /* An offset is known for one of its partitions. */
    bool recreated;   /* The known offsets belong to an earlier topic of this name. */
};

struct partition {
    struct topic *topic;
    int32_t id;
    int64_t low; /* Its first offset, when the run was planned. */
};

struct subscription {
    struct feed feed; /* First, so that the feed's calls can cast to this struct. */
    struct arena arena;
    struct kafka_access access;
    struct kafka_client client;
    const char *group; /* NULL: no offsets are read from a group, or committed to one. */
    bool follow;
    bool target_holds_offsets; /* The group then gets only a copy of them, for tools that show lag. */
    struct topic *topics;
    size_t topic_count;
    struct partition *partitions; /* One for each of the feed's parts. */
};

/* Reads the job's options into a zeroed subscription. Call subscription_release afterwards, even if this fails. */
MUST_USE bool subscription_configure(struct subscription *subscription, const struct topic_feed_config *config,
                                     const struct host *host, struct err *err);
/* Opens the client, and adds a part for each partition. */
MUST_USE bool subscription_connect(struct subscription *subscription, struct err *err);
/* Adds a part for each of the topic's partitions below `count` that has none. */
MUST_USE bool subscription_add_parts(struct subscription *subscription, struct topic *topic, int count,
                                     struct err *err);
void subscription_release(struct subscription *subscription);

#endif
