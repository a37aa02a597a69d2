#include "messaging/kafka/client/starts.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/bytes.h"
#include "base/log.h"
#include "messaging/kafka/client/fingerprint.h"
#include "messaging/kafka/client/group.h"
#include "messaging/kafka/client/offset_list.h"

struct offset_query {
    const struct subscription *subscription;
    int64_t which; /* RD_KAFKA_OFFSET_BEGINNING, _END or _STORED. */
    offset_list *answer;
};

static rd_kafka_resp_err_t request_offsets(struct kafka_client *client, void *context, int timeout_ms)
{
    struct offset_query *query = context;
    const struct subscription *subscription = query->subscription;
    offset_list_drop(&query->answer);
    query->answer = rd.topic_partition_list_new((int)subscription->feed.part_count);
    for (size_t i = 0; i < subscription->feed.part_count; i++)
        rd.topic_partition_list_add(query->answer, subscription->partitions[i].topic->name,
                                    subscription->partitions[i].id)
            ->offset = query->which;
    rd_kafka_resp_err_t code = query->which == RD_KAFKA_OFFSET_STORED
                                   ? rd.committed(client->handle, query->answer, timeout_ms)
                                   : rd.offsets_for_times(client->handle, query->answer, timeout_ms);
    return code ? code : offset_list_first_error(query->answer);
}

static bool ask_offsets(struct subscription *subscription, int64_t which, offset_list **answer, struct err *err)
{
    struct offset_query query = {subscription, which, NULL};
    bool ok = kafka_ask(&subscription->client, request_offsets, &query, err);
    *answer = query.answer;
    return ok || err_wrap(err, "asking for the offsets of %s",
                          which == RD_KAFKA_OFFSET_STORED ? subscription->group : subscription->topics[0].name);
}

/* Finds a partition's entry, trying the index `likely` first. librdkafka may have sorted the list. */
static const rd_kafka_topic_partition_t *entry_of(const offset_list *list, const struct partition *partition,
                                                  size_t likely)
{
    for (int tried = 0; list && tried < list->cnt; tried++) {
        const rd_kafka_topic_partition_t *entry = &list->elems[(likely + (size_t)tried) % (size_t)list->cnt];
        if (entry->partition == partition->id && strcmp(entry->topic, partition->topic->name) == 0)
            return entry;
    }
    static const rd_kafka_topic_partition_t none = {.offset = RD_KAFKA_OFFSET_INVALID};
    return &none;
}

enum reset { RESET_NEVER, RESET_EARLIEST, RESET_LATEST };

static enum reset reset_of(const struct subscription *subscription)
{
    const char *reset = kafka_access_get(&subscription->access, "auto.offset.reset");
    if (!reset || strcmp(reset, "error") == 0)
        return RESET_NEVER;
    return !strcmp(reset, "latest") || !strcmp(reset, "largest") || !strcmp(reset, "end") ? RESET_LATEST
                                                                                          : RESET_EARLIEST;
}

/* `err` says why a known offset is out of range. With `allowed` the run goes on from the beginning: `latest` only
 * chooses where a first run starts, and never skips messages that are still there. */
static bool reset_or_fail(bool allowed, struct err *err)
{
    if (allowed) {
        log_warn("%s; going on at its beginning, as auto.offset.reset allows", err->text);
        return true;
    }
    size_t size = strlen(err->text);
    (void)snprintf(
        err->text + size, sizeof err->text - size,
        ". To go on regardless, from its beginning, set \"properties\": {\"auto.offset.reset\": \"earliest\"}");
    return false;
}

/* `known` is where earlier runs stopped, or negative. If a topic has been read before, a partition without such an
 * offset is new, so all of it is read.
 */
static bool choose_start(const struct subscription *subscription, size_t index, int64_t known, struct err *err)
{
    struct feed_part *part = &subscription->feed.parts[index];
    const struct partition *partition = &subscription->partitions[index];
    enum reset reset = reset_of(subscription);
    int64_t low = partition->low;
    if (low < 0 || part->end < low)
        return err_set(err, ERR_FATAL, "%s: the broker gave no offsets", part->origin);
    bool from_end = reset == RESET_LATEST && !partition->topic->read_before;
    part->start = known >= low && known <= part->end ? known : from_end ? part->end : low;
    part->must_save = part->start != known && (reset == RESET_LATEST || known >= 0);
    if (known < 0 || known == part->start)
        return true;
    err_record(err, ERR_FATAL, "%s: reading should go on at offset %" PRId64 ", but %s %" PRId64, part->origin, known,
               known < low ? "unread messages were deleted up to offset"
                           : "the topic was made again or cut short, or has an open transaction: it ends at offset",
               known < low ? low : part->end);
    return reset_or_fail(known < low ? reset != RESET_NEVER : reset == RESET_EARLIEST, err);
}

/* A broker forgets a group's offsets with their topic, but the target does not. */
static bool check_same_topics(struct subscription *subscription, const struct json *saved, struct err *err)
{
    if (!fingerprints_check(subscription, saved, err))
        return false;
    for (const struct topic *topic = subscription->topics; topic < subscription->topics + subscription->topic_count;
         topic++) {
        if (!topic->recreated)
            continue;
        err_record(
            err, ERR_FATAL,
            "the topic %s was made again or cut short: it no longer has the messages that were read last, so the "
            "saved offsets would skip new ones",
            topic->name);
        if (!reset_or_fail(reset_of(subscription) == RESET_EARLIEST, err))
            return false;
    }
    for (size_t i = 0; i < subscription->feed.part_count; i++) {
        struct feed_part *part = &subscription->feed.parts[i];
        if (!subscription->partitions[i].topic->recreated)
            continue;
        part->start = subscription->partitions[i].low;
        part->last = NULL;
        part->must_save = true;
    }
    return true;
}

static int64_t known_start(const struct subscription *subscription, size_t index, const struct json *saved,
                           const offset_list *committed)
{
    const rd_kafka_topic_partition_t *commit = entry_of(committed, &subscription->partitions[index], index);
    bool is_copy = group_offset_is_copy(commit);
    return json_get_int(saved, subscription->feed.parts[index].key, saved && is_copy ? -1 : commit->offset);
}

bool starts_plan(struct subscription *subscription, const struct json *saved, struct err *err)
{
    struct feed *feed = &subscription->feed;
    bool all_saved = true;
    for (size_t i = 0; i < feed->part_count; i++)
        all_saved &= json_get(saved, feed->parts[i].key) != NULL;
    AUTO_OFFSETS *lows = NULL, *ends = NULL, *committed = NULL;
    if (subscription->group && !all_saved && !ask_offsets(subscription, RD_KAFKA_OFFSET_STORED, &committed, err))
        return false;
    if (!ask_offsets(subscription, RD_KAFKA_OFFSET_BEGINNING, &lows, err) ||
        !ask_offsets(subscription, RD_KAFKA_OFFSET_END, &ends, err))
        return false;
    for (size_t i = 0; i < feed->part_count; i++)
        subscription->partitions[i].topic->read_before |= known_start(subscription, i, saved, committed) >= 0;
    for (size_t i = 0; i < feed->part_count; i++) {
        struct partition *partition = &subscription->partitions[i];
        feed->parts[i].end = entry_of(ends, partition, i)->offset;
        partition->low = entry_of(lows, partition, i)->offset;
        if (!choose_start(subscription, i, known_start(subscription, i, saved, committed), err))
            return false;
    }
    return !saved || check_same_topics(subscription, saved, err);
}
