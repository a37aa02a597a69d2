#include "messaging/kafka/access.h"

#include "base/buf.h"
#include "base/log.h"
#include "base/number/number.h"
#include "base/secret.h"

enum { MAX_TOPIC_LENGTH = 249 };

struct translation {
    struct kafka_access *access;
    struct arena *arena;
    const struct json *all;
    struct err *err;
};

static bool add(struct translation *to, const char *name, const char *value)
{
    struct kafka_access *access = to->access;
    access->properties = arena_grow(to->arena, access->properties, access->property_count, sizeof *access->properties);
    if (!access->properties || !value)
        return err_no_memory(to->err);
    access->properties[access->property_count++] = (struct kafka_property){name, value};
    return true;
}

static bool is_one_of(const char *name, const char *const *names)
{
    for (; *names; names++)
        if (strcmp(name, *names) == 0)
            return true;
    return false;
}

/* Takes one token of a JAAS entry: a word, or quoted text with Java's backslashes. */
static const char *take_jaas_token(const char *at, struct buf *token)
{
    buf_clear(token);
    if (*at != '"' && *at != '\'') {
        size_t size = MAX_OF(strcspn(at, "=; \t\r\n"), 1);
        buf_add(token, at, size);
        return at + size;
    }
    char quote = *at++;
    for (; *at && *at != quote; at++) {
        at += *at == '\\' && at[1];
        buf_add_char(token, *at);
    }
    return *at ? at + 1 : at;
}

static bool add_jaas(struct translation *to, const char *at)
{
    static const struct kafka_property names[] = {{"username", "sasl.username"},
                                                  {"password", "sasl.password"},
                                                  {"principal", "sasl.kerberos.principal"},
                                                  {"keyTab", "sasl.kerberos.keytab"},
                                                  {"serviceName", "sasl.kerberos.service.name"}};
    AUTO_BUF token = {0};
    const char *wanted = NULL;
    for (bool is_value = false; *(at += strspn(at, " \t\r\n;"));) {
        if (*at == '=') {
            is_value = true;
            at++;
            continue;
        }
        at = take_jaas_token(at, &token);
        if (is_value && wanted) {
            if (strstr(wanted, "password") && !secret_add(buf_text(&token)))
                return err_no_memory(to->err);
            if (!add(to, wanted, buf_keep(&token, to->arena, to->err)))
                return false;
        }
        wanted = NULL;
        for (size_t i = 0; !is_value && i < COUNT_OF(names); i++)
            if (bytes_is(buf_bytes(&token), names[i].name))
                wanted = names[i].value;
        is_value = false;
    }
    return true;
}

/* librdkafka can read a Java trust store or key store only as PEM, or as PKCS#12 for the client's own key. */
static bool add_store(struct translation *to, const char *name, const char *path)
{
    bool trust = strstr(name, "trust") != NULL;
    const char *type = json_get_string(to->all, trust ? "ssl.truststore.type" : "ssl.keystore.type");
    const char *suffix = strrchr(path, '.');
    bool pem = type ? strcasecmp(type, "PEM") == 0 : suffix && (!strcmp(suffix, ".pem") || !strcmp(suffix, ".crt"));
    bool jks = type ? strcasecmp(type, "JKS") == 0 : suffix && strcasecmp(suffix, ".jks") == 0;
    if (pem && trust)
        return add(to, "ssl.ca.location", path);
    if (pem) {
        if (!add(to, "ssl.key.location", path))
            return false;
        return add(to, "ssl.certificate.location", path);
    }
    if (!trust && !jks)
        return add(to, name, path);
    return host_refuse(to->access->host, "properties", to->err, "%s: a Java key store cannot be read; %s", name,
                       trust ? "export it with `keytool -list -rfc -keystore FILE >ca.pem`, and give ssl.ca.location"
                             : "convert it with `keytool -importkeystore -deststoretype PKCS12`");
}

