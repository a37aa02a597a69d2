/* outlet.h: the state that outlet.c and producer.c share. */
#ifndef MESSAGING_KAFKA_CLIENT_OUTLET_H
#define MESSAGING_KAFKA_CLIENT_OUTLET_H

#include "messaging/kafka/client/client.h"
#include "messaging/kafka/producer.h"

struct outlet {
    const struct outlet_config *config;
    struct arena arena;
    struct kafka_access access;
    struct kafka_client admin;
    rd_kafka_topic_t *topic;
    bool exists;
    int64_t max_bytes;            /* Of a batch of messages, and so of one. */
    int64_t batch_bytes, retries; /* -1 retries: as many as the time allows. */
    const char *acks;
    bool idempotent;

    pthread_mutex_t lock;
    struct producer *idle;
};

struct outlet *outlet_open(const struct outlet_config *config, const struct host *host, struct err *err);
bool outlet_describe(struct outlet *outlet, struct err *err);
bool outlet_create_topic(struct outlet *outlet, struct err *err);
void outlet_release(struct outlet *outlet); /* Once its producers are gone. */

#endif
