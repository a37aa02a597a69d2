/* target_topic.h: the topics that a job writes to: their delivery settings, their creation, and the size of message
 * that each takes. Only the planning thread calls these functions. Producers read the struct afterwards. */
#ifndef MESSAGING_KAFKA_CLIENT_TARGET_TOPIC_H
#define MESSAGING_KAFKA_CLIENT_TARGET_TOPIC_H

#include "messaging/kafka/client/client.h"
#include "messaging/kafka/producer.h"

struct target_topic {
    const struct producer_config *config;
    struct arena arena;
    struct kafka_access access;
    struct kafka_client admin;
    int64_t batch_bytes;
    int64_t retries; /* -1 for as many as the time allows. */
    const char *acks;
    bool idempotent;
};

/* Checks the options, and does not connect yet. */
struct target_topic *target_topic_open(const struct producer_config *config, const struct host *host, struct err *err);
/* Connects, and sets `exists`. If the topic does exist, also sets `max_bytes`. */
MUST_USE bool target_topic_describe(struct target_topic *target, struct producer_topic *wanted, struct err *err);
/* Creates the topic if it is missing, and waits until it appears. */
MUST_USE bool target_topic_create(struct target_topic *target, struct producer_topic *wanted, struct err *err);
/* Its producers must be gone. */
void target_topic_close(struct target_topic *target);

#endif
