/* client.h: one librdkafka handle, and the reason that it last gave for not reaching a broker. Any thread may use it.
 *
 * This folder is all the code that calls librdkafka (librdkafka.h).
 * - Reading: consumer.c is the feed. subscription.h has its topics and partitions, starts.h chooses the offsets to read
 *   with the help of fingerprint.h, topic_cursor.h fetches messages, and group.h commits offsets.
 * - Writing: target_topic.h checks and creates the topic, and producer.c sends to it.
 *
 * The group's lock is taken before a client's. The producer pool's lock is held with no other. */
#ifndef MESSAGING_KAFKA_CLIENT_CLIENT_H
#define MESSAGING_KAFKA_CLIENT_CLIENT_H

#include <pthread.h>

#include "base/buf.h"
#include "messaging/kafka/access.h"
#include "messaging/kafka/client/librdkafka.h"

struct kafka_client {
    const struct kafka_access *access;
    rd_kafka_t *handle;
    pthread_mutex_t lock; /* Guards the members below. */
    bool reached;         /* A broker has answered. */
    bool all_down;        /* librdkafka has reported that no broker is up. */
    bool refused;         /* The login or TLS failed before any broker answered. */
    char last_error[512];
};

struct kafka_setup {
    rd_kafka_type_t type;
    /* The job's properties override `defaults`, and `fixed` overrides both. Each ends with {0}, or is NULL. */
    const struct kafka_property *defaults, *fixed;
    void (*on_delivery)(rd_kafka_t *handle, const rd_kafka_message_t *message, void *client);
};

/* Checks the job's properties, without connecting. */
MUST_USE bool kafka_check_properties(const struct kafka_access *access, struct err *err);

/* `client` must not move afterwards. */
MUST_USE bool kafka_client_open(struct kafka_client *client, const struct kafka_access *access,
                                const struct kafka_setup *setup, struct err *err);
void kafka_client_close(struct kafka_client *client); /* Accepts a zeroed client. */

/* Sends one request, and waits at most `timeout_ms` for the answer. */
typedef rd_kafka_resp_err_t kafka_request_fn(struct kafka_client *client, void *context, int timeout_ms);
/* Repeats a request after transient errors, until the job's `timeout`. `err->native` is librdkafka's code. */
MUST_USE bool kafka_ask(struct kafka_client *client, kafka_request_fn *request, void *context, struct err *err);

/* Records `code` as an error, with what the client knows of its cause. Gives false. */
bool kafka_fail(struct kafka_client *client, rd_kafka_resp_err_t code, struct err *err);

/* Whether librdkafka goes on by itself after a fetch has reported this. */
bool kafka_fetch_error_is_transient(rd_kafka_resp_err_t code);

/* Finds a setting in the answer to DescribeConfigs for one topic. NULL if the broker did not give it. */
const char *kafka_topic_setting(rd_kafka_event_t *answer, const char *name);

/* The count is 0 for a topic that does not exist. */
MUST_USE bool kafka_count_partitions(struct kafka_client *client, rd_kafka_topic_t *topic, int *count, struct err *err);
/* Fills `available` with the int32_t id of each partition that has a leader. */
MUST_USE bool kafka_list_available_partitions(struct kafka_client *client, rd_kafka_topic_t *topic,
                                              struct buf *available, struct err *err);

#endif
