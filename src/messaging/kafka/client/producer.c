/* Each channel has a producer of its own, so delivery reports need no lock. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/number/number.h"
#include "messaging/kafka/client/outlet.h"

enum {
    BUFFER_KIB = 24 * 1024, /* Shared among the channels. */
    MIN_BUFFER_KIB = 3 * 1024,
    LIBRARY_LEAST_BYTES = 1000,
    BATCH_OVERHEAD = 100, /* The headers of a batch and of its one message. */
    POLL_MS = 100,
    STAGED_MESSAGES = 256,
    STAGED_BYTES = 64 * 1024,
    LEADERS_AGE_MS = 10000,
};

struct producer {
    struct kafka_client client; /* First, so that the library's callback leads here. */
    struct outlet *outlet;
    rd_kafka_topic_t *topic;
    uint64_t sent, delivered;
    rd_kafka_resp_err_t failure;
    struct producer *next;

    /* The library takes many messages at once for much less than one by one. */
    rd_kafka_message_t staged[STAGED_MESSAGES];
    char staged_bytes[STAGED_BYTES];
    size_t staged_count, staged_size;
    bool staged_keys;

    /* Messages without a key fill one partition's batch, and then the next one's. */
    struct buf led;
    int64_t led_at, turn_bytes;
    size_t turn;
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
    buf_free(&producer->led);
    free(producer);
}

static const char *digits(char room[NUMBER_TEXT_MAX], int64_t number)
{
    *int_format(room, number) = '\0';
    return room;
}

/* A job that names its own way of partitioning gets that. */
static bool find_leaders(struct producer *producer, struct err *err)
{
    const struct kafka_access *access = &producer->outlet->access;
    producer->led_at = clock_nanos();
    if (!kafka_list_led_partitions(&producer->client, producer->topic, &producer->led, err))
        return false;
    if (kafka_access_get(access, "partitioner") || kafka_access_get(access, "sticky.partitioning.linger.ms"))
        producer->led.size = 0;
    return true;
}

