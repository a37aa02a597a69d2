/* topic_feed.h: Kafka topics as a feed, with a part for each partition.
 *
 * The files of this folder need no library: they declare the feed and the producer, and read the job's options
 * (access.h). client/ implements both over librdkafka, and is left out of a build that lacks it. */
#ifndef MESSAGING_KAFKA_TOPIC_FEED_H
#define MESSAGING_KAFKA_TOPIC_FEED_H

#include "messaging/feed.h"
#include "messaging/kafka/access.h"

struct topic_feed_config {
    struct kafka_access_config access;
    struct strings topics;
    const char *group;
};

extern const struct opt topic_feed_options[];

/* Checks the options, and does not connect yet. In a build without librdkafka it fails. */
struct feed *topic_feed_new(const struct topic_feed_config *config, const struct host *host, bool follow,
                            struct err *err);

#endif
