/* access.h: how a job reaches its brokers, as the properties that librdkafka takes. */
#ifndef MESSAGING_KAFKA_ACCESS_H
#define MESSAGING_KAFKA_ACCESS_H

#include "rowferry/plugin.h"

#define KAFKA_MISSING "this build of Rowferry lacks librdkafka"

/* The options that every Kafka plugin has. */
struct kafka_access_config {
    const char *servers, *addax_servers;
    struct {
        const char *protocol, *mechanism, *username, *password;
    } sasl;
    const struct json *properties;
    int64_t timeout_ms;
};

extern const struct opt kafka_access_options[];

struct kafka_property {
    const char *name, *value;
};

struct kafka_access {
    const struct host *host;
    const char *servers;

    int64_t timeout_ms;
    struct kafka_property *properties; /* Applied in order, over our own settings. */
    size_t property_count;
};

/* Translates the Java client's properties, and refuses those that would undo a guarantee or run a program. */
MUST_USE bool kafka_access_read(struct kafka_access *access, const struct kafka_access_config *config,
                                const struct host *host, struct arena *arena, struct err *err);

/* The last value of a property, or NULL. */
const char *kafka_access_get(const struct kafka_access *access, const char *name);

/* Refuses a name that no topic can have. */
MUST_USE bool kafka_check_topic(const struct host *host, const char *topic, struct err *err);

/* Refuses a Java serializer or deserializer that does more than pass text or bytes on. `name` may be NULL. */
MUST_USE bool kafka_check_serializer(const struct host *host, const char *key, const char *name, struct err *err);

#endif
