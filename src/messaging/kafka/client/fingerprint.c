#include "messaging/kafka/client/fingerprint.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/number/number.h"
#include "codec/hash.h"

enum { HASHED_BYTES = 4096, SETTINGS_WAIT_MS = 5000 };

/* Reads one message of one part, to make its fingerprint. */
struct probe {
    int64_t offset;
    const char *expected; /* NULL where nothing is saved yet. */
    bool waiting;
};

struct check {
    struct subscription *subscription;
    rd_kafka_queue_t *queue;
    struct probe *probes; /* By part. */
    size_t waiting;
};

void fingerprint_make(const rd_kafka_message_t *message, char fingerprint[FINGERPRINT_SIZE])
{
    char time[NUMBER_TEXT_MAX];
    uint64_t hash = hash_bytes(bytes_between(time, int_format(time, rd.message_timestamp(message, NULL))));
    hash = hash_more(hash, (struct bytes){message->key, MIN_OF(message->key_len, (size_t)HASHED_BYTES)});
    hash = hash_more(hash, (struct bytes){message->payload, MIN_OF(message->len, (size_t)HASHED_BYTES)});
    (void)snprintf(fingerprint, FINGERPRINT_SIZE, "%" PRId64 ":%016" PRIx64, message->offset, hash);
}

const char *fingerprint_in(const struct json *position, const struct feed_part *part)
{
    const char *found = json_get_string(position, part->last_key);
    return found && *found && found[strspn(found, "0123456789abcdef:")] == '\0' ? found : NULL;
}

/* True unless the broker says otherwise: not every user may read a topic's settings. */
static bool may_be_compacted(struct subscription *subscription, const char *topic)
{
    rd_kafka_ConfigResource_t *resource = rd.ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic);
    rd_kafka_queue_t *queue = rd.queue_new(subscription->client.handle);
    rd.DescribeConfigs(subscription->client.handle, &resource, 1, NULL, queue);
    rd.ConfigResource_destroy(resource);
    rd_kafka_event_t *event = rd.queue_poll(queue, SETTINGS_WAIT_MS);
    rd.queue_destroy(queue);
    if (!event)
        return true;
    const char *policy = kafka_topic_setting(event, "cleanup.policy");
    bool compacted = !policy || strstr(policy, "compact");
    rd.event_destroy(event);
    return compacted;
}

/* A part whose offset was saved without a fingerprint gets one now, so that it is guarded even if it stays idle. */
static bool start_probe(struct check *check, size_t index, const struct json *saved, struct err *err)
{
    struct feed_part *part = &check->subscription->feed.parts[index];
    const struct partition *partition = &check->subscription->partitions[index];
    struct probe *probe = &check->probes[index];
    probe->expected = json_get_int(saved, part->key, -1) == part->start ? fingerprint_in(saved, part) : NULL;
    probe->offset = probe->expected ? strtoll(probe->expected, NULL, 10) : part->start - 1;
    part->last = probe->expected ? arena_string(&check->subscription->arena, probe->expected) : NULL;
    if (probe->offset < partition->low || probe->offset >= part->end)
        return true;
    if (rd.consume_start_queue(partition->topic->handle, partition->id, probe->offset, check->queue) != 0)
        return err_set(err, ERR_FATAL, "%s: %s", part->origin, rd.err2str(rd.last_error()));
    probe->waiting = true;
    check->waiting++;
    return true;
}

static void stop_probe(struct check *check, size_t index)
{
    const struct partition *partition = &check->subscription->partitions[index];
    if (!check->probes[index].waiting)
        return;
    (void)rd.consume_stop(partition->topic->handle, partition->id);
    check->probes[index].waiting = false;
    check->waiting--;
}

/* `message` is the first at or after the probe's offset, or the partition's end. */
static bool compare_message(struct check *check, size_t index, const rd_kafka_message_t *message, struct err *err)
{
    struct feed_part *part = &check->subscription->feed.parts[index];
    struct topic *topic = check->subscription->partitions[index].topic;
    const struct probe *probe = &check->probes[index];
    if (message->err || message->offset != probe->offset) {
        /* Only compaction takes a message out of the middle of a partition. */
        if (probe->expected && !topic->recreated)
            topic->recreated = !may_be_compacted(check->subscription, topic->name);
        if (probe->expected) {
            part->last = NULL;
            part->must_save = true;
        }
        return true;
    }
    char found[FINGERPRINT_SIZE];
    fingerprint_make(message, found);
    if (probe->expected) {
        topic->recreated |= strcmp(found, probe->expected) != 0;
        return true;
    }
    part->last = arena_string(&check->subscription->arena, found);
    part->must_save = true;
    return part->last || err_no_memory(err);
}

static bool take_answer(struct check *check, const rd_kafka_message_t *message, struct err *err)
{
    const struct subscription *subscription = check->subscription;
    size_t index = 0;
    while (index < subscription->feed.part_count && (subscription->partitions[index].id != message->partition ||
                                                     subscription->partitions[index].topic->handle != message->rkt))
        index++;
    if (index == subscription->feed.part_count || !check->probes[index].waiting ||
        kafka_fetch_error_is_transient(message->err))
        return true;
    if (message->err && message->err != RD_KAFKA_RESP_ERR__PARTITION_EOF)
        return err_set(err, ERR_FATAL, "%s, at offset %" PRId64 ": %s", subscription->feed.parts[index].origin,
                       check->probes[index].offset, rd.message_errstr(message));
    bool ok = compare_message(check, index, message, err);
    stop_probe(check, index);
    return ok;
}

static bool await_answers(struct check *check, struct err *err)
{
    struct subscription *subscription = check->subscription;
    int64_t deadline = clock_nanos() + subscription->access.timeout_ms * NANOS_PER_MILLI;
    while (check->waiting > 0) {
        if (host_stopping(subscription->access.host))
            return err_set(err, ERR_CANCELLED, "the job was stopped");
        if (clock_nanos() >= deadline)
            return kafka_fail(&subscription->client, RD_KAFKA_RESP_ERR__TIMED_OUT, err);
        rd_kafka_message_t *message = rd.consume_queue(check->queue, FEED_POLL_MS);
        bool ok = !message || take_answer(check, message, err);
        if (message)
            rd.message_destroy(message);
        if (!ok)
            return false;
    }
    return true;
}

bool fingerprints_check(struct subscription *subscription, const struct json *saved, struct err *err)
{
    AUTO_ARENA arena = {0};
    for (size_t i = 0; i < subscription->topic_count; i++)
        subscription->topics[i].recreated = false;
    struct check check = {.subscription = subscription,
                          .probes = ARENA_NEW(&arena, struct probe, subscription->feed.part_count)};
    if (!check.probes)
        return err_no_memory(err);
    check.queue = rd.queue_new(subscription->client.handle);
    bool ok = true;
    for (size_t i = 0; ok && i < subscription->feed.part_count; i++)
        ok = start_probe(&check, i, saved, err);
    if (ok)
        ok = await_answers(&check, err);
    for (size_t i = 0; i < subscription->feed.part_count; i++)
        stop_probe(&check, i);
    rd.queue_destroy(check.queue);
    return ok;
}