static bool add_property(struct translation *to, const char *name, const char *value)
{
    static const char *const java_only[] = {"ssl.truststore.type",
                                            "ssl.truststore.password",
                                            "ssl.keystore.type",
                                            "max.poll.records",
                                            "max.block.ms",
                                            "default.api.timeout.ms",
                                            "ssl.protocol",
                                            "ssl.enabled.protocols",
                                            "auto.commit.interval.ms",
                                            NULL};
    static const char *const ours[] = {"enable.auto.commit",   "auto.commit.enable",         "enable.auto.offset.store",
                                       "enable.partition.eof", "delivery.report.only.error", NULL};
    static const char *const unsafe[] = {"sasl.kerberos.kinit.cmd", "plugin.library.paths", "ssl.engine.location",
                                         "ssl.providers", NULL};
    static const char *const classes[] = {"partitioner.class", "interceptor.classes", "transactional.id", NULL};
    static const struct kafka_property renamed[] = {{"max.request.size", "message.max.bytes"},
                                                    {"fetch.max.wait.ms", "fetch.wait.max.ms"},
                                                    {"sasl.mechanisms", "sasl.mechanism"},
                                                    {"request.required.acks", "acks"},
                                                    {"message.send.max.retries", "retries"},
                                                    {"send.buffer.bytes", "socket.send.buffer.bytes"},
                                                    {"receive.buffer.bytes", "socket.receive.buffer.bytes"},
                                                    {"ssl.truststore.certificates", "ssl.ca.pem"}};
    const struct host *host = to->access->host;
    int64_t number;
    if (is_one_of(name, java_only))
        return true;
    if (is_one_of(name, ours)) {
        if (strcmp(value, "false") != 0)
            log_warn("%s.properties: %s is ignored, since rows could be lost by it", host->path, name);
        return true;
    }
    if (is_one_of(name, unsafe))
        return host_refuse(host, "properties", to->err, "%s would run code that the job names, so it is refused", name);
    if (is_one_of(name, classes))
        return host_refuse(host, "properties", to->err, "%s is not supported", name);
    if (strstr(name, "serializer"))
        return kafka_check_serializer(host, "properties", value, to->err);
    if (strcmp(name, "sasl.jaas.config") == 0)
        return add_jaas(to, value);
    if (strcmp(name, "ssl.truststore.location") == 0 || strcmp(name, "ssl.keystore.location") == 0)
        return add_store(to, name, value);
    if (strcmp(name, "ssl.endpoint.identification.algorithm") == 0 && is_blank(value))
        value = "none";
    if (strcmp(name, "buffer.memory") == 0 && int_parse(bytes_of(value), &number))
        return add(to, "queue.buffering.max.kbytes", arena_printf(to->arena, "%lld", (long long)number / 1024));
    for (size_t i = 0; i < COUNT_OF(renamed); i++)
        if (strcmp(name, renamed[i].name) == 0)
            name = renamed[i].value;
    return add(to, name, value);
}

static bool add_sasl(struct translation *to, const struct kafka_access_config *config)
{
    const char *protocol = config->sasl.protocol, *mechanism = config->sasl.mechanism;
    bool named = !is_blank(config->sasl.username);
    if (is_blank(protocol) && !named)
        return true;
    if (is_blank(protocol))
        protocol = "SASL_PLAINTEXT";
    if (is_blank(mechanism))
        mechanism = "PLAIN";
    if (starts_with_any_case(protocol, "SASL") && strcasecmp(mechanism, "GSSAPI") != 0 &&
        (!named || is_blank(config->sasl.password)))
        return host_refuse(to->access->host, "sasl", to->err, "%.30s needs username and password", mechanism);
    if (!add(to, "security.protocol", protocol) || !add(to, "sasl.mechanism", mechanism))
        return false;
    if (named && !add(to, "sasl.username", config->sasl.username))
        return false;
    return is_blank(config->sasl.password) || add(to, "sasl.password", config->sasl.password);
}

/* librdkafka puts the sasl.kerberos.* values into the shell command that runs kinit. */
static bool check_kerberos_names(const struct kafka_access *access, struct err *err)
{
    for (size_t i = 0; i < access->property_count; i++) {
        const struct kafka_property *property = &access->properties[i];
        for (const char *at = property->value; starts_with(property->name, "sasl.kerberos.") && *at; at++)
            if (!is_word(*at) && !strchr("./@-:", *at))
                return host_refuse(access->host, "properties", err,
                                   "%s may hold only letters, digits and the characters _ . / @ - :", property->name);
    }
    return true;
}

