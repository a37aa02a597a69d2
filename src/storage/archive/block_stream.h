/* block_stream.h: files that are a run of compressed blocks, as Hadoop's text codecs write them. */
#ifndef STORAGE_ARCHIVE_BLOCK_STREAM_H
#define STORAGE_ARCHIVE_BLOCK_STREAM_H

#include "codec/compress/block.h"
#include "storage/store.h"

enum framing {
    FRAMING_HADOOP, /* Sizes only: no mark at the start or the end, and no checksum. */
    FRAMING_SNAPPY,
    FRAMING_LZOP,
};

#define LARGEST_STREAM_BLOCK ((size_t)64 << 20)

/* These work as codec_input and codec_output do. The output has Hadoop's framing. */
struct input *block_input(enum block_codec codec, enum framing framing, struct input *inner, struct err *err);
struct output *block_output(enum block_codec codec, struct output *inner, struct err *err);

#endif
