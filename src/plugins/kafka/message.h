/* message.h: the forms in which the Kafka plugins of qsl-datax and of Addax send a row. */
#ifndef PLUGINS_KAFKA_MESSAGE_H
#define PLUGINS_KAFKA_MESSAGE_H

#include "base/buf.h"
#include "rowferry/batch.h"

struct json_path;
struct text_rules;

enum message_form {
    MESSAGE_TEXT,   /* Values between delimiters, then a line feed. */
    MESSAGE_LIST,   /* [{"columnName":"id","columnValue":"7"}] */
    MESSAGE_OBJECT, /* {"id":7} */
};

/* A row that would be ambiguous in its plain form is sent with this header, whose value is the version of these rules:
 * in text, \xHH stands for a byte; in an object, a list of numbers is bytes. Other messages are just as the Java
 * plugins write them. */
#define MESSAGE_MARK_HEADER "rowferry"
#define MESSAGE_MARK_VERSION "1"

/* The `columnType` of a list's element. */
enum column_type { COLUMN_STRING, COLUMN_LONG, COLUMN_DOUBLE, COLUMN_DATE, COLUMN_BOOLEAN, COLUMN_BYTES };

struct message_style {
    enum message_form form;
    struct bytes delimiter, null_text;
    const struct text_rules *rules;
    const struct bytes *prefixes;  /* For writing JSON: what comes before each column's value. */
    const enum column_type *types; /* For reading a list. */
    const char *missing;           /* For reading an object: stands for an absent member. May be NULL. */
    const struct json_path *paths; /* For reading an object: NULL, or by column; with no steps for a plain member. */
    const char *const *listed;     /* With `paths`: the job's own text for each column. */
    bool all_members;              /* For reading an object: the schema is meant to have every member. */
};

/* The member of a list's element that holds a date or a time in full, beside its milliseconds; otherwise NULL. */
static inline const char *message_exact_member(enum type type)
{
    static const char *const names[] = {"date", "time", "duration", "timestamp", "instant"};
    return type >= TYPE_DATE && type <= TYPE_INSTANT ? names[type - TYPE_DATE] : NULL;
}

#endif
