/* avro.h: Avro's schemas, its binary encoding, and its container files. */
#ifndef FORMAT_AVRO_AVRO_H
#define FORMAT_AVRO_AVRO_H

#include "codec/wire.h"
#include "rowferry/json.h"
#include "rowferry/schema.h"

#define AVRO_MAX_DEPTH 100
#define AVRO_MAX_ITEMS (1 << 24) /* The most items in all the lists and maps of one value. */

enum avro_kind {
    AVRO_NULL,
    AVRO_BOOLEAN,
    AVRO_INT,
    AVRO_LONG,
    AVRO_FLOAT,
    AVRO_DOUBLE,
    AVRO_BYTES,
    AVRO_STRING,
    AVRO_RECORD,
    AVRO_ENUM,
    AVRO_FIXED,
    AVRO_ARRAY,
    AVRO_MAP,
    AVRO_UNION,
};

struct avro_member {
    const char *name;        /* Of a record's field. */
    const struct json *json; /* The field as it was declared. */
    const struct avro_type *type;
};

struct avro_type {
    enum avro_kind kind;
    enum type values;            /* The type that its values are read as. Whatever is nested is TYPE_JSON. */
    int precision, scale;        /* Of a decimal. A time has a scale too. */
    size_t size;                 /* Of a fixed. */
    const char *name;            /* With its namespace. */
    const struct json *json;     /* As it was declared. */
    struct avro_member *members; /* Fields, a union's branches, or the one type of a list's or a map's items. */
    size_t count;
};

/* The result lives in the arena. */
const struct avro_type *avro_parse_schema(struct bytes text, struct arena *arena, struct err *err);

/* The type itself, or the one branch of a union that is not null. NULL if there are several. */
const struct avro_type *avro_sole_type(const struct avro_type *type, bool *nullable);

/* The field that holds exactly this member's values. */
struct field avro_member_field(const struct avro_member *member);

/* Bytes point into the input or the arena. Text that is not UTF-8 is TYPE_BYTES. */
MUST_USE bool avro_read_value(struct wire *in, const struct avro_type *type, struct arena *arena, struct value *value,
                              struct err *err);
/* Reads a value as JSON text, as format/columns/json_value.h writes it. A union is shown as its branch. */
MUST_USE bool avro_read_json(struct wire *in, const struct avro_type *type, struct buf *out, struct err *err);

/* The value must have been cast to the type's field. False if the type has no place for it. */
MUST_USE bool avro_write_value(struct buf *out, const struct avro_type *type, const struct value *value);
/* The reverse of avro_read_json, except for bytes and logical types. Fields that the JSON lacks take their defaults. */
MUST_USE bool avro_write_json(struct buf *out, const struct avro_type *type, const struct json *json, struct err *err);

static inline void avro_put_long(struct buf *out, int64_t number)
{
    buf_add_varint(out, zigzag(number));
}

static inline void avro_put_bytes(struct buf *out, struct bytes bytes)
{
    avro_put_long(out, (int64_t)bytes.size);
    buf_add_bytes(out, bytes);
}

static inline int64_t avro_take_long(struct wire *in)
{
    return unzigzag(wire_varint(in));
}

static inline struct bytes avro_take_bytes(struct wire *in)
{
    return wire_take(in, (uint64_t)avro_take_long(in));
}

/* The count of items in the next block of a list or a map; 0 after the last. */
static inline uint64_t avro_take_count(struct wire *in)
{
    int64_t count = avro_take_long(in);
    if (count < 0)
        (void)avro_take_long(in);
    return count < 0 ? -(uint64_t)count : (uint64_t)count;
}

/* These read the first record of a container file without a codec, and write such a file with one record. */
const struct json *avro_file_read(struct bytes file, struct arena *arena, struct err *err);
MUST_USE bool avro_file_write(struct buf *out, const char *schema, const struct json *record, struct err *err);

#endif
