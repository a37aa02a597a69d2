/* Implements producer.h. Each channel has a producer of its own, so delivery reports need no lock. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/assert.h"
#include "base/bytes.h"
#include "base/clock.h"
#include "base/number/number.h"
#include "messaging/kafka/client/target_topic.h"

enum {
    BUFFER_KIB = 24 * 1024, /* Shared among the channels. */
    MIN_BUFFER_KIB = 3 * 1024,
    LIBRARY_MIN_BYTES = 1000,
    BATCH_OVERHEAD = 100, /* The headers of a batch and of its one message. */
    POLL_MS = 100,
    STAGED_MESSAGES = 256,
    STAGED_BYTES = 64 * 1024,
    METADATA_AGE_MS = 10000,
};

struct producer_pool {
    struct target_topic *target;
    pthread_mutex_t lock; /* Guards `idle`. */
    struct producer *idle;
};

struct producer {
    struct kafka_client client; /* First, so that the library's callback leads here. */
    struct producer_pool *pool;
    const struct target_topic *target;
    pthread_t thread; /* The thread that took it from the pool. */
    const struct producer_topic *to;
    rd_kafka_topic_t *topic;
    uint64_t sent, delivered;
    rd_kafka_resp_err_t failure;
    struct producer *next;

    /* Messages wait here, since the library takes many at once much more cheaply than one by one. */
    rd_kafka_message_t staged[STAGED_MESSAGES];
    char staged_bytes[STAGED_BYTES];
    size_t staged_count, staged_size;
    bool staged_keys;

    /* Messages without a key fill one partition's batch, and then the next one's. */
    struct buf available; /* The ids of the partitions that have a leader. */
    int64_t available_at, turn_bytes;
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
    buf_free(&producer->available);
    free(producer);
}

static const char *digits(char room[NUMBER_TEXT_MAX], int64_t number)
{
    *int_format(room, number) = '\0';
    return room;
}

/* The list stays empty if the job chooses its own partitioner, so that the library partitions every message. */
static bool find_available_partitions(struct producer *producer, struct err *err)
{
    const struct kafka_access *access = &producer->target->access;
    producer->available_at = clock_nanos();
    if (!kafka_list_available_partitions(&producer->client, producer->topic, &producer->available, err))
        return false;
    if (kafka_access_get(access, "partitioner") || kafka_access_get(access, "sticky.partitioning.linger.ms"))
        producer->available.size = 0;
    return true;
}

static bool start(struct producer *producer, struct err *err)
{
    const struct target_topic *target = producer->target;
    char room[5][NUMBER_TEXT_MAX];
    int64_t buffer = MAX_OF(BUFFER_KIB / target->access.host->channels, MIN_BUFFER_KIB);
    const struct kafka_property defaults[] = {
        {"partitioner", "murmur2_random"},
        {"linger.ms", "100"}, /* Full batches. A commit does not wait for it. */
        {"queue.buffering.max.kbytes", digits(room[0], MAX_OF(buffer, producer->to->max_bytes / 1024 + 1))},
        {"message.timeout.ms", digits(room[1], MIN_OF(target->access.timeout_ms, INT32_MAX))},
        {0},
    };
    const struct kafka_property fixed[] = {
        {"acks", target->acks},
        {"enable.idempotence", target->idempotent ? "true" : "false"},
        {"retries", digits(room[2], target->retries < 0 ? INT32_MAX : target->retries)},
        {"message.max.bytes", digits(room[3], MAX_OF(producer->to->max_bytes, LIBRARY_MIN_BYTES))},
        {"batch.size", digits(room[4], MIN_OF(target->batch_bytes, producer->to->max_bytes))},
        {0},
    };
    if (!kafka_client_open(&producer->client, &target->access,
                           &(struct kafka_setup){RD_KAFKA_PRODUCER, defaults, fixed, on_delivery}, err))
        return false;
    producer->turn = (size_t)(clock_nanos() / 1000);
    return true;
}

static bool turn_to(struct producer *producer, const struct producer_topic *topic, struct err *err)
{
    if (producer->topic && producer->to == topic)
        return true;
    if (producer->topic)
        rd.topic_destroy(producer->topic);
    producer->to = topic;
    producer->topic = rd.topic_new(producer->client.handle, topic->name, NULL);
    if (!producer->topic)
        return kafka_fail(&producer->client, rd.last_error(), err);
    return find_available_partitions(producer, err);
}

/* The limit on a message is a setting of the client, so a producer serves only topics that share it. */
static struct producer *take_idle(struct producer_pool *pool, const struct producer_topic *topic)
{
    pthread_mutex_lock(&pool->lock);
    struct producer *producer = pool->idle;
    if (producer)
        pool->idle = producer->next;
    pthread_mutex_unlock(&pool->lock);
    if (!producer || producer->to->max_bytes == topic->max_bytes)
        return producer;
    destroy(producer);
    return NULL;
}

static struct producer *take(struct producer_pool *pool, const struct producer_topic *topic, struct err *err)
{
    struct producer *idle = take_idle(pool, topic), *producer = idle ? idle : calloc(1, sizeof *producer);
    if (!producer) {
        (void)err_no_memory(err);
        return NULL;
    }
    producer->pool = pool;
    producer->target = pool->target;
    producer->thread = pthread_self();
    if (!idle)
        producer->to = topic;
    if ((idle || start(producer, err)) && turn_to(producer, topic, err))
        return producer;
    destroy(producer);
    return NULL;
}