bool kafka_access_read(struct kafka_access *access, const struct kafka_access_config *config, const struct host *host,
                       struct arena *arena, struct err *err)
{
    bool addax = is_blank(config->servers);
    *access = (struct kafka_access){.host = host,
                                    .servers = addax ? config->addax_servers : config->servers,

                                    .timeout_ms = MAX_OF(config->timeout_ms, 1000)};
    if (is_blank(access->servers))
        return host_refuse(host, "bootstrapServers", err, "required, but missing or empty");
    struct translation to = {access, arena, config->properties, err};
    if (to.all && to.all->kind != JSON_OBJECT)
        return host_refuse(host, "properties", err, "expected an object");
    if (!add_sasl(&to, config))
        return false;
    for (size_t i = 0; to.all && i < to.all->count; i++) {
        const struct json *item = &to.all->items[i];
        if (item->kind == JSON_ARRAY || item->kind == JSON_OBJECT)
            return host_refuse(host, "properties", err, "%.100s: expected text", item->key.data);
        if (strcmp(item->key.data, "ssl.key.pem") == 0 && !secret_add(item->text.data))
            return err_no_memory(err);
        if (item->kind != JSON_NULL && !add_property(&to, item->key.data, item->text.data))
            return false;
    }
    return check_kerberos_names(access, err);
}

const char *kafka_access_get(const struct kafka_access *access, const char *name)
{
    for (size_t i = access->property_count; i > 0; i--)
        if (strcmp(access->properties[i - 1].name, name) == 0)
            return access->properties[i - 1].value;
    return NULL;
}

bool kafka_check_topic(const struct host *host, const char *topic, struct err *err)
{
    size_t size = 0;
    while (is_word(topic[size]) || topic[size] == '.' || topic[size] == '-')
        size++;
    return (size > 0 && size <= MAX_TOPIC_LENGTH && !topic[size]) ||
           host_refuse(host, "topic", err, "\"%.100s\" is not a topic's name, which has only letters, digits and _ . -",
                       topic);
}

bool kafka_check_serializer(const struct host *host, const char *key, const char *name, struct err *err)
{
    return is_blank(name) || starts_with(name, "org.apache.kafka.common.serialization.String") ||
           starts_with(name, "org.apache.kafka.common.serialization.Byte") ||
           host_refuse(host, key, err, "the Java class %.200s cannot run here; messages are UTF-8 text", name);
}

#define FIELD(member) .offset = offsetof(struct kafka_access_config, member)
#define SASL_FIELD(member) \
    .offset = offsetof(struct kafka_access_config, sasl.member) - offsetof(struct kafka_access_config, sasl)
/* clang-format off */
static const struct opt sasl_options[] = {
    {.name = "securityProtocol", .type = OPT_STRING, SASL_FIELD(protocol),
     .help = "SASL_PLAINTEXT (the default with a username), SASL_SSL, SSL or PLAINTEXT."},
    {.name = "mechanism", .type = OPT_STRING, SASL_FIELD(mechanism),
     .help = "PLAIN (the default), SCRAM-SHA-256, SCRAM-SHA-512 or GSSAPI."},
    {.name = "username", .type = OPT_STRING, SASL_FIELD(username), .help = "The user that logs in."},
    {.name = "password", .type = OPT_STRING, SASL_FIELD(password), .flags = OPT_SECRET, .help = "That user's password."},
    {0},
};

const struct opt kafka_access_options[] = {
    {.name = "bootstrapServers", .type = OPT_STRING, FIELD(servers), .flags = OPT_TEMPLATE,
     .example = "\"127.0.0.1:9092\"", .help = "Brokers as host:port, with commas between them."},
    {.name = "brokerList", .type = OPT_STRING, FIELD(addax_servers),
     .help = "The same in Addax's dialect, whose messages are flat JSON objects."},
    {.name = "sasl", .type = OPT_OBJECT, FIELD(sasl), .nested = sasl_options, .help = "How to log in."},
    {.name = "properties", .type = OPT_JSON, FIELD(properties),
     .help = "Client properties, by their Java or librdkafka names, such as ssl.ca.location. They are applied last."},
    {.name = "timeout", .type = OPT_DURATION, FIELD(timeout_ms), .fallback = "2m",
     .help = "How long the brokers may stay silent before the job fails."},
    {0},
};
/* clang-format on */
