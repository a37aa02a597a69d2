/* Which offsets a run reads, and their commit. Partitions are assigned, so the group is never joined. */
#include "messaging/kafka/client/topic_feed.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/number/number.h"
#include "messaging/kafka/client/fingerprint.h"

enum { LAST_ECHO_WAIT_MS = 2000, PREFETCH_KIB = 16 * 1024, MIN_PREFETCH_KIB = 2048 };

/* On a commit that only copies the target's offsets. A target that has none must not take them for its own. */
static const char echo_note[] = "a copy of the offsets in Rowferry's target";

typedef rd_kafka_topic_partition_list_t offset_list;

static void offset_list_drop(offset_list **list)
{
    if (*list)
        rd.topic_partition_list_destroy(*list);
}
#define AUTO_OFFSETS __attribute__((cleanup(offset_list_drop))) offset_list

static bool connect_feed(struct topic_feed *feed, struct err *err)
{
    int64_t prefetch = MAX_OF(PREFETCH_KIB / feed->access.host->channels, MIN_PREFETCH_KIB);
    char kib[NUMBER_TEXT_MAX];
    *int_format(kib, prefetch) = '\0';
    const struct kafka_property defaults[] = {
        {"queued.max.messages.kbytes", kib},
        {"queued.min.messages", "30000"},
        {"fetch.max.bytes", "8388608"},
        {"receive.message.max.bytes", "2147483647"},
        {"fetch.wait.max.ms", feed->follow ? "200" : "10"},
        {"fetch.error.backoff.ms", "100"},
        {"check.crcs", "true"},
        {0},
    };
    const struct kafka_property fixed[] = {
        {"group.id", feed->group},        {"enable.auto.commit", "false"}, {"enable.auto.offset.store", "false"},
        {"enable.partition.eof", "true"}, {"auto.offset.reset", "error"},  {0},
    };
    if (!kafka_client_open(&feed->client, &feed->access,
                           &(struct kafka_setup){RD_KAFKA_CONSUMER, defaults, fixed, NULL}, err))
        return false;
    feed->echoes = rd.queue_new(feed->client.handle);
    for (size_t i = 0; i < feed->topic_count; i++) {
        struct topic *topic = &feed->topics[i];
        int count;
        topic->handle = rd.topic_new(feed->client.handle, topic->name, NULL);
        if (!topic->handle)
            return kafka_fail(&feed->client, rd.last_error(), err);
        if (!kafka_count_partitions(&feed->client, topic->handle, &count, err))
            return err_wrap(err, "looking for the topic %s", topic->name);
        if (count == 0)
            return host_refuse(feed->access.host, "topic", err, "%s has no topic %s", feed->access.servers,
                               topic->name);
        if (!topic_feed_add_parts(feed, topic, count, err))
            return false;
    }
    return true;
}

bool topic_feed_add_parts(struct topic_feed *feed, struct topic *topic, int count, struct err *err)
{
    for (; topic->partition_count < count; topic->partition_count++) {
        size_t index = feed->feed.part_count;
        int id = topic->partition_count;
        struct feed_part part = {.origin = arena_printf(&feed->arena, "%s partition %d", topic->name, id),
                                 .key = arena_printf(&feed->arena, "%s/%d", topic->name, id)};
        feed->feed.parts = arena_grow(&feed->arena, feed->feed.parts, index, sizeof part);
        feed->partitions = arena_grow(&feed->arena, feed->partitions, index, sizeof *feed->partitions);
        if (!part.origin || !part.key || !feed->feed.parts || !feed->partitions)
            return err_no_memory(err);
        feed->feed.parts[index] = part;
        feed->partitions[index] = (struct partition){.topic = topic, .id = id};
        feed->feed.part_count++;
    }
    return true;
}

