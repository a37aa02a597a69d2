#include "messaging/kafka/client/target_topic.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/number/number.h"

enum { USUAL_MAX_BYTES = 1000000, LIBRARY_MAX_BYTES = 1000000000, MIN_GOOD_BATCH = 16384, POLL_MS = 100 };

static int64_t number_property(const struct target_topic *target, const char *name, int64_t fallback)
{
    const char *text = kafka_access_get(&target->access, name);
    int64_t value;
    return text && int_parse(bytes_of(text), &value) ? value : fallback;
}

static bool choose_delivery(struct target_topic *target, const struct host *host, struct err *err)
{
    const char *acks = kafka_access_get(&target->access, "acks");
    const char *idempotence = kafka_access_get(&target->access, "enable.idempotence");
    target->acks = acks ? acks : is_blank(target->config->acks) ? "all" : target->config->acks;
    bool all = strcasecmp(target->acks, "all") == 0 || strcmp(target->acks, "-1") == 0;
    if (!all && strcmp(target->acks, "0") != 0 && strcmp(target->acks, "1") != 0)
        return host_refuse(host, "ack", err, "expected all, -1, 1 or 0, but found \"%.50s\"", target->acks);
    target->idempotent = all && !(idempotence && strcasecmp(idempotence, "false") == 0);
    if (!all)
        log_warn("%s.ack: with %s, idempotence is off: messages can be lost, repeated or reordered while the job "
                 "succeeds. \"all\" prevents that",
                 host->path, target->acks);
    else if (!target->idempotent)
        log_warn("%s.properties: idempotence is off, so a retry can repeat or reorder messages", host->path);
    int64_t retries = number_property(target, "retries", target->config->retries);
    int64_t batch = number_property(target, "batch.size", target->config->batch_bytes);
    if (retries >= 0 && target->idempotent)
        log_info("%s.retries: raised from %" PRId64 "; sending is idempotent, so it is tried again until `timeout`",
                 host->path, retries);
    if (batch >= 0 && batch < MIN_GOOD_BATCH)
        log_info("%s.batchSize: raised from %" PRId64 " bytes, which would send messages almost one by one", host->path,
                 batch);
    return true;
}

static bool configure(struct target_topic *target, const struct host *host, struct err *err)
{
    const struct producer_config *config = target->config;
    if (!kafka_access_read(&target->access, &config->access, host, &target->arena, err))
        return false;
    if (!kafka_check_properties(&target->access, err))
        return false;
    if (!choose_delivery(target, host, err))
        return false;
    int64_t batch = number_property(target, "batch.size", config->batch_bytes);
    target->batch_bytes = batch >= MIN_GOOD_BATCH ? batch : USUAL_MAX_BYTES;
    target->retries = target->idempotent ? -1 : number_property(target, "retries", config->retries);
    return true;
}

struct target_topic *target_topic_open(const struct producer_config *config, const struct host *host, struct err *err)
{
    struct target_topic *target = malloc(sizeof *target);
    if (!target) {
        (void)err_no_memory(err);
        return NULL;
    }
    *target = (struct target_topic){.config = config};
    if (configure(target, host, err))
        return target;
    target_topic_close(target);
    return NULL;
}

void target_topic_close(struct target_topic *target)
{
    kafka_client_close(&target->admin);
    arena_free(&target->arena);
    free(target);
}

/* Waits for the answer to an admin request, and destroys the queue. NULL on failure. */
static rd_kafka_event_t *await_answer(struct target_topic *target, rd_kafka_queue_t *queue, struct err *err)
{
    int64_t deadline = clock_nanos() + target->access.timeout_ms * NANOS_PER_MILLI;
    rd_kafka_event_t *event = NULL;
    while (!event && !host_stopping(target->access.host) && clock_nanos() < deadline)
        event = rd.queue_poll(queue, POLL_MS);
    rd.queue_destroy(queue);
    if (!event && host_stopping(target->access.host))
        err_record(err, ERR_CANCELLED, "the job was stopped");
    else if (!event)
        (void)kafka_fail(&target->admin, RD_KAFKA_RESP_ERR__TIMED_OUT, err);
    return event;
}

/* A broker refuses a whole batch for its size, so the limit must be known beforehand to blame one row. A user who may
 * not read the topic's settings gets the usual one. */
static bool learn_limit(struct target_topic *target, struct producer_topic *wanted, struct err *err)
{
    rd_kafka_ConfigResource_t *resource = rd.ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, wanted->name);
    rd_kafka_queue_t *queue = rd.queue_new(target->admin.handle);
    rd.DescribeConfigs(target->admin.handle, &resource, 1, NULL, queue);
    rd.ConfigResource_destroy(resource);
    rd_kafka_event_t *event = await_answer(target, queue, err);
    if (!event)
        return false;
    int64_t of_topic = 0, of_job = number_property(target, "message.max.bytes", 0);
    const char *setting = kafka_topic_setting(event, "max.message.bytes");
    if (setting && !int_parse(bytes_of(setting), &of_topic))
        of_topic = 0;
    rd.event_destroy(event);
    int64_t limit = of_topic > 0 && of_job > 0 ? MIN_OF(of_topic, of_job) : MAX_OF(of_topic, of_job);
    wanted->max_bytes = limit > 0 ? MIN_OF(limit, LIBRARY_MAX_BYTES) : USUAL_MAX_BYTES;
    return true;
}

