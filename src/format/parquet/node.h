/* node.h: an element of a Parquet schema, and its meaning as a field. The enums have the format's own numbers. */
#ifndef FORMAT_PARQUET_NODE_H
#define FORMAT_PARQUET_NODE_H

#include "codec/thrift.h"
#include "rowferry/schema.h"

#define PARQUET_MAGIC "PAR1"
#define JULIAN_DAY_OF_1970 2440588

enum physical {
    PHYSICAL_BOOLEAN,
    PHYSICAL_INT32,
    PHYSICAL_INT64,
    PHYSICAL_INT96,
    PHYSICAL_FLOAT,
    PHYSICAL_DOUBLE,
    PHYSICAL_BINARY,
    PHYSICAL_FIXED,
    PHYSICAL_GROUP,
};

enum repetition { REQUIRED, OPTIONAL, REPEATED };

enum logical {
    LOGICAL_NONE,
    LOGICAL_STRING,
    LOGICAL_MAP,
    LOGICAL_LIST,
    LOGICAL_ENUM,
    LOGICAL_DECIMAL,
    LOGICAL_DATE,
    LOGICAL_TIME,
    LOGICAL_TIMESTAMP,
    LOGICAL_INTERVAL,
    LOGICAL_INTEGER,
    LOGICAL_JSON = 12,
    LOGICAL_UUID = 14,
    LOGICAL_FLOAT16,
};

enum parquet_encoding {
    ENCODING_PLAIN,
    ENCODING_PLAIN_DICTIONARY = 2,
    ENCODING_RLE,
    ENCODING_BIT_PACKED,
    ENCODING_DELTA,
    ENCODING_DELTA_LENGTH,
    ENCODING_DELTA_BYTES,
    ENCODING_RLE_DICTIONARY,
    ENCODING_BYTE_STREAM_SPLIT,
};

enum page_type { PAGE_DATA, PAGE_INDEX, PAGE_DICTIONARY, PAGE_DATA_V2 };

enum codec_number {
    CODEC_NONE,
    CODEC_SNAPPY,
    CODEC_GZIP,
    CODEC_LZO,
    CODEC_BROTLI,
    CODEC_HADOOP_LZ4,
    CODEC_ZSTD,
    CODEC_LZ4,
    CODEC_COUNT,
};

struct annotation {
    enum logical logical;
    int bits;         /* Of an integer. */
    bool is_unsigned; /* An integer. */
    bool utc;         /* A time or a timestamp. */
    int precision;
    int scale; /* Of a decimal, or of a second: 3, 6 or 9. */
};

struct parquet_node {
    struct bytes name;
    enum physical physical;
    enum repetition repetition;
    int length; /* Of PHYSICAL_FIXED. */
    struct annotation as;
    size_t child_count;

    /* Set for a file that is read. Children follow their parent in one array, depth first. */
    size_t descendants, first_leaf, leaf_count;
    unsigned definition_level, repetition_level;
};

/* Bytes in a plain value; 0 for a boolean and for binary. */
size_t node_width(const struct parquet_node *node);

/* These convert between a leaf and a field. An annotation that does not suit the physical type is dropped, and the
 * field gets no name. */
struct field node_to_field(struct parquet_node *node);
struct parquet_node node_of_field(const struct field *field);

void node_read(struct wire *wire, struct parquet_node *node);
void node_write(struct buf *buf, const struct parquet_node *node);

/* The annotation that the older of the two schemes calls this, such as UTF8 or TIMESTAMP_MILLIS. */
bool annotation_named(struct bytes name, struct annotation *annotation);

#endif
