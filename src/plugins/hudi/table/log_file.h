/* log_file.h: the blocks of Hudi's log format, which archives use too. */
#ifndef PLUGINS_HUDI_TABLE_LOG_FILE_H
#define PLUGINS_HUDI_TABLE_LOG_FILE_H

#include "codec/wire.h"
#include "storage/store.h"

#define LOG_MAX_BLOCK_BYTES ((uint64_t)1 << 30)
#define LOG_CONTENT_VERSION 3

enum log_block_type { LOG_COMMAND, LOG_DELETES, LOG_CORRUPT, LOG_AVRO, LOG_HFILE, LOG_PARQUET, LOG_CDC };
enum log_header { HEADER_TIME, HEADER_TARGET, HEADER_SCHEMA, HEADER_COMMAND, HEADER_COMPACTED, HEADER_COUNT };

struct log_block {
    enum log_block_type type;          /* A torn block is LOG_CORRUPT, with the headers that could be read. */
    const char *headers[HEADER_COUNT]; /* NULL for a header that the block lacks. */
    uint64_t offset, size;             /* Of the block's content. */
};

struct log_blocks {
    struct log_block *items;
    size_t count;
};

/* These two read only the headers of the blocks. */
MUST_USE bool log_list_blocks(struct input *input, uint64_t size, struct arena *arena, struct log_blocks *blocks,
                              struct err *err);
MUST_USE bool log_list_file(struct store *store, const char *path, uint64_t size, struct arena *arena,
                            struct log_blocks *blocks, struct err *err);
MUST_USE bool log_read_content(struct input *input, const struct log_block *block, struct buf *content,
                               struct err *err);

/* Appends a block. `count` is the number of Avro records in `content`, or the size in bytes of a list of deletes. */
void log_add_block(struct buf *out, enum log_block_type type, const char *const headers[HEADER_COUNT], uint32_t count,
                   struct bytes content);

static inline uint32_t wire_be32(struct wire *in)
{
    return __builtin_bswap32(wire_le32(in));
}

static inline void buf_add_be32(struct buf *out, uint32_t value)
{
    buf_add_le32(out, __builtin_bswap32(value));
}

/* These two enclose one Avro record of a block, and put its size in front. */
static inline size_t log_begin_record(struct buf *content)
{
    buf_add_be32(content, 0);
    return content->size;
}

static inline void log_end_record(struct buf *content, size_t begun)
{
    if (!content->failed)
        put_le32(content->data + begun - sizeof(uint32_t), __builtin_bswap32((uint32_t)(content->size - begun)));
}

#endif
