/* The topic that a job writes to: its delivery settings, its creation, and the size of message that it takes. */
#include "messaging/kafka/client/outlet.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/number/number.h"

enum { USUAL_MAX_BYTES = 1000000, LIBRARY_MAX_BYTES = 1000000000, MIN_GOOD_BATCH = 16384, POLL_MS = 100 };

static int64_t number_property(const struct outlet *outlet, const char *name, int64_t fallback)
{
    const char *text = kafka_access_get(&outlet->access, name);
    int64_t value;
    return text && int_parse(bytes_of(text), &value) ? value : fallback;
}

static bool choose_delivery(struct outlet *outlet, const struct host *host, struct err *err)
{
    const char *acks = kafka_access_get(&outlet->access, "acks");
    const char *idempotence = kafka_access_get(&outlet->access, "enable.idempotence");
    outlet->acks = acks ? acks : is_blank(outlet->config->acks) ? "all" : outlet->config->acks;
    bool all = strcasecmp(outlet->acks, "all") == 0 || strcmp(outlet->acks, "-1") == 0;
    if (!all && strcmp(outlet->acks, "0") != 0 && strcmp(outlet->acks, "1") != 0)
        return host_refuse(host, "ack", err, "expected all, -1, 1 or 0, but found \"%.50s\"", outlet->acks);
    outlet->idempotent = all && !(idempotence && strcasecmp(idempotence, "false") == 0);
    if (!all)
        log_warn("%s.ack: with %s, idempotence is off: messages can be lost, repeated or reordered while the job "
                 "succeeds. \"all\" prevents that",
                 host->path, outlet->acks);
    else if (!outlet->idempotent)
        log_warn("%s.properties: idempotence is off, so a retry can repeat or reorder messages", host->path);
    int64_t retries = number_property(outlet, "retries", outlet->config->retries);
    int64_t batch = number_property(outlet, "batch.size", outlet->config->batch_bytes);
    if (retries >= 0 && outlet->idempotent)
        log_info("%s.retries: raised from %" PRId64 "; sending is idempotent, so it is tried again until `timeout`",
                 host->path, retries);
    if (batch >= 0 && batch < MIN_GOOD_BATCH)
        log_info("%s.batchSize: raised from %" PRId64 " bytes, which would send messages almost one by one", host->path,
                 batch);
    return true;
}

struct outlet *outlet_open(const struct outlet_config *config, const struct host *host, struct err *err)
{
    struct outlet *outlet = malloc(sizeof *outlet);
    if (!outlet) {
        (void)err_no_memory(err);
        return NULL;
    }
    *outlet = (struct outlet){.config = config, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (kafka_access_read(&outlet->access, &config->access, host, &outlet->arena, err) &&
        kafka_check_topic(host, config->topic, err) && kafka_check_properties(&outlet->access, err) &&
        choose_delivery(outlet, host, err)) {
        int64_t batch = number_property(outlet, "batch.size", config->batch_bytes);
        outlet->batch_bytes = batch >= MIN_GOOD_BATCH ? batch : USUAL_MAX_BYTES;
        outlet->retries = outlet->idempotent ? -1 : number_property(outlet, "retries", config->retries);
        return outlet;
    }
    outlet_release(outlet);
    return NULL;
}

void outlet_release(struct outlet *outlet)
{
    if (outlet->topic)
        rd.topic_destroy(outlet->topic);
    kafka_client_close(&outlet->admin);
    arena_free(&outlet->arena);
    free(outlet);
}

/* Takes the queue. */
static rd_kafka_event_t *await_answer(struct outlet *outlet, rd_kafka_queue_t *queue, struct err *err)
{
    int64_t deadline = clock_nanos() + outlet->access.timeout_ms * NANOS_PER_MILLI;
    rd_kafka_event_t *event = NULL;
    while (!event && !host_stopping(outlet->access.host) && clock_nanos() < deadline)
        event = rd.queue_poll(queue, POLL_MS);
    rd.queue_destroy(queue);
    if (!event && host_stopping(outlet->access.host))
        err_record(err, ERR_CANCELLED, "the job was stopped");
    else if (!event)
        (void)kafka_fail(&outlet->admin, RD_KAFKA_RESP_ERR__TIMED_OUT, err);
    return event;
}

/* A broker refuses a whole batch for its size, so the limit must be known beforehand to blame one row. A user who may
 * not read the topic's settings gets the usual one. */
static bool learn_limit(struct outlet *outlet, struct err *err)
{
    rd_kafka_ConfigResource_t *resource = rd.ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, outlet->config->topic);
    rd_kafka_queue_t *queue = rd.queue_new(outlet->admin.handle);
    rd.DescribeConfigs(outlet->admin.handle, &resource, 1, NULL, queue);
    rd.ConfigResource_destroy(resource);
    rd_kafka_event_t *event = await_answer(outlet, queue, err);
    if (!event)
        return false;
    int64_t of_topic = 0, of_job = number_property(outlet, "message.max.bytes", 0);
    const char *setting = kafka_topic_setting(event, "max.message.bytes");
    if (setting && !int_parse(bytes_of(setting), &of_topic))
        of_topic = 0;
    rd.event_destroy(event);
    int64_t limit = of_topic > 0 && of_job > 0 ? MIN_OF(of_topic, of_job) : MAX_OF(of_topic, of_job);
    outlet->max_bytes = limit > 0 ? MIN_OF(limit, LIBRARY_MAX_BYTES) : USUAL_MAX_BYTES;
    return true;
}

