/* value.h: logical types, and the one canonical form that a value of each takes in a batch. */
#ifndef ROWFERRY_VALUE_H
#define ROWFERRY_VALUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "rowferry/interface.h"

/* Borrowed bytes. No zero byte ends them, and they may hold one. `data` is never NULL in a value. */
struct bytes {
    const char *data;
    size_t size;
};

/* Fields of the proleptic Gregorian calendar; year 0 is 1 BC. MySQL's zero dates (0000-00-00, 2021-02-00) and
 * impossible dates (2021-02-31) keep their fields. The two year limits below stand for infinity and -infinity. */
struct datetime {
    int32_t year;
    uint8_t month, day, hour, minute, second;
    bool uncertain; /* The source showed this instant as a wall-clock time that its zone repeats. */
    uint32_t nanos;
};
#define YEAR_INFINITY INT32_MAX
#define YEAR_MINUS_INFINITY INT32_MIN

/* Each comment starts with the member of `union cell` that holds the value. */
enum type {
    TYPE_NULL,      /* SQL's NULL. As the type of a field: not known ahead, so look at each value. */
    TYPE_BOOL,      /* integer: 0 or 1 */
    TYPE_INT,       /* integer */
    TYPE_UINT,      /* natural */
    TYPE_FLOAT,     /* real: a 32-bit float, widened */
    TYPE_DOUBLE,    /* real */
    TYPE_DECIMAL,   /* bytes: a literal of any width that decimal_parse accepts, or NaN, Infinity, -Infinity */
    TYPE_TEXT,      /* bytes: valid UTF-8 */
    TYPE_BYTES,     /* bytes */
    TYPE_BITS,      /* bytes: one '0' or '1' per bit, the highest first */
    TYPE_DATE,      /* datetime, at midnight */
    TYPE_TIME,      /* integer: nanoseconds since midnight, up to 24:00:00 */
    TYPE_DURATION,  /* integer: signed nanoseconds */
    TYPE_TIMESTAMP, /* datetime: wall-clock time, in no zone */
    TYPE_INSTANT,   /* datetime, in UTC */
    TYPE_JSON,      /* bytes: UTF-8 text */
    TYPE_UUID,      /* bytes: 36 characters in lower case */
    TYPE_NAMED,     /* bytes: the source's own UTF-8 text for a type that we do not model, such as an array */
};

union cell {
    int64_t integer;
    uint64_t natural;
    double real;
    struct datetime datetime;
    struct bytes bytes;
};

struct value {
    enum type type;
    union cell as;
};

static inline bool type_holds_bytes(enum type type)
{
    return (type >= TYPE_DECIMAL && type <= TYPE_BITS) || type >= TYPE_JSON;
}

static inline bool type_holds_datetime(enum type type)
{
    return type == TYPE_DATE || type == TYPE_TIMESTAMP || type == TYPE_INSTANT;
}

static inline bool type_is_number(enum type type)
{
    return type >= TYPE_INT && type <= TYPE_DECIMAL;
}

/* The size as DataX counts it, near enough: the bytes, or 8 for a number or a time. */
static inline size_t value_size(struct value value)
{
    if (type_holds_bytes(value.type))
        return value.as.bytes.size;
    return value.type <= TYPE_BOOL ? (size_t)value.type : 8;
}

/* "integer", "timestamp": for messages. */
const char *type_name(enum type type) EXPORTED(type_name);

#endif
