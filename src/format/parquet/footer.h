/* footer.h: what a Parquet file's footer says. Bytes point into the file's tail, which stays in memory. */
#ifndef FORMAT_PARQUET_FOOTER_H
#define FORMAT_PARQUET_FOOTER_H

#include "format/parquet/node.h"
#include "format/parquet/parquet.h"

struct chunk {
    uint64_t offset, size, values;
    int codec;
    bool elsewhere;          /* In another file, or encrypted. */
    struct bytes statistics; /* As Thrift; may be empty. */
};

struct metadata_pair {
    struct bytes key, value;
};

/* How a writer counted old dates: see format/columnar/calendar.h. */
struct time_rules {
    bool hybrid_dates, hybrid_timestamps, hybrid_int96;
    const struct zone *hybrid_zone; /* The zone in which older Java writers shifted instants; may be NULL. */
    enum type int96_type;
    const struct zone *int96_zone; /* The zone in which INT96 is wall-clock time; may be NULL. */
};

struct parquet_file {
    struct table_file table;
    struct parquet_node *nodes; /* The root first. */
    size_t node_count;
    size_t *column_nodes;  /* By column of the table's schema. */
    struct chunk **chunks; /* By row group, then leaf. */
    struct metadata_pair *metadata;
    size_t metadata_count;
    struct bytes created_by;
    struct time_rules times;
    struct block_coder coders[CODEC_COUNT];
    struct room scratch; /* For one page at a time. */
};

/* Fills all of the above from `nodes` to `created_by`, and the table's parts. */
MUST_USE bool footer_read(struct parquet_file *file, struct err *err);

#endif
