/* chunk_writer.h: one column of the row group that is being written, held as compressed pages. */
#ifndef FORMAT_PARQUET_CHUNK_WRITER_H
#define FORMAT_PARQUET_CHUNK_WRITER_H

#include "codec/compress/block.h"
#include "format/columnar/bounds.h"
#include "format/columnar/dictionary.h"
#include "format/columnar/gather.h"
#include "format/columnar/spool.h"
#include "format/parquet/node.h"
#include "storage/store.h"

/* What a file's columns share. */
struct page_tools {
    struct block_coder coder;
    struct buf plain, packed, made;
    struct spool spool;
    struct gathered step;
    uint64_t plain_total, packed_total; /* Of all pages so far. */
};

struct chunk_writer {
    const struct field *field;
    struct parquet_node node;
    struct page_tools *tools;
    enum bounds_order order;

    /* Of the page. `values` is plain, or else a uint32_t for each index or boolean. */
    struct buf levels, values;
    size_t page_rows, page_nulls; /* `levels` is empty until there is a NULL, then has a uint32_t for each row. */

    /* Of the chunk. */
    struct spooled pages;
    struct dictionary dictionary;
    bool indexing, has_indexed_page, has_plain_page;
    uint64_t rows, nulls, plain_size;
    struct bounds bounds;
};

void chunk_writer_init(struct chunk_writer *self, const struct field *field, struct page_tools *tools);
void chunk_writer_free(struct chunk_writer *self);

/* At most GATHER_STEP rows. */
MUST_USE bool chunk_writer_add(struct chunk_writer *self, const struct column *column, size_t first, size_t rows,
                               struct err *err);

/* Bytes in compressed pages, bytes that are not yet compressed, and all the memory that is held. */
struct chunk_sizes {
    size_t packed, plain, memory;
};
struct chunk_sizes chunk_writer_sizes(const struct chunk_writer *self);

/* Writes the chunk at `*offset`, adds its sizes to that and to `*plain_size`, appends its ColumnChunk to `footer`, and
 * starts the next one. */
MUST_USE bool chunk_writer_flush(struct chunk_writer *self, struct output *output, uint64_t *offset,
                                 uint64_t *plain_size, struct buf *footer, struct err *err);

#endif