static bool start(struct producer *producer, struct err *err)
{
    const struct outlet *outlet = producer->outlet;
    char room[5][NUMBER_TEXT_MAX];
    int64_t buffer = MAX_OF(BUFFER_KIB / outlet->access.host->channels, MIN_BUFFER_KIB);
    const struct kafka_property defaults[] = {
        {"partitioner", "murmur2_random"},
        {"linger.ms", "100"}, /* Full batches. A commit does not wait for it. */
        {"queue.buffering.max.kbytes", digits(room[0], MAX_OF(buffer, outlet->max_bytes / 1024 + 1))},
        {"message.timeout.ms", digits(room[1], MIN_OF(outlet->access.timeout_ms, INT32_MAX))},
        {0},
    };
    const struct kafka_property fixed[] = {
        {"acks", outlet->acks},
        {"enable.idempotence", outlet->idempotent ? "true" : "false"},
        {"retries", digits(room[2], outlet->retries < 0 ? INT32_MAX : outlet->retries)},
        {"message.max.bytes", digits(room[3], MAX_OF(outlet->max_bytes, LIBRARY_LEAST_BYTES))},
        {"batch.size", digits(room[4], MIN_OF(outlet->batch_bytes, outlet->max_bytes))},
        {0},
    };
    if (!kafka_client_open(&producer->client, &outlet->access,
                           &(struct kafka_setup){RD_KAFKA_PRODUCER, defaults, fixed, on_delivery}, err))
        return false;
    producer->turn = (size_t)(clock_nanos() / 1000);
    producer->topic = rd.topic_new(producer->client.handle, outlet->config->topic, NULL);
    return (producer->topic || kafka_fail(&producer->client, rd.last_error(), err)) && find_leaders(producer, err);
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
    producer->staged_count = producer->staged_size = 0;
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

/* A buffer that is full while it is empty is smaller than the message. */
static bool await_room(struct producer *producer, rd_kafka_resp_err_t code, struct err *err)
{
    if (code != RD_KAFKA_RESP_ERR__QUEUE_FULL || producer->delivered == producer->sent)
        return fail(producer, code, err);
    (void)rd.poll(producer->client.handle, POLL_MS);
    return may_go_on(producer, err);
}

static int32_t partition_for(const struct producer *producer, bool keyed)
{
    size_t count = producer->led.size / sizeof(int32_t);
    return keyed || count == 0 ? RD_KAFKA_PARTITION_UA : ((const int32_t *)producer->led.data)[producer->turn % count];
}

static bool end_turn(struct producer *producer, struct err *err)
{
    producer->turn += producer->turn_bytes > 0;
    producer->turn_bytes = 0;
    return clock_nanos() - producer->led_at < LEADERS_AGE_MS * NANOS_PER_MILLI || find_leaders(producer, err);
}

/* Once its buffer is full the library refuses all the rest, so the order holds. */
static bool hand_over(struct producer *producer, struct err *err)
{
    int32_t partition = partition_for(producer, producer->staged_keys);
    for (size_t done = 0, taken; done < producer->staged_count; done += taken) {
        rd_kafka_message_t *rest = producer->staged + done;
        size_t left = producer->staged_count - done, first_refused = 0;
        for (size_t i = 0; i < left; i++)
            rest[i].err = RD_KAFKA_RESP_ERR_NO_ERROR;
        taken = (size_t)rd.produce_batch(producer->topic, partition, RD_KAFKA_MSG_F_COPY, rest, (int)left);
        producer->sent += taken;
        while (first_refused < taken && !rest[first_refused].err)
            first_refused++;
        if (taken < left && !(first_refused == taken ? await_room : fail)(producer, rest[first_refused].err, err))
            return false;
    }
    producer->turn_bytes += (int64_t)producer->staged_size;
    producer->staged_count = producer->staged_size = 0;
    producer->staged_keys = false;
    return producer->turn_bytes < producer->outlet->batch_bytes || end_turn(producer, err);
}

/* The library gives each message a report within `message.timeout.ms`, so no wait here is endless. */
static bool settle(struct producer *producer, bool wait, struct err *err)
{
    if (!hand_over(producer, err))
        return false;
    (void)rd.poll(producer->client.handle, 0);
    while (may_go_on(producer, err)) {
        if (!wait || producer->delivered == producer->sent)
            return !wait || end_turn(producer, err);
        (void)rd.flush(producer->client.handle, POLL_MS);
    }
    return false;
}

static bool refuse_size(const struct outlet *outlet, size_t size, struct err *err)
{
    return err_set(err, ERR_DIRTY_ROW, "the message has %zu bytes, but %s takes %" PRId64 " with their headers", size,
                   outlet->config->topic, outlet->max_bytes);
}

static bool send_alone(struct producer *producer, const struct outgoing *message, struct err *err)
{
    size_t size = message->key.size + message->value.size;
    for (;;) {
        rd_kafka_resp_err_t code = rd.producev(
            producer->client.handle, RD_KAFKA_VTYPE_RKT, producer->topic, RD_KAFKA_VTYPE_PARTITION,
            partition_for(producer, message->key.data), RD_KAFKA_VTYPE_MSGFLAGS, RD_KAFKA_MSG_F_COPY,
            RD_KAFKA_VTYPE_VALUE, message->value.data, message->value.size, RD_KAFKA_VTYPE_KEY, message->key.data,
            message->key.size, message->header ? RD_KAFKA_VTYPE_HEADER : RD_KAFKA_VTYPE_END, message->header,
            message->header_value, (ssize_t)-1, RD_KAFKA_VTYPE_END);
        if (code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE)
            return refuse_size(producer->outlet, size, err);
        if (!code)
            break;
        if (!await_room(producer, code, err))
            return false;
    }
    producer->sent++;
    producer->turn_bytes += (int64_t)size;
    return true;
}

static bool send_message(struct producer *producer, const struct outgoing *message, struct err *err)
{
    size_t size = message->key.size + message->value.size;
    bool alone = message->header || size > STAGED_BYTES;
    if ((int64_t)size + BATCH_OVERHEAD > producer->outlet->max_bytes)
        return refuse_size(producer->outlet, size, err);
    if ((alone || producer->staged_count == STAGED_MESSAGES || producer->staged_size + size > STAGED_BYTES) &&
        !hand_over(producer, err))
        return false;
    if (alone)
        return send_alone(producer, message, err);
    char *value = producer->staged_bytes + producer->staged_size,
         *key = mempcpy(value, message->value.data, message->value.size);
    producer->staged[producer->staged_count++] =
        (rd_kafka_message_t){.payload = value,
                             .len = message->value.size,
                             .key = message->key.data ? memcpy(key, message->key.data, message->key.size) : NULL,
                             .key_len = message->key.size};
    producer->staged_size += size;
    producer->staged_keys |= message->key.data != NULL;
    return true;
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