static rd_kafka_resp_err_t first_error(const offset_list *list)
{
    for (int i = 0; list && i < list->cnt; i++)
        if (list->elems[i].err)
            return list->elems[i].err;
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

struct offset_query {
    const struct topic_feed *feed;
    int64_t which; /* RD_KAFKA_OFFSET_BEGINNING, _END or _STORED. */
    offset_list *answer;
};

static rd_kafka_resp_err_t request_offsets(struct kafka_client *client, void *context, int timeout_ms)
{
    struct offset_query *query = context;
    const struct topic_feed *feed = query->feed;
    offset_list_drop(&query->answer);
    query->answer = rd.topic_partition_list_new((int)feed->feed.part_count);
    for (size_t i = 0; i < feed->feed.part_count; i++)
        rd.topic_partition_list_add(query->answer, feed->partitions[i].topic->name, feed->partitions[i].id)->offset =
            query->which;
    rd_kafka_resp_err_t code = query->which == RD_KAFKA_OFFSET_STORED
                                   ? rd.committed(client->handle, query->answer, timeout_ms)
                                   : rd.offsets_for_times(client->handle, query->answer, timeout_ms);
    return code ? code : first_error(query->answer);
}

static bool ask_offsets(struct topic_feed *feed, int64_t which, offset_list **answer, struct err *err)
{
    struct offset_query query = {feed, which, NULL};
    bool ok = kafka_ask(&feed->client, request_offsets, &query, err);
    *answer = query.answer;
    return ok || err_wrap(err, "asking for the offsets of %s",
                          which == RD_KAFKA_OFFSET_STORED ? feed->group : feed->topics[0].name);
}

/* librdkafka may sort a list. */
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

static enum reset reset_of(const struct topic_feed *feed)
{
    const char *reset = kafka_access_get(&feed->access, "auto.offset.reset");
    if (!reset || strcmp(reset, "error") == 0)
        return RESET_NEVER;
    return !strcmp(reset, "latest") || !strcmp(reset, "largest") || !strcmp(reset, "end") ? RESET_LATEST
                                                                                          : RESET_EARLIEST;
}

/* `err` says why an offset no longer fits. With `allowed` the run goes on from the beginning: `latest` only chooses
 * where a first run starts, and never skips messages that are still there. */
static bool go_on_regardless(bool allowed, struct err *err)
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

/* `known` is negative for none. In a topic that has been read before, such a partition is new and all of it is unread.
 */
static bool choose_start(const struct topic_feed *feed, size_t index, int64_t known, struct err *err)
{
    struct feed_part *part = &feed->feed.parts[index];
    const struct partition *partition = &feed->partitions[index];
    enum reset reset = reset_of(feed);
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
    return go_on_regardless(known < low ? reset != RESET_NEVER : reset == RESET_EARLIEST, err);
}

/* A broker forgets a group's offsets with their topic, but the target does not. */
static bool check_same_topics(struct topic_feed *feed, const struct json *saved, struct err *err)
{
    if (!fingerprints_check(feed, saved, err))
        return false;
    for (const struct topic *topic = feed->topics; topic < feed->topics + feed->topic_count; topic++) {
        if (!topic->remade)
            continue;
        err_record(
            err, ERR_FATAL,
            "the topic %s was made again or cut short: it no longer has the messages that were read last, so the "
            "saved offsets would skip new ones",
            topic->name);
        if (!go_on_regardless(reset_of(feed) == RESET_EARLIEST, err))
            return false;
    }
    for (size_t i = 0; i < feed->feed.part_count; i++) {
        struct feed_part *part = &feed->feed.parts[i];
        if (!feed->partitions[i].topic->remade)
            continue;
        part->start = feed->partitions[i].low;
        part->last = NULL;
        part->must_save = true;
    }
    return true;
}

static int64_t known_start(const struct topic_feed *feed, size_t index, const struct json *saved,
                           const offset_list *committed)
{
    const rd_kafka_topic_partition_t *commit = entry_of(committed, &feed->partitions[index], index);
    bool is_echo = commit->metadata && bytes_is((struct bytes){commit->metadata, commit->metadata_size}, echo_note);
    return json_get_int(saved, feed->feed.parts[index].key, saved && is_echo ? -1 : commit->offset);
}

static bool plan(struct feed *self, const struct json *saved, struct err *err)
{
    struct topic_feed *feed = (struct topic_feed *)self;
    if (!feed->client.handle && !connect_feed(feed, err))
        return false;
    if (saved && !feed->echoing) /* A follower plans again while another thread reads this. */
        feed->echoing = true;
    bool all_saved = true;
    for (size_t i = 0; i < self->part_count; i++)
        all_saved &= json_get(saved, self->parts[i].key) != NULL;
    AUTO_OFFSETS *lows = NULL, *ends = NULL, *committed = NULL;
    if ((feed->group && !all_saved && !ask_offsets(feed, RD_KAFKA_OFFSET_STORED, &committed, err)) ||
        !ask_offsets(feed, RD_KAFKA_OFFSET_BEGINNING, &lows, err) ||
        !ask_offsets(feed, RD_KAFKA_OFFSET_END, &ends, err))
        return false;
    for (size_t i = 0; i < self->part_count; i++)
        feed->partitions[i].topic->read_before |= known_start(feed, i, saved, committed) >= 0;
    for (size_t i = 0; i < self->part_count; i++) {
        struct partition *partition = &feed->partitions[i];
        self->parts[i].end = entry_of(ends, partition, i)->offset;
        partition->low = entry_of(lows, partition, i)->offset;
        if (!choose_start(feed, i, known_start(feed, i, saved, committed), err))
            return false;
    }
    return !saved || check_same_topics(feed, saved, err);
}

static rd_kafka_resp_err_t take_commit_answer(rd_kafka_queue_t *queue, int timeout_ms)
{
    rd_kafka_event_t *event = rd.queue_poll(queue, timeout_ms);
    if (!event)
        return RD_KAFKA_RESP_ERR__TIMED_OUT;
    rd_kafka_resp_err_t code = rd.event_error(event);
    if (!code)
        code = first_error(rd.event_topic_partition_list(event));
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

static bool commit(struct topic_feed *feed, offset_list *offsets, struct err *err)
{
    if (kafka_ask(&feed->client, request_commit, offsets, err))
        return true;
    if (err->native == RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID)
        err_record(err, ERR_FATAL, "another consumer is in this group now; stop it, or choose another groupId");
    return err_wrap(err, "committing the offsets of %s", feed->group);
}

static void collect_echoes(struct topic_feed *feed, int timeout_ms)
{
    for (; feed->unanswered_echoes > 0 && (timeout_ms > 0 || rd.queue_length(feed->echoes) > 0);
         feed->unanswered_echoes--) {
        rd_kafka_resp_err_t code = take_commit_answer(feed->echoes, timeout_ms);
        if (code && !feed->echo_failed)
            log_warn("the group %s did not take a copy of the offsets, so tools may show too much lag: %s", feed->group,
                     rd.err2str(code));
        feed->echo_failed = code != RD_KAFKA_RESP_ERR_NO_ERROR;
        if (code == RD_KAFKA_RESP_ERR__TIMED_OUT)
            timeout_ms = 0;
    }
}

static bool ack(struct feed *self, const char *position, struct err *err)
{
    struct topic_feed *feed = (struct topic_feed *)self;
    if (!feed->group)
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
        entry->metadata = feed->echoing ? strdup(echo_note) : NULL; /* The list frees it. */
        entry->metadata_size = entry->metadata ? sizeof echo_note - 1 : 0;
        if (feed->echoing && !entry->metadata)
            return err_no_memory(err);
    }
    if (!feed->echoing)
        return commit(feed, offsets, err);
    collect_echoes(feed, 0);
    feed->unanswered_echoes += !rd.commit_queue(feed->client.handle, offsets, feed->echoes, NULL, NULL);
    return true;
}

bool topic_feed_try_group(struct topic_feed *feed, struct err *err)
{
    if (!feed->group || feed->echoing || feed->group_tried)
        return true;
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER; /* No task may have moved its offset on yet. */
    AUTO_OFFSETS *offsets = rd.topic_partition_list_new((int)feed->feed.part_count);
    for (size_t i = 0; i < feed->feed.part_count; i++)
        rd.topic_partition_list_add(offsets, feed->partitions[i].topic->name, feed->partitions[i].id)->offset =
            feed->feed.parts[i].start;
    pthread_mutex_lock(&one_at_a_time);
    bool ok = feed->group_tried || commit(feed, offsets, err);
    feed->group_tried = ok;
    pthread_mutex_unlock(&one_at_a_time);
    return ok;
}

static void close_feed(struct feed *self)
{
    struct topic_feed *feed = (struct topic_feed *)self;
    if (feed->echoes) {
        collect_echoes(feed, LAST_ECHO_WAIT_MS);
        rd.queue_destroy(feed->echoes);
    }
    for (size_t i = 0; i < feed->topic_count; i++)
        if (feed->topics[i].handle)
            rd.topic_destroy(feed->topics[i].handle);
    kafka_client_close(&feed->client);
    arena_free(&feed->arena);
    free(feed);
}

static bool configure(struct topic_feed *feed, const struct topic_feed_config *config, const struct host *host,
                      struct err *err)
{
    if (!kafka_access_read(&feed->access, &config->access, host, &feed->arena, err) ||
        !kafka_check_properties(&feed->access, err))
        return false;
    feed->group = kafka_access_get(&feed->access, "group.id");
    if (is_blank(feed->group))
        feed->group = is_blank(config->group) ? NULL : config->group;
    if (config->topics.count == 0)
        return host_refuse(host, "topic", err, "required, but missing or empty");
    feed->topics = ARENA_NEW(&feed->arena, struct topic, config->topics.count);
    if (!feed->topics)
        return err_no_memory(err);
    for (; feed->topic_count < config->topics.count; feed->topic_count++) {
        const char *name = feed->topics[feed->topic_count].name = config->topics.items[feed->topic_count];
        if (!kafka_check_topic(host, name, err))
            return false;
        for (size_t i = 0; i < feed->topic_count; i++)
            if (strcmp(feed->topics[i].name, name) == 0)
                return host_refuse(host, "topic", err, "%s is listed twice", name);
    }
    return true;
}

struct feed *topic_feed_new(const struct topic_feed_config *config, const struct host *host, bool follow,
                            struct err *err)
{
    static const struct feed_calls calls = {
        .plan = plan,
        .open = topic_cursor_open,
        .peek = topic_cursor_peek,
        .advance = topic_cursor_advance,
        .has_header = topic_cursor_has_header,
        .position = topic_cursor_position,
        .lag = topic_cursor_lag,
        .close_cursor = topic_cursor_close,
        .ack = ack,
        .close = close_feed,
    };
    struct topic_feed *feed = calloc(1, sizeof *feed);
    if (!feed) {
        (void)err_no_memory(err);
        return NULL;
    }
    feed->feed = (struct feed){.calls = &calls, .ordinal_name = "offset"};
    feed->follow = follow;
    if (configure(feed, config, host, err))
        return &feed->feed;
    close_feed(&feed->feed);
    return NULL;
}
