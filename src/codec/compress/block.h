/* block.h: compression of blocks that are whole in memory, with no framing, as Parquet, ORC and Hadoop's codecs use it.
 * For streams, see stream.h. A coder keeps the library's state between blocks, and belongs to one thread. */
#ifndef CODEC_COMPRESS_BLOCK_H
#define CODEC_COMPRESS_BLOCK_H

#include "base/buf.h"

enum block_codec {
    BLOCK_NONE,
    BLOCK_SNAPPY,
    BLOCK_GZIP,    /* Decompression also takes several members, and zlib's own wrapper. */
    BLOCK_DEFLATE, /* With no wrapper. */
    BLOCK_ZSTD,
    BLOCK_LZ4,
    BLOCK_BROTLI,
    BLOCK_LZO, /* LZO1X. It can only be decompressed. */
};

#define BLOCK_SIZE_MAX ((size_t)0x7E000000)

/* A coder is ready for use with `codec` set and all else zero. */
struct block_coder {
    enum block_codec codec;
    void *compressor, *decompressor;
    const void *library;
};

const char *block_codec_name(enum block_codec codec);

/* ERR_CONFIG, naming the library, if this build lacks it. */
MUST_USE bool block_codec_available(enum block_codec codec, struct err *err);

/* Appends the compressed block to `out`. */
MUST_USE bool block_compress(struct block_coder *coder, struct bytes plain, struct buf *out, struct err *err);

/* A block that is damaged, or larger than `room`, is an error. */
MUST_USE bool block_decompress(struct block_coder *coder, struct bytes packed, char *out, size_t room, size_t *size,
                               struct err *err);

void block_coder_free(struct block_coder *coder);

#endif
