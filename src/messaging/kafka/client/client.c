#include "messaging/kafka/client/client.h"

#include <stdio.h>

#include "base/assert.h"
#include "base/bytes.h"
#include "base/clock.h"
#include "base/log.h"

enum {
    FIRST_ATTEMPT_MS = 250,
    MAX_ATTEMPT_MS = 2000,
    RETRY_PAUSE_MS = 50,
    FIRST_CONTACT_MS = 3000, /* A wrong address refuses every connection, so give up on it early. */
    SCRAM_MENDED_IN = 0x02060100,
};

static void on_log(const rd_kafka_t *handle, int level, const char *facility, const char *text)
{
    (void)handle, (void)level;
    log_debug("librdkafka: %s: %s", facility, text);
}

static void on_error(rd_kafka_t *handle, int code, const char *reason, void *context)
{
    (void)handle;
    struct kafka_client *client = context;
    pthread_mutex_lock(&client->lock);
    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN)
        client->all_down = true;
    else if (!client->refused)
        (void)snprintf(client->last_error, sizeof client->last_error, "%s", reason);
    client->refused |=
        !client->reached && (code == RD_KAFKA_RESP_ERR__AUTHENTICATION || code == RD_KAFKA_RESP_ERR__SSL);
    pthread_mutex_unlock(&client->lock);
}

static bool set_all(rd_kafka_conf_t *conf, const struct kafka_property *properties, struct err *err)
{
    char why[512];
    for (; properties && properties->name; properties++)
        if (properties->value && rd.conf_set(conf, properties->name, properties->value, why, sizeof why))
            return err_set(err, ERR_CONFIG, "%s", why);
    return true;
}

/* As in Java, an unknown name is no error. */
static bool set_job_properties(rd_kafka_conf_t *conf, const struct kafka_access *access, bool warn, struct err *err)
{
    char why[512];
    for (size_t i = 0; i < access->property_count; i++) {
        const struct kafka_property *property = &access->properties[i];
        rd_kafka_conf_res_t result = rd.conf_set(conf, property->name, property->value, why, sizeof why);
        if (result == RD_KAFKA_CONF_INVALID)
            return host_refuse(access->host, "properties", err, "%s", why);
        if (result == RD_KAFKA_CONF_UNKNOWN && warn)
            log_warn("%s.properties: %.100s is unknown, and ignored", access->host->path, property->name);
    }
    return true;
}

bool kafka_check_properties(const struct kafka_access *access, struct err *err)
{
    if (!librdkafka_load(err))
        return false;
    rd_kafka_conf_t *conf = rd.conf_new();
    bool ok = set_job_properties(conf, access, true, err);
    rd.conf_destroy(conf);
    return ok;
}

/* Each list of properties overrides those before it. */
static bool set_properties(rd_kafka_conf_t *conf, const struct kafka_access *access, const struct kafka_setup *setup,
                           struct err *err)
{
    const struct kafka_property common[] = {
        {"bootstrap.servers", access->servers}, {"client.id", "rowferry"},
        {"socket.nagle.disable", "true"},       {"socket.keepalive.enable", "true"},
        {"reconnect.backoff.max.ms", "1000"},   {"allow.auto.create.topics", "false"},
        {"log.connection.close", "false"},      {0},
    };
    if (!set_all(conf, common, err) || !set_all(conf, setup->defaults, err))
        return false;
    if (!set_job_properties(conf, access, false, err))
        return false;
    return set_all(conf, setup->fixed, err);
}

bool kafka_client_open(struct kafka_client *client, const struct kafka_access *access, const struct kafka_setup *setup,
                       struct err *err)
{
    *client = (struct kafka_client){.access = access, .lock = PTHREAD_MUTEX_INITIALIZER};
    rd_kafka_conf_t *conf = rd.conf_new();
    rd.conf_set_opaque(conf, client);
    rd.conf_set_log_cb(conf, on_log);
    rd.conf_set_error_cb(conf, on_error);
    if (setup->on_delivery)
        rd.conf_set_dr_msg_cb(conf, setup->on_delivery);
    if (set_properties(conf, access, setup, err)) {
        char why[512];
        client->handle = rd.new(setup->type, conf, why, sizeof why);
        if (client->handle)
            return true;
        (void)host_refuse(access->host, "properties", err, "%s", why);
    }
    rd.conf_destroy(conf);
    return false;
}

