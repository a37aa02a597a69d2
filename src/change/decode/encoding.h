/* encoding.h: how a column's values are written in a change message, and the values that they stand for. */
#ifndef CHANGE_DECODE_ENCODING_H
#define CHANGE_DECODE_ENCODING_H

#include "change/decode/envelope.h"

enum encoding_kind {
    ENCODING_UNKNOWN, /* The message does not say, so the target's column does. */
    ENCODING_PLAIN,
    ENCODING_NUMBER,         /* Digits, maybe in a string. */
    ENCODING_SCALED,         /* Base64 of the unscaled integer; `size` is the scale. */
    ENCODING_VARIABLE_SCALE, /* The same in an object, beside its scale. */
    ENCODING_BASE64,
    ENCODING_HEX,
    ENCODING_LATIN1, /* One character for each byte. */
    ENCODING_BITS,   /* Base64, the lowest byte first; `size` is their number, or 0. */
    ENCODING_GEOMETRY,
    ENCODING_DAYS,
    ENCODING_TIME,      /* A count of ticks, each of `size` nanoseconds. */
    ENCODING_TIMESTAMP, /* Likewise. */
    ENCODING_LOCAL,     /* The text of a wall-clock time, whatever zone follows it. */
    ENCODING_UTC,       /* The text of an instant, in UTC unless it names an offset. */
    ENCODING_JSON,
    ENCODING_ENUM, /* The number of one of `labels`. */
    ENCODING_SET,  /* A mask of `labels`, or a list of them. */
};

struct encoding {
    enum encoding_kind kind;
    int64_t size;
    struct bytes labels; /* "'a','b')" */
    enum type type;      /* For a column that is to be made; TYPE_NULL if it is not known. */
};

/* declared.c */
/* From a job's `types`: "decimal(2)", "micros" and so on. */
MUST_USE bool encoding_named(const char *name, struct encoding *encoding);
extern const char encoding_names[];
/* What the image says of a column, which is likely to be at `place` among its types. */
struct encoding encoding_declared(const struct image *image, struct bytes column, size_t place);
/* The type of a new column for this value. */
enum type encoding_type(struct encoding encoding, const struct json *value);

/* decode.c. New values are made in `arena`, and others point into the JSON. Errors are ERR_DIRTY_ROW. */
MUST_USE bool encoding_decode(struct encoding encoding, const struct json *json, struct arena *arena,
                              struct value *value, struct err *err);

/* infer.c */
/* For a column that the message does not declare. Gives NULL, or for a value with several readings the names that
 * `types` has for them, such as "millis or micros". */
const char *encoding_infer(const struct change *change, const struct json *json, const struct field *target,
                           struct encoding *encoding);
/* Rewrites text and JSON whose spelling the target would not understand: a date with a colon, a list for an array. */
MUST_USE bool encoding_respell(const struct field *target, struct arena *arena, struct value *value, struct err *err);

#endif
