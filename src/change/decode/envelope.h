/* envelope.h: parses a message of GoldenGate, Canal, Debezium or Maxwell into changes of one common shape.
 *
 * This folder knows the message formats, and keeps no state between messages. A change's values stay JSON until their
 * target column is known. Then declared.h or infer.h finds each value's encoding, and encoding.h decodes it.
 * placeholder.h recognises the values that Debezium left out. */
#ifndef CHANGE_DECODE_ENVELOPE_H
#define CHANGE_DECODE_ENVELOPE_H

#include "rowferry/batch.h"
#include "rowferry/json.h"

enum change_format { FORMAT_DETECT, FORMAT_OGG, FORMAT_CANAL, FORMAT_DEBEZIUM, FORMAT_MAXWELL };

/* A row before or after a change: its values, and the types that the message declares for them. */
struct image {
    const struct json *values; /* An object; NULL if there is no such image. */
    const struct json *types;  /* Canal's `mysqlType`, or the `fields` of a Kafka Connect schema. May be NULL. */
};

struct change {
    enum change_format format;
    enum row_operation operation; /* Never ROW_REKEY. */
    bool no_row;                  /* A change of schema, a heartbeat or the like. Nothing else is set. */
    bool from_mysql;
    bool may_count_nanos; /* Debezium's connector has types whose times are nanoseconds by default. */
    bool is_tombstone;
    bool drops_table;             /* It is a truncate that was sent as DROP TABLE. */
    const struct json *source;    /* Debezium's member of that name. May be NULL. */
    struct bytes names[3];        /* Database, schema and table; only the last is never empty. */
    struct image row;             /* The new values, or those of the deleted row. Absent means unchanged. */
    struct image old;             /* What an update changed. A column that it lacks is as in `row`. */
    const struct json *key_names; /* The key's columns: a list of names, or an object's keys. May be NULL. */
};

struct envelope {
    struct change *changes;
    size_t count;
};

/* The changes live in `arena`. `key` may have NULL data. A malformed message is ERR_DIRTY_ROW. */
MUST_USE bool envelope_parse(struct envelope *envelope, enum change_format format, struct bytes key, struct bytes value,
                             struct arena *arena, struct err *err);

/* The delete that a message with no value stands for. Its table's name is empty unless the key tells it. False if the
 * key is not Debezium's. */
MUST_USE bool envelope_tombstone(struct change *change, struct bytes key, struct arena *arena);

/* Sets `names` from the last three parts of a dotted name. With two parts, the first is the database. */
void change_set_name(struct change *change, struct bytes dotted);

/* Finds a member by name, trying the index `likely` first. Unlike json_get, it also finds one that is null. */
const struct json *image_member(const struct json *object, struct bytes name, size_t likely);

#endif