void kafka_client_close(struct kafka_client *client)
{
    if (client->handle)
        rd.destroy_flags(client->handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    client->handle = NULL;
}

static bool is_silence(rd_kafka_resp_err_t code)
{
    return code == RD_KAFKA_RESP_ERR__TIMED_OUT || code == RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE ||
           code == RD_KAFKA_RESP_ERR__TRANSPORT || code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN ||
           code == RD_KAFKA_RESP_ERR__MSG_TIMED_OUT || code == RD_KAFKA_RESP_ERR__WAIT_COORD;
}

static bool is_transient(rd_kafka_resp_err_t code)
{
    switch (code) {
    case RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION:
    case RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT:
    case RD_KAFKA_RESP_ERR_COORDINATOR_LOAD_IN_PROGRESS:
    case RD_KAFKA_RESP_ERR_COORDINATOR_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_NOT_COORDINATOR:
    case RD_KAFKA_RESP_ERR_OFFSET_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_UNSTABLE_OFFSET_COMMIT:
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART: /* Brokers learn of a new topic one by one. */
        return true;
    default:
        return is_silence(code);
    }
}

bool kafka_fetch_error_is_transient(rd_kafka_resp_err_t code)
{
    return code == RD_KAFKA_RESP_ERR__TRANSPORT || code == RD_KAFKA_RESP_ERR__TIMED_OUT ||
           code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN || code == RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION ||
           code == RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
}

static void record_failure(const struct kafka_client *client, rd_kafka_resp_err_t code, struct err *err)
{
    ASSERT_HOLDS(&client->lock);
    const char *mechanism = kafka_access_get(client->access, "sasl.mechanism");
    bool old_scram = client->refused && mechanism && starts_with_any_case(mechanism, "SCRAM") &&
                     strstr(client->last_error, "invalid credentials") && rd.version() < SCRAM_MENDED_IN;
    if (old_scram)
        err_record(err, ERR_FATAL,
                   "%s. If the password is right: librdkafka %s cannot log in to Kafka 4 by SCRAM; put "
                   "a newer one on LD_LIBRARY_PATH",
                   client->last_error, rd.version_str());
    else if (client->refused)
        err_record(err, ERR_FATAL, "%s", client->last_error);
    else if (is_silence(code))
        err_record(err, ERR_FATAL, "no answer from %s: %s", client->access->servers,
                   client->last_error[0] ? client->last_error : rd.err2str(code));
    else
        err_record(err, ERR_FATAL, "%s", rd.err2str(code));
}

bool kafka_fail(struct kafka_client *client, rd_kafka_resp_err_t code, struct err *err)
{
    (void)rd.poll(client->handle, 0);
    pthread_mutex_lock(&client->lock);
    record_failure(client, code, err);
    pthread_mutex_unlock(&client->lock);
    err->native = code;
    return false;
}

bool kafka_ask(struct kafka_client *client, kafka_request_fn *request, void *context, struct err *err)
{
    int64_t started = clock_nanos();
    for (int wait_ms = FIRST_ATTEMPT_MS;; wait_ms = MIN_OF(wait_ms * 2, MAX_ATTEMPT_MS)) {
        rd_kafka_resp_err_t code = request(client, context, wait_ms);
        (void)rd.poll(client->handle, 0);
        int64_t spent_ms = (clock_nanos() - started) / NANOS_PER_MILLI;
        pthread_mutex_lock(&client->lock);
        client->reached |= !is_silence(code);
        client->refused &= !client->reached;
        bool hopeless = client->refused || (!client->reached && client->all_down && spent_ms >= FIRST_CONTACT_MS);
        pthread_mutex_unlock(&client->lock);
        if (code == RD_KAFKA_RESP_ERR_NO_ERROR)
            return true;
        if (hopeless || !is_transient(code) || spent_ms >= client->access->timeout_ms)
            return kafka_fail(client, code, err);
        if (!host_pause(client->access->host, RETRY_PAUSE_MS, err))
            return false;
    }
}

struct partition_count {
    rd_kafka_topic_t *topic;
    int count;
    struct buf *available;
};

static rd_kafka_resp_err_t request_partitions(struct kafka_client *client, void *context, int timeout_ms)
{
    struct partition_count *wanted = context;
    const struct rd_kafka_metadata *metadata;
    rd_kafka_resp_err_t code = rd.metadata(client->handle, 0, wanted->topic, &metadata, timeout_ms);
    if (code)
        return code;
    code = metadata->topic_cnt == 1 ? metadata->topics[0].err : RD_KAFKA_RESP_ERR__BAD_MSG;
    wanted->count = code ? 0 : metadata->topics[0].partition_cnt;
    for (int i = 0; wanted->available && i < wanted->count; i++)
        if (metadata->topics[0].partitions[i].leader >= 0)
            buf_add(wanted->available, &metadata->topics[0].partitions[i].id, sizeof(int32_t));
    rd.metadata_destroy(metadata);
    return code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART ? RD_KAFKA_RESP_ERR_NO_ERROR : code;
}

bool kafka_count_partitions(struct kafka_client *client, rd_kafka_topic_t *topic, int *count, struct err *err)
{
    struct partition_count wanted = {.topic = topic};
    bool ok = kafka_ask(client, request_partitions, &wanted, err);
    *count = wanted.count;
    return ok;
}

bool kafka_list_available_partitions(struct kafka_client *client, rd_kafka_topic_t *topic, struct buf *available,
                                     struct err *err)
{
    available->size = 0;
    if (!kafka_ask(client, request_partitions, &(struct partition_count){topic, .available = available}, err))
        return false;
    return buf_ok(available, err);
}

const char *kafka_topic_setting(rd_kafka_event_t *answer, const char *name)
{
    size_t count = 0, entry_count = 0;
    const rd_kafka_ConfigResource_t **results =
        rd.event_error(answer) ? NULL : rd.DescribeConfigs_result_resources(answer, &count);
    const rd_kafka_ConfigEntry_t **entries = count == 1 ? rd.ConfigResource_configs(results[0], &entry_count) : NULL;
    for (size_t i = 0; i < entry_count; i++)
        if (strcmp(rd.ConfigEntry_name(entries[i]), name) == 0)
            return rd.ConfigEntry_value(entries[i]);
    return NULL;
}
