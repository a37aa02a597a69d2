/* producer.h: sends messages to one topic, and knows of each whether it arrived.
 * An outlet is used by the planning thread, except that any thread may take producers and give them back. */
#ifndef MESSAGING_KAFKA_PRODUCER_H
#define MESSAGING_KAFKA_PRODUCER_H

#include "messaging/kafka/access.h"

struct outlet;
struct producer;

struct outlet_config {
    struct kafka_access_config access;
    const char *topic, *acks;
    int64_t retries, batch_bytes; /* -1 where the job gives none. */
    bool create;
    int64_t partitions, replicas;
};

struct outgoing {
    struct bytes key, value;           /* `key.data` is NULL for none. */
    const char *header, *header_value; /* NULL for none. */
};

struct producer_calls {
    /* Does not connect. */
    struct outlet *(*open)(const struct outlet_config *config, const struct host *host, struct err *err);

    bool (*describe)(struct outlet *outlet, struct err *err);
    bool (*create_topic)(struct outlet *outlet, struct err *err); /* If it is missing. */
    void (*close)(struct outlet *outlet);

    struct producer *(*take)(struct outlet *outlet, struct err *err);
    /* Copies the message. One that is too large for the topic is ERR_DIRTY_ROW. */
    bool (*send)(struct producer *producer, const struct outgoing *message, struct err *err);
    /* Takes the delivery reports that have come, or waits for them all. Fails if one tells of a failure. */
    bool (*settle)(struct producer *producer, bool wait, struct err *err);
    void (*give)(struct producer *producer); /* Drops what is not sent yet. */
};

/* Exists only in a build with librdkafka. */
extern const struct producer_calls producer_calls;

#endif
