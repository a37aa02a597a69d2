/* producer.h: sends messages to topics, and knows of each whether it arrived.
 * The planning thread opens and closes the pool. Any thread may take a producer from it, and then owns that producer
 * until it gives it back. */
#ifndef MESSAGING_KAFKA_PRODUCER_H
#define MESSAGING_KAFKA_PRODUCER_H

#include "messaging/kafka/access.h"

struct producer_pool;
struct producer;

struct producer_config {
    struct kafka_access_config access;
    const char *acks;
    int64_t retries, batch_bytes; /* -1 where the job gives none. */
    bool create;
    int64_t partitions, replicas;
};

/* The caller sets the name. Only the planning thread changes the rest. */
struct producer_topic {
    const char *name;
    bool exists;
    int64_t max_bytes; /* The limit on a batch of messages, and so on one message. */
};

struct outgoing_message {
    struct bytes key, value;           /* `key.data` is NULL for none. */
    const char *header, *header_value; /* NULL for none. */
};

struct producer_calls {
    /* Does not connect. */
    struct producer_pool *(*open)(const struct producer_config *config, const struct host *host, struct err *err);

    bool (*describe)(struct producer_pool *pool, struct producer_topic *topic, struct err *err);
    /* If it is missing. */
    bool (*create_topic)(struct producer_pool *pool, struct producer_topic *topic, struct err *err);
    void (*close)(struct producer_pool *pool);

    struct producer *(*take)(struct producer_pool *pool, const struct producer_topic *topic, struct err *err);
    /* Copies the message. One that is too large for the topic is ERR_DIRTY_ROW. */
    bool (*send)(struct producer *producer, const struct outgoing_message *message, struct err *err);
    /* Takes the delivery reports that have come, or waits for them all. Fails if one tells of a failure. */
    bool (*collect_reports)(struct producer *producer, bool wait, struct err *err);
    void (*give_back)(struct producer *producer); /* Drops what is not sent yet. */
};

/* Exists only in a build with librdkafka. */
extern const struct producer_calls producer_calls;

#endif
