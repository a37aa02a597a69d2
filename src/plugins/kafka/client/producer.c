/* Each channel has a producer of its own, so delivery reports need no lock. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "base/number.h"
#include "plugins/kafka/client/outlet.h"

enum {
    BUFFER_KIB = 24 * 1024, /* Shared among the channels. */
    LEAST_BUFFER_KIB = 3 * 1024,
    LIBRARY_LEAST_BYTES = 1000,
    BATCH_OVERHEAD = 100, /* The headers of a batch and of its one message. */
    POLL_MS = 100,
};

struct producer {
    struct kafka_client client; /* First, so that the library's callback leads here. */
    struct outlet *outlet;
    rd_kafka_topic_t *topic;
    uint64_t sent, delivered;
    rd_kafka_resp_err_t failure;
    struct producer *next;
};

static void on_delivery(rd_kafka_t *handle, const rd_kafka_message_t *message, void *client)
{
    (void)handle;
    struct producer *producer = client;
    if (!message->err)
        producer->delivered++;
    else if (!producer->failure)
        producer->failure = message->err;
}

static void destroy(struct producer *producer)
{
    if (producer->client.handle && producer->delivered < producer->sent) {
        (void)rd.purge(producer->client.handle, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
        (void)rd.poll(producer->client.handle, 0);
    }
    if (producer->topic)
        rd.topic_destroy(producer->topic);
    kafka_client_close(&producer->client);
    free(producer);
}

static const char *digits(char room[NUMBER_TEXT_MAX], int64_t number)
{
    *int_format(room, number) = '\0';
    return room;
}

static bool start(struct producer *producer, struct err *err)
{
    const struct outlet *outlet = producer->outlet;
    char room[5][NUMBER_TEXT_MAX];
    int64_t buffer = MAX_OF(BUFFER_KIB / outlet->access.host->channels, LEAST_BUFFER_KIB);
    const struct kafka_property defaults[] = {
        {"partitioner", "murmur2_random"},
        {"queue.buffering.max.kbytes", digits(room[0], MAX_OF(buffer, outlet->most_bytes / 1024 + 1))},
        {"message.timeout.ms", digits(room[1], MIN_OF(outlet->access.timeout_ms, INT32_MAX))},
        {0},
    };
    const struct kafka_property fixed[] = {
        {"acks", outlet->acks},
        {"enable.idempotence", outlet->idempotent ? "true" : "false"},
        {"retries", digits(room[2], outlet->retries < 0 ? INT32_MAX : outlet->retries)},
        {"message.max.bytes", digits(room[3], MAX_OF(outlet->most_bytes, LIBRARY_LEAST_BYTES))},
        {"batch.size", digits(room[4], MIN_OF(outlet->batch_bytes, outlet->most_bytes))},
        {0},
    };
    if (!kafka_client_open(&producer->client, &outlet->access,
                           &(struct kafka_setup){RD_KAFKA_PRODUCER, defaults, fixed, on_delivery}, err))
        return false;
    int partitions;
    producer->topic = rd.topic_new(producer->client.handle, outlet->config->topic, NULL);
    return (producer->topic || kafka_fail(&producer->client, rd.last_error(), err)) &&
           kafka_count_partitions(&producer->client, producer->topic, &partitions, err);
}

static struct producer *take(struct outlet *outlet, struct err *err)
{
    pthread_mutex_lock(&outlet->lock);
    struct producer *producer = outlet->idle;
    if (producer)
        outlet->idle = producer->next;
    pthread_mutex_unlock(&outlet->lock);
    if (producer)
        return producer;
    producer = calloc(1, sizeof *producer);
    if (!producer) {
        (void)err_no_memory(err);
        return NULL;
    }
    producer->outlet = outlet;
    if (start(producer, err))
        return producer;
    destroy(producer);
    return NULL;
}

static void give(struct producer *producer)
{
    struct outlet *outlet = producer->outlet;
    if (producer->delivered < producer->sent) {
        destroy(producer);
        return;
    }
    pthread_mutex_lock(&outlet->lock);
    producer->next = outlet->idle;
    outlet->idle = producer;
    pthread_mutex_unlock(&outlet->lock);
}

static bool fail(struct producer *producer, rd_kafka_resp_err_t code, struct err *err)
{
    char why[512];
    if (rd.fatal_error(producer->client.handle, why, sizeof why))
        err_record(err, ERR_FATAL, "%s", why);
    else
        (void)kafka_fail(&producer->client, code, err);
    return err_wrap(err, "sending to %s, with %" PRIu64 " of %" PRIu64 " messages confirmed",
                    producer->outlet->config->topic, producer->delivered, producer->sent);
}

static bool may_go_on(struct producer *producer, struct err *err)
{
    if (producer->failure)
        return fail(producer, producer->failure, err);
    return !host_stopping(producer->outlet->access.host) || err_set(err, ERR_CANCELLED, "the job was stopped");
}

/* The library gives each message a report within `message.timeout.ms`, so no wait here is endless. */
static bool settle(struct producer *producer, bool wait, struct err *err)
{
    (void)rd.poll(producer->client.handle, 0);
    while (may_go_on(producer, err)) {
        if (!wait || producer->delivered == producer->sent)
            return true;
        (void)rd.flush(producer->client.handle, POLL_MS);
    }
    return false;
}

static inline rd_kafka_resp_err_t enqueue(struct producer *producer, const struct outgoing *message)
{
    void *value = (void *)message->value.data;
    if (message->header)
        return rd.producev(producer->client.handle, RD_KAFKA_VTYPE_RKT, producer->topic, RD_KAFKA_VTYPE_MSGFLAGS,
                           RD_KAFKA_MSG_F_COPY, RD_KAFKA_VTYPE_VALUE, value, message->value.size, RD_KAFKA_VTYPE_KEY,
                           message->key.data, message->key.size, RD_KAFKA_VTYPE_HEADER, message->header,
                           message->header_value, (ssize_t)-1, RD_KAFKA_VTYPE_END);
    return rd.produce(producer->topic, RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_COPY, value, message->value.size,
                      message->key.data, message->key.size, NULL) == 0
               ? RD_KAFKA_RESP_ERR_NO_ERROR
               : rd.last_error();
}

static bool send_message(struct producer *producer, const struct outgoing *message, struct err *err)
{
    const struct outlet *outlet = producer->outlet;
    size_t size = message->key.size + message->value.size;
    for (;;) {
        rd_kafka_resp_err_t code = (int64_t)size + BATCH_OVERHEAD > outlet->most_bytes
                                       ? RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE
                                       : enqueue(producer, message);
        if (!code) {
            producer->sent++;
            return true;
        }
        if (code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE)
            return err_set(err, ERR_DIRTY_ROW, "the message has %zu bytes, but %s takes %" PRId64 " with their headers",
                           size, outlet->config->topic, outlet->most_bytes);
        /* A buffer that is full while it is empty is smaller than the message. */
        if (code != RD_KAFKA_RESP_ERR__QUEUE_FULL || producer->delivered == producer->sent)
            return fail(producer, code, err);
        (void)rd.poll(producer->client.handle, POLL_MS);
        if (!may_go_on(producer, err))
            return false;
    }
}

static void close_outlet(struct outlet *outlet)
{
    while (outlet->idle) {
        struct producer *producer = outlet->idle;
        outlet->idle = producer->next;
        destroy(producer);
    }
    outlet_release(outlet);
}

const struct producer_calls producer_calls = {
    .open = outlet_open,
    .describe = outlet_describe,
    .create_topic = outlet_create_topic,
    .close = close_outlet,
    .take = take,
    .send = send_message,
    .settle = settle,
    .give = give,
};
