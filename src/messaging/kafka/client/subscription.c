#include "messaging/kafka/client/subscription.h"

#include "base/bytes.h"
#include "base/number/number.h"

enum { PREFETCH_KIB = 16 * 1024, MIN_PREFETCH_KIB = 2048 };

bool subscription_configure(struct subscription *subscription, const struct topic_feed_config *config,
                            const struct host *host, struct err *err)
{
    if (!kafka_access_read(&subscription->access, &config->access, host, &subscription->arena, err) ||
        !kafka_check_properties(&subscription->access, err))
        return false;
    subscription->group = kafka_access_get(&subscription->access, "group.id");
    if (is_blank(subscription->group))
        subscription->group = is_blank(config->group) ? NULL : config->group;
    if (config->topics.count == 0)
        return host_refuse(host, "topic", err, "required, but missing or empty");
    subscription->topics = ARENA_NEW(&subscription->arena, struct topic, config->topics.count);
    if (!subscription->topics)
        return err_no_memory(err);
    for (; subscription->topic_count < config->topics.count; subscription->topic_count++) {
        const char *name = subscription->topics[subscription->topic_count].name =
            config->topics.items[subscription->topic_count];
        if (!kafka_check_topic(host, name, err))
            return false;
        for (size_t i = 0; i < subscription->topic_count; i++)
            if (strcmp(subscription->topics[i].name, name) == 0)
                return host_refuse(host, "topic", err, "%s is listed twice", name);
    }
    return true;
}

bool subscription_connect(struct subscription *subscription, struct err *err)
{
    int64_t prefetch = MAX_OF(PREFETCH_KIB / subscription->access.host->channels, MIN_PREFETCH_KIB);
    char kib[NUMBER_TEXT_MAX];
    *int_format(kib, prefetch) = '\0';
    const struct kafka_property defaults[] = {
        {"queued.max.messages.kbytes", kib},
        {"queued.min.messages", "30000"},
        {"fetch.max.bytes", "8388608"},
        {"receive.message.max.bytes", "2147483647"},
        {"fetch.wait.max.ms", subscription->follow ? "200" : "10"},
        {"fetch.error.backoff.ms", "100"},
        {"check.crcs", "true"},
        {0},
    };
    const struct kafka_property fixed[] = {
        {"group.id", subscription->group}, {"enable.auto.commit", "false"}, {"enable.auto.offset.store", "false"},
        {"enable.partition.eof", "true"},  {"auto.offset.reset", "error"},  {0},
    };
    if (!kafka_client_open(&subscription->client, &subscription->access,
                           &(struct kafka_setup){RD_KAFKA_CONSUMER, defaults, fixed, NULL}, err))
        return false;
    for (size_t i = 0; i < subscription->topic_count; i++) {
        struct topic *topic = &subscription->topics[i];
        int count;
        topic->handle = rd.topic_new(subscription->client.handle, topic->name, NULL);
        if (!topic->handle)
            return kafka_fail(&subscription->client, rd.last_error(), err);
        if (!kafka_count_partitions(&subscription->client, topic->handle, &count, err))
            return err_wrap(err, "looking for the topic %s", topic->name);
        if (count == 0)
            return host_refuse(subscription->access.host, "topic", err, "%s has no topic %s",
                               subscription->access.servers, topic->name);
        if (!subscription_add_parts(subscription, topic, count, err))
            return false;
    }
    return true;
}

bool subscription_add_parts(struct subscription *subscription, struct topic *topic, int count, struct err *err)
{
    for (; topic->partition_count < count; topic->partition_count++) {
        size_t index = subscription->feed.part_count;
        int id = topic->partition_count;
        struct feed_part part = {.origin = arena_printf(&subscription->arena, "%s partition %d", topic->name, id),
                                 .key = arena_printf(&subscription->arena, "%s/%d", topic->name, id),
                                 .last_key = arena_printf(&subscription->arena, "%s/%d#last", topic->name, id)};
        subscription->feed.parts = arena_grow(&subscription->arena, subscription->feed.parts, index, sizeof part);
        subscription->partitions =
            arena_grow(&subscription->arena, subscription->partitions, index, sizeof *subscription->partitions);
        if (!part.origin || !part.key || !part.last_key || !subscription->feed.parts || !subscription->partitions)
            return err_no_memory(err);
        subscription->feed.parts[index] = part;
        subscription->partitions[index] = (struct partition){.topic = topic, .id = id};
        subscription->feed.part_count++;
    }
    return true;
}

void subscription_release(struct subscription *subscription)
{
    for (size_t i = 0; i < subscription->topic_count; i++)
        if (subscription->topics[i].handle)
            rd.topic_destroy(subscription->topics[i].handle);
    kafka_client_close(&subscription->client);
    arena_free(&subscription->arena);
}