static bool look_for_topic(struct outlet *outlet, struct err *err)
{
    int partitions;
    if (!kafka_count_partitions(&outlet->admin, outlet->topic, &partitions, err))
        return err_wrap(err, "looking for the topic %s", outlet->config->topic);
    outlet->exists = partitions > 0;
    return !outlet->exists || learn_limit(outlet, err);
}

bool outlet_describe(struct outlet *outlet, struct err *err)
{
    static const struct kafka_property fixed[] = {
        {"enable.idempotence", "false"}, {"allow.auto.create.topics", "false"}, {0}};
    if (outlet->topic)
        return true;
    if (!kafka_client_open(&outlet->admin, &outlet->access, &(struct kafka_setup){RD_KAFKA_PRODUCER, .fixed = fixed},
                           err))
        return false;
    outlet->topic = rd.topic_new(outlet->admin.handle, outlet->config->topic, NULL);
    if (!outlet->topic)
        return kafka_fail(&outlet->admin, rd.last_error(), err);
    return look_for_topic(outlet, err);
}

static bool request_topic(struct outlet *outlet, struct err *err)
{
    const struct outlet_config *config = outlet->config;
    char why[512];
    rd_kafka_NewTopic_t *topic =
        rd.NewTopic_new(config->topic, (int)config->partitions, (int)config->replicas, why, sizeof why);
    if (!topic)
        return err_set(err, ERR_CONFIG, "%s", why);
    rd_kafka_queue_t *queue = rd.queue_new(outlet->admin.handle);
    rd.CreateTopics(outlet->admin.handle, &topic, 1, NULL, queue);
    rd.NewTopic_destroy(topic);
    rd_kafka_event_t *event = await_answer(outlet, queue, err);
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

/* Without the job's wish, a broker may still create a topic that a producer asks for, as the Java plugins expect. */
static bool let_broker_create(struct outlet *outlet, struct err *err)
{
    enum { LOOKS = 20 };
    static const struct kafka_property fixed[] = {
        {"enable.idempotence", "false"}, {"allow.auto.create.topics", "true"}, {0}};
    struct kafka_client client;
    if (!kafka_client_open(&client, &outlet->access, &(struct kafka_setup){RD_KAFKA_PRODUCER, .fixed = fixed}, err))
        return false;
    rd_kafka_topic_t *topic = rd.topic_new(client.handle, outlet->config->topic, NULL);
    int partitions = 0;
    bool ok = topic || kafka_fail(&client, rd.last_error(), err);
    for (int look = 0; ok && partitions == 0 && look < LOOKS; look++)
        ok = kafka_count_partitions(&client, topic, &partitions, err) &&
             (partitions > 0 || host_pause(outlet->access.host, POLL_MS, err));
    if (topic)
        rd.topic_destroy(topic);
    kafka_client_close(&client);
    return ok && (partitions > 0 || host_refuse(outlet->access.host, "topic", err,
                                                "%s has no topic %s; \"noTopicCreate\": true creates it",
                                                outlet->access.servers, outlet->config->topic));
}

bool outlet_create_topic(struct outlet *outlet, struct err *err)
{
    if (outlet->exists)
        return true;
    if (!outlet->config->create && !let_broker_create(outlet, err))
        return false;
    if (outlet->config->create && !request_topic(outlet, err))
        return err_wrap(err, "creating the topic %s", outlet->config->topic);
    log_info("created the topic %s", outlet->config->topic);
    for (int64_t waited = 0; look_for_topic(outlet, err); waited += POLL_MS / 4) {
        if (outlet->exists)
            return true;
        if (waited >= outlet->access.timeout_ms)
            return err_set(err, ERR_FATAL, "the topic %s was created, but does not appear", outlet->config->topic);
        if (!host_pause(outlet->access.host, POLL_MS / 4, err))
            break;
    }
    return false;
}
