#include "messaging/kafka/client/group.h"

#include "base/bytes.h"
#include "base/log.h"
#include "base/number/number.h"
#include "messaging/kafka/client/offset_list.h"

enum { LAST_COPY_WAIT_MS = 2000 };

/* The metadata of a copied offset. Brokers hold this text, so it must not be reworded. */
static const char copy_marker[] = "a copy of the offsets in Rowferry's target";

void group_init(struct consumer_group *group, struct subscription *subscription)
{
    *group = (struct consumer_group){.subscription = subscription, .lock = PTHREAD_MUTEX_INITIALIZER};
}

bool group_offset_is_copy(const rd_kafka_topic_partition_t *committed)
{
    return committed->metadata && bytes_is((struct bytes){committed->metadata, committed->metadata_size}, copy_marker);
}

static rd_kafka_resp_err_t take_commit_answer(rd_kafka_queue_t *queue, int timeout_ms)
{
    rd_kafka_event_t *event = rd.queue_poll(queue, timeout_ms);
    if (!event)
        return RD_KAFKA_RESP_ERR__TIMED_OUT;
    rd_kafka_resp_err_t code = rd.event_error(event);
    if (!code)
        code = offset_list_first_error(rd.event_topic_partition_list(event));
    rd.event_destroy(event);
    return code;
}

static rd_kafka_resp_err_t request_commit(struct kafka_client *client, void *offsets, int timeout_ms)
{
    rd_kafka_queue_t *queue = rd.queue_new(client->handle);
    rd_kafka_resp_err_t code = rd.commit_queue(client->handle, offsets, queue, NULL, NULL);
    if (!code)
        code = take_commit_answer(queue, timeout_ms);
    rd.queue_destroy(queue);
    return code;
}

static bool commit(struct subscription *subscription, offset_list *offsets, struct err *err)
{
    if (kafka_ask(&subscription->client, request_commit, offsets, err))
        return true;
    if (err->native == RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID)
        err_record(err, ERR_FATAL, "another consumer is in this group now; stop it, or choose another groupId");
    return err_wrap(err, "committing the offsets of %s", subscription->group);
}

static void collect_copy_answers(struct consumer_group *group, int timeout_ms)
{
    for (; group->unanswered_copies > 0 && (timeout_ms > 0 || rd.queue_length(group->copy_answers) > 0);
         group->unanswered_copies--) {
        rd_kafka_resp_err_t code = take_commit_answer(group->copy_answers, timeout_ms);
        if (code && !group->copy_failed)
            log_warn("the group %s did not take a copy of the offsets, so tools may show too much lag: %s",
                     group->subscription->group, rd.err2str(code));
        group->copy_failed = code != RD_KAFKA_RESP_ERR_NO_ERROR;
        if (code == RD_KAFKA_RESP_ERR__TIMED_OUT)
            timeout_ms = 0;
    }
}

bool group_commit(struct consumer_group *group, const char *position, struct err *err)
{
    struct subscription *subscription = group->subscription;
    if (!subscription->group)
        return true;
    AUTO_ARENA arena = {0};
    const struct json *root = json_parse(&arena, bytes_of(position), JSON_STRICT, err);
    if (!root)
        return false;
    AUTO_OFFSETS *offsets = rd.topic_partition_list_new((int)root->count);
    for (size_t i = 0; i < root->count; i++) {
        if (root->items[i].kind != JSON_NUMBER)
            continue;
        const char *key = root->items[i].key.data, *slash = strchr(key, '/');
        const char *topic = slash ? arena_copy(&arena, key, (size_t)(slash - key)) : NULL;
        int64_t id, offset;
        if (!topic || !int_parse(bytes_of(slash + 1), &id) || !int_parse(root->items[i].text, &offset))
            return err_set(err, ERR_FATAL, "%.200s is not a position in a topic", position);
        rd_kafka_topic_partition_t *entry = rd.topic_partition_list_add(offsets, topic, (int32_t)id);
        entry->offset = offset;
        entry->metadata = subscription->target_holds_offsets ? strdup(copy_marker) : NULL; /* The list frees it. */
        entry->metadata_size = entry->metadata ? sizeof copy_marker - 1 : 0;
        if (subscription->target_holds_offsets && !entry->metadata)
            return err_no_memory(err);
    }
    if (!subscription->target_holds_offsets)
        return commit(subscription, offsets, err);
    if (!group->copy_answers)
        group->copy_answers = rd.queue_new(subscription->client.handle);
    collect_copy_answers(group, 0);
    group->unanswered_copies += !rd.commit_queue(subscription->client.handle, offsets, group->copy_answers, NULL, NULL);
    return true;
}

bool group_try(struct consumer_group *group, struct err *err)
{
    struct subscription *subscription = group->subscription;
    if (!subscription->group || subscription->target_holds_offsets || group->tried)
        return true;
    AUTO_OFFSETS *offsets = rd.topic_partition_list_new((int)subscription->feed.part_count);
    for (size_t i = 0; i < subscription->feed.part_count; i++)
        rd.topic_partition_list_add(offsets, subscription->partitions[i].topic->name, subscription->partitions[i].id)
            ->offset = subscription->feed.parts[i].start;
    pthread_mutex_lock(&group->lock);
    bool ok = group->tried || commit(subscription, offsets, err);
    group->tried = ok;
    pthread_mutex_unlock(&group->lock);
    return ok;
}

void group_release(struct consumer_group *group)
{
    if (!group->copy_answers)
        return;
    collect_copy_answers(group, LAST_COPY_WAIT_MS);
    rd.queue_destroy(group->copy_answers);
}
