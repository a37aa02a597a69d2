/* message.h: rows as the messages of qsl-datax and of Addax, and back. */
#ifndef PLUGINS_KAFKA_MESSAGE_H
#define PLUGINS_KAFKA_MESSAGE_H

#include "base/buf.h"
#include "rowferry/batch.h"

struct text_rules;

enum message_form {
    MESSAGE_TEXT,   /* Values between delimiters, then a line feed. */
    MESSAGE_LIST,   /* [{"columnName":"id","columnValue":"7"}] */
    MESSAGE_OBJECT, /* {"id":7} */
};

/* A row that its form cannot tell from another row is sent with this header, whose value is the version of these rules:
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
    bool all_members;              /* For reading an object: the schema is meant to have every member. */
};

/* The member of a list's element that holds a date or a time in full, beside its milliseconds; otherwise NULL. */
static inline const char *message_exact_member(enum type type)
{
    static const char *const names[] = {"date", "time", "duration", "timestamp", "instant"};
    return type >= TYPE_DATE && type <= TYPE_INSTANT ? names[type - TYPE_DATE] : NULL;
}

/* Sets `prefixes`. False when memory runs out. */
MUST_USE bool message_name_columns(struct message_style *style, const char *const *names, size_t count,
                                   struct arena *arena);

/* Appends a row's message, or rejects the row. Returns whether the message needs the mark. */
bool message_write(struct buf *out, const struct message_style *style, struct batch *batch, size_t row);
/* Appends the text of some of its columns. False if the key is NULL: all of them are. */
bool message_write_key(struct buf *out, const struct message_style *style, struct batch *batch, size_t row,
                       const size_t *columns, size_t count);

/* Whether the mark could change what the value means. Looking for a header has a cost. */
bool message_may_be_marked(const struct message_style *style, struct bytes value);
/* Fills a new row from a message's value, or rejects it. `scratch` is reset. False when memory runs out. */
MUST_USE bool message_read(const struct message_style *style, struct bytes value, bool marked, struct batch *batch,
                           size_t row, struct arena *scratch);
size_t message_count_fields(const struct message_style *style, struct bytes value, bool marked);

#endif
