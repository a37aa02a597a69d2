/* layout.h: the numbers of the ORC specification that reading and writing share. */
#ifndef FORMAT_ORC_LAYOUT_H
#define FORMAT_ORC_LAYOUT_H

#include "codec/compress/block.h"

#define ORC_MAGIC "ORC"
#define ORC_EPOCH INT64_C(1420070400) /* 2015-01-01, from which timestamps count. */
#define ORC_USUAL_BLOCK ((size_t)256 * 1024)
#define ORC_LONGEST_RUN 512

enum orc_kind {
    KIND_BOOLEAN,
    KIND_BYTE,
    KIND_SHORT,
    KIND_INT,
    KIND_LONG,
    KIND_FLOAT,
    KIND_DOUBLE,
    KIND_STRING,
    KIND_BINARY,
    KIND_TIMESTAMP,
    KIND_LIST,
    KIND_MAP,
    KIND_STRUCT,
    KIND_UNION,
    KIND_DECIMAL,
    KIND_DATE,
    KIND_VARCHAR,
    KIND_CHAR,
    KIND_INSTANT,
    KIND_GEOMETRY,
    KIND_GEOGRAPHY,
    KIND_COUNT,
};

enum stream_kind { STREAM_PRESENT, STREAM_DATA, STREAM_LENGTH, STREAM_DICTIONARY, STREAM_SECONDARY = 5, STREAM_KINDS };
enum column_encoding { DIRECT, DICTIONARY, DIRECT_V2, DICTIONARY_V2 };
enum run_type { RUN_SHORT_REPEAT, RUN_DIRECT, RUN_PATCHED, RUN_DELTA };
enum calendar_kind { CALENDAR_UNKNOWN, CALENDAR_HYBRID, CALENDAR_PROLEPTIC };

/* Field ids. */
enum {
    SCRIPT_FOOTER_SIZE = 1,
    SCRIPT_CODEC,
    SCRIPT_BLOCK_SIZE,
    SCRIPT_VERSION,
    SCRIPT_METADATA_SIZE,
    SCRIPT_WRITER_VERSION,
    SCRIPT_MAGIC = 8000
};
enum {
    FOOTER_HEADER_SIZE = 1,
    FOOTER_CONTENT_SIZE,
    FOOTER_STRIPES,
    FOOTER_TYPES,
    FOOTER_ROWS = 6,
    FOOTER_STATISTICS,
    FOOTER_INDEX_STRIDE,
    FOOTER_WRITER,
    FOOTER_ENCRYPTION,
    FOOTER_CALENDAR,
    FOOTER_SOFTWARE,
};
enum { STRIPE_OFFSET = 1, STRIPE_INDEX_SIZE, STRIPE_DATA_SIZE, STRIPE_FOOTER_SIZE, STRIPE_ROWS };
enum { STRIPE_STREAMS = 1, STRIPE_ENCODINGS, STRIPE_ZONE };
enum { STREAM_FIELD_KIND = 1, STREAM_FIELD_COLUMN, STREAM_FIELD_SIZE };
enum { ENCODING_FIELD_KIND = 1, ENCODING_FIELD_DICTIONARY_SIZE };
enum {
    TYPE_FIELD_KIND = 1,
    TYPE_FIELD_CHILDREN,
    TYPE_FIELD_NAMES,
    TYPE_FIELD_LENGTH,
    TYPE_FIELD_PRECISION,
    TYPE_FIELD_SCALE,
    TYPE_FIELD_ATTRIBUTES
};

/* By the postscript's number. */
static const enum block_codec orc_codecs[] = {BLOCK_NONE, BLOCK_DEFLATE, BLOCK_SNAPPY, BLOCK_LZO,
                                              BLOCK_LZ4,  BLOCK_ZSTD,    BLOCK_BROTLI};

/* The widths that a run of integers can have, by their five-bit code. */
static inline int width_of_code(unsigned code)
{
    return (int)(code < 24 ? code + 1 : code < 28 ? 2 * code - 22 : 8 * code - 184);
}

static inline unsigned code_of_width(int least)
{
    unsigned code = least > 24 ? 24 : least > 0 ? (unsigned)least - 1 : 0;
    while (width_of_code(code) < least)
        code++;
    return code;
}

#endif
