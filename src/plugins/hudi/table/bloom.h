/* bloom.h: what a base file's footer says of its keys: their range, and Hudi's Bloom filter. */
#ifndef PLUGINS_HUDI_TABLE_BLOOM_H
#define PLUGINS_HUDI_TABLE_BLOOM_H

#include "format/parquet/parquet.h"

/* Zeroed, it is empty. */
struct key_range {
    struct buf min, max;
    bool known;
};

void key_range_add(struct key_range *range, struct bytes key);
void key_range_free(struct key_range *range);

/* Gathers the keys of a base file while it is written. Zeroed, it is ready for use. */
struct key_summary {
    struct key_range range;
    struct buf hashes; /* The hashes of the keys that are not yet in `rows`. */
    struct buf rows;   /* Hudi's dynamic filter is a series of plain ones, which it calls rows. */
    uint32_t row_count;
};

void key_summary_add(struct key_summary *summary, struct bytes key);
MUST_USE bool key_summary_write(struct key_summary *summary, struct parquet_writer *writer, struct err *err);
void key_summary_free(struct key_summary *summary);

/* False only if the file has no key in that range, or none of `keys` where they are given. */
bool bloom_may_hold(const struct table_file *file, const struct key_range *range, const struct bytes *keys,
                    size_t count);

#endif