static bool look_for_topic(struct target_topic *target, struct producer_topic *wanted, struct err *err)
{
    int partitions;
    rd_kafka_topic_t *topic = rd.topic_new(target->admin.handle, wanted->name, NULL);
    if (!topic)
        return kafka_fail(&target->admin, rd.last_error(), err);
    bool counted = kafka_count_partitions(&target->admin, topic, &partitions, err);
    rd.topic_destroy(topic);
    if (!counted)
        return err_wrap(err, "looking for the topic %s", wanted->name);
    wanted->exists = partitions > 0;
    return !wanted->exists || learn_limit(target, wanted, err);
}

bool target_topic_describe(struct target_topic *target, struct producer_topic *wanted, struct err *err)
{
    static const struct kafka_property fixed[] = {
        {"enable.idempotence", "false"}, {"allow.auto.create.topics", "false"}, {0}};
    struct kafka_setup setup = {RD_KAFKA_PRODUCER, .fixed = fixed};
    if (!target->admin.handle && !kafka_client_open(&target->admin, &target->access, &setup, err))
        return false;
    return look_for_topic(target, wanted, err);
}

static bool request_topic(struct target_topic *target, const struct producer_topic *wanted, struct err *err)
{
    const struct producer_config *config = target->config;
    char why[512];
    rd_kafka_NewTopic_t *topic =
        rd.NewTopic_new(wanted->name, (int)config->partitions, (int)config->replicas, why, sizeof why);
    if (!topic)
        return err_set(err, ERR_CONFIG, "%s", why);
    rd_kafka_queue_t *queue = rd.queue_new(target->admin.handle);
    rd.CreateTopics(target->admin.handle, &topic, 1, NULL, queue);
    rd.NewTopic_destroy(topic);
    rd_kafka_event_t *event = await_answer(target, queue, err);
    if (!event)
        return false;
    size_t count = 0;
    const rd_kafka_topic_result_t **results =
        rd.event_error(event) ? NULL : rd.CreateTopics_result_topics(event, &count);
    rd_kafka_resp_err_t code = count == 1 ? rd.topic_result_error(results[0]) : rd.event_error(event);
    const char *reason = count == 1 ? rd.topic_result_error_string(results[0]) : rd.event_error_string(event);
    bool ok = !code || code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS ||
              err_set(err, ERR_FATAL, "%s", reason ? reason : rd.err2str(code));
    rd.event_destroy(event);
    return ok;
}

/* Even if the job does not ask to create the topic, a broker may do so when a producer asks for it, as the Java plugins
 * expect. */
static bool let_broker_create(struct target_topic *target, const struct producer_topic *wanted, struct err *err)
{
    enum { LOOKS = 20 };
    static const struct kafka_property fixed[] = {
        {"enable.idempotence", "false"}, {"allow.auto.create.topics", "true"}, {0}};
    struct kafka_client client;
    if (!kafka_client_open(&client, &target->access, &(struct kafka_setup){RD_KAFKA_PRODUCER, .fixed = fixed}, err))
        return false;
    rd_kafka_topic_t *topic = rd.topic_new(client.handle, wanted->name, NULL);
    int partitions = 0;
    bool ok = topic || kafka_fail(&client, rd.last_error(), err);
    for (int look = 0; ok && partitions == 0 && look < LOOKS; look++) {
        ok = kafka_count_partitions(&client, topic, &partitions, err);
        if (ok && partitions == 0)
            ok = host_pause(target->access.host, POLL_MS, err);
    }
    if (topic)
        rd.topic_destroy(topic);
    kafka_client_close(&client);
    return ok && (partitions > 0 || host_refuse(target->access.host, "topic", err,
                                                "%s has no topic %s; \"noTopicCreate\": true creates it",
                                                target->access.servers, wanted->name));
}

bool target_topic_create(struct target_topic *target, struct producer_topic *wanted, struct err *err)
{
    if (wanted->exists)
        return true;
    if (!target->config->create && !let_broker_create(target, wanted, err))
        return false;
    if (target->config->create && !request_topic(target, wanted, err))
        return err_wrap(err, "creating the topic %s", wanted->name);
    log_info("created the topic %s", wanted->name);
    for (int64_t waited = 0; look_for_topic(target, wanted, err); waited += POLL_MS / 4) {
        if (wanted->exists)
            return true;
        if (waited >= target->access.timeout_ms)
            return err_set(err, ERR_FATAL, "the topic %s was created, but does not appear", wanted->name);
        if (!host_pause(target->access.host, POLL_MS / 4, err))
            break;
    }
    return false;
}
