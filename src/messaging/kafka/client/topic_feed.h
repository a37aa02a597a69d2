/* topic_feed.h: the state that topic_feed.c, topic_cursor.c and fingerprint.c share. */
#ifndef MESSAGING_KAFKA_CLIENT_TOPIC_FEED_H
#define MESSAGING_KAFKA_CLIENT_TOPIC_FEED_H

#include <stdatomic.h>

#include "messaging/feed.h"
#include "messaging/kafka/client/client.h"

struct topic {
    const char *name;
    rd_kafka_topic_t *handle;
    int partition_count;
    bool read_before; /* An offset is known for one of its partitions. */
    bool remade;      /* It is not the topic that those offsets count in. */
};

struct partition {
    struct topic *topic;
    int32_t id;
    int64_t low; /* Its first offset, when the run was planned. */
};

struct topic_feed {
    struct feed feed;
    struct arena arena;
    struct kafka_access access;
    struct kafka_client client;
    const char *group; /* NULL: no offsets are read or committed. */
    bool follow;
    struct topic *topics;
    size_t topic_count;
    struct partition *partitions; /* One for each part. */

    bool echoing;             /* The target holds the offsets; the group gets a copy, for tools that show lag. */
    rd_kafka_queue_t *echoes; /* Answers to those commits. */
    int unanswered_echoes;
    bool echo_failed;
    atomic_bool group_tried;
};

/* Adds a part for each of the topic's partitions below `count` that has none. */
MUST_USE bool topic_feed_add_parts(struct topic_feed *feed, struct topic *topic, int count, struct err *err);
/* Before any row moves, shows that the group will take our offsets. */
MUST_USE bool topic_feed_try_group(struct topic_feed *feed, struct err *err);

struct feed_cursor *topic_cursor_open(struct feed *self, const struct feed_request *request, struct err *err);
bool topic_cursor_peek(struct feed_cursor *cursor, int wait_ms, enum feed_event *event, struct feed_message *message,
                       struct err *err);
void topic_cursor_advance(struct feed_cursor *cursor);
bool topic_cursor_has_header(struct feed_cursor *cursor, const char *name);
void topic_cursor_position(const struct feed_cursor *cursor, struct buf *out);
uint64_t topic_cursor_lag(const struct feed_cursor *cursor);
void topic_cursor_close(struct feed_cursor *cursor);

#endif
