/* encoding.h: how a column's values are written in a change message, and the values that they stand for. */
#ifndef CHANGE_DECODE_ENCODING_H
#define CHANGE_DECODE_ENCODING_H

#include "change/decode/envelope.h"

enum encoding_kind {
    ENCODING_UNKNOWN, /* Not declared, so it is inferred from the target's column. */
    ENCODING_PLAIN,
    ENCODING_NUMBER,         /* Digits, maybe in a string. */
    ENCODING_SCALED,         /* Base64 of the unscaled integer; `size` is the scale. */
    ENCODING_VARIABLE_SCALE, /* An object with the scale and Base64 of the unscaled integer. */
    ENCODING_BASE64,
    ENCODING_HEX,
    ENCODING_LATIN1, /* One character for each byte. */
    ENCODING_BITS,   /* Base64, the lowest byte first; `size` is the number of bits, or 0. */
    ENCODING_GEOMETRY,
    ENCODING_GEOMETRY_TEXT, /* Such as POINT (7 9). */
    ENCODING_DAYS,
    ENCODING_TIME,      /* A count of ticks, each of `size` nanoseconds. */
    ENCODING_TIMESTAMP, /* Such ticks since 1970. */
    ENCODING_LOCAL,     /* The text of a wall-clock time, whatever zone follows it. */
    ENCODING_UTC,       /* The text of an instant, in UTC unless it names an offset. */
    ENCODING_JSON,
    ENCODING_ENUM, /* The number of one of `labels`. */
    ENCODING_SET,  /* A mask of `labels`, or a list of them. */
};

struct value_encoding {
    enum encoding_kind kind;
    int64_t size;
    struct bytes labels; /* The rest of MySQL's enum or set type: 'a','b') */
    enum type type;      /* The type of a column that is added for it; TYPE_NULL if it is not known. */
};

/* Decodes one value. What must be built is put in `arena`; other values point into the JSON. A value that does not
 * match its encoding is ERR_DIRTY_ROW. */
MUST_USE bool encoding_decode(struct value_encoding encoding, const struct json *json, struct arena *arena,
                              struct value *value, struct err *err);

#endif