static void give_back(struct producer *producer)
{
    struct producer_pool *pool = producer->pool;
    producer->staged_count = producer->staged_size = 0;
    if (producer->delivered < producer->sent) {
        destroy(producer);
        return;
    }
    pthread_mutex_lock(&pool->lock);
    producer->next = pool->idle;
    pool->idle = producer;
    pthread_mutex_unlock(&pool->lock);
}

static bool fail(struct producer *producer, rd_kafka_resp_err_t code, struct err *err)
{
    char why[512];
    if (rd.fatal_error(producer->client.handle, why, sizeof why))
        err_record(err, ERR_FATAL, "%s", why);
    else
        (void)kafka_fail(&producer->client, code, err);
    return err_wrap(err, "sending to %s, with %" PRIu64 " of %" PRIu64 " messages confirmed", producer->to->name,
                    producer->delivered, producer->sent);
}

static bool may_go_on(struct producer *producer, struct err *err)
{
    if (producer->failure)
        return fail(producer, producer->failure, err);
    return !host_stopping(producer->target->access.host) || err_set(err, ERR_CANCELLED, "the job was stopped");
}

/* Waits if the library's buffer is full. If nothing is in flight, the buffer is smaller than the message, which is an
 * error. */
static bool await_room(struct producer *producer, rd_kafka_resp_err_t code, struct err *err)
{
    if (code != RD_KAFKA_RESP_ERR__QUEUE_FULL || producer->delivered == producer->sent)
        return fail(producer, code, err);
    (void)rd.poll(producer->client.handle, POLL_MS);
    return may_go_on(producer, err);
}

static int32_t partition_for(const struct producer *producer, bool keyed)
{
    size_t count = producer->available.size / sizeof(int32_t);
    return keyed || count == 0 ? RD_KAFKA_PARTITION_UA
                               : ((const int32_t *)producer->available.data)[producer->turn % count];
}

static bool end_turn(struct producer *producer, struct err *err)
{
    producer->turn += producer->turn_bytes > 0;
    producer->turn_bytes = 0;
    return clock_nanos() - producer->available_at < METADATA_AGE_MS * NANOS_PER_MILLI ||
           find_available_partitions(producer, err);
}

/* Once its buffer is full the library refuses all the rest, so the order holds. */
static bool produce_staged(struct producer *producer, struct err *err)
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
    return producer->turn_bytes < producer->target->batch_bytes || end_turn(producer, err);
}

/* The library gives each message a report within `message.timeout.ms`, so no wait here is endless. */
static bool collect_reports(struct producer *producer, bool wait, struct err *err)
{
    ASSERT_THREAD(producer->thread);
    if (!produce_staged(producer, err))
        return false;
    (void)rd.poll(producer->client.handle, 0);
    while (may_go_on(producer, err)) {
        if (!wait || producer->delivered == producer->sent)
            return !wait || end_turn(producer, err);
        (void)rd.flush(producer->client.handle, POLL_MS);
    }
    return false;
}

static bool refuse_size(const struct producer_topic *topic, size_t size, struct err *err)
{
    return err_set(err, ERR_DIRTY_ROW, "the message has %zu bytes, but %s takes %" PRId64 " with their headers", size,
                   topic->name, topic->max_bytes);
}

static bool send_alone(struct producer *producer, const struct outgoing_message *message, struct err *err)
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
            return refuse_size(producer->to, size, err);
        if (!code)
            break;
        if (!await_room(producer, code, err))
            return false;
    }
    producer->sent++;
    producer->turn_bytes += (int64_t)size;
    return true;
}

static bool send_message(struct producer *producer, const struct outgoing_message *message, struct err *err)
{
    size_t size = message->key.size + message->value.size;
    bool alone = message->header || size > STAGED_BYTES;
    if ((int64_t)size + BATCH_OVERHEAD > producer->to->max_bytes)
        return refuse_size(producer->to, size, err);
    if ((alone || producer->staged_count == STAGED_MESSAGES || producer->staged_size + size > STAGED_BYTES) &&
        !produce_staged(producer, err))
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

static struct producer_pool *open_pool(const struct producer_config *config, const struct host *host, struct err *err)
{
    struct producer_pool *pool = malloc(sizeof *pool);
    if (!pool) {
        (void)err_no_memory(err);
        return NULL;
    }
    *pool = (struct producer_pool){.lock = PTHREAD_MUTEX_INITIALIZER};
    pool->target = target_topic_open(config, host, err);
    if (pool->target)
        return pool;
    free(pool);
    return NULL;
}

static bool describe(struct producer_pool *pool, struct producer_topic *topic, struct err *err)
{
    return target_topic_describe(pool->target, topic, err);
}

static bool create_topic(struct producer_pool *pool, struct producer_topic *topic, struct err *err)
{
    return target_topic_create(pool->target, topic, err);
}

static void close_pool(struct producer_pool *pool)
{
    while (pool->idle) {
        struct producer *producer = pool->idle;
        pool->idle = producer->next;
        destroy(producer);
    }
    target_topic_close(pool->target);
    free(pool);
}

const struct producer_calls producer_calls = {
    .open = open_pool,
    .describe = describe,
    .create_topic = create_topic,
    .close = close_pool,
    .take = take,
    .send = send_message,
    .collect_reports = collect_reports,
    .give_back = give_back,
};
