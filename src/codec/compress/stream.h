/* stream.h: the compression libraries behind one stepping interface. */
#ifndef CODEC_COMPRESS_STREAM_H
#define CODEC_COMPRESS_STREAM_H

#include "rowferry/err.h"
#include "rowferry/value.h"

enum codec_direction { CODEC_DECOMPRESS, CODEC_COMPRESS };
enum codec_status { CODEC_GOING, CODEC_ENDED /* a member of the stream is complete */, CODEC_FAILED };

/* A step moves `in` and `out` on. Neither size may be above CODEC_STEP_MAX. */
struct codec_flow {
    struct bytes in;
    char *out;
    size_t room;
    bool last;       /* When compressing: no input follows `in`. */
    const char *why; /* After CODEC_FAILED. */
};
#define CODEC_STEP_MAX ((size_t)1 << 20)

struct codec {
    const char *name;
    const char *missing; /* The library that this build lacks; the functions are then NULL. */
    void *(*start)(enum codec_direction direction); /* NULL when memory runs out. */
    enum codec_status (*step)(void *state, enum codec_direction direction, struct codec_flow *flow);
    void (*stop)(void *state, enum codec_direction direction);
};

extern const struct codec gzip_codec, deflate_codec, zlib_codec, bzip2_codec, zstd_codec;

/* ERR_CONFIG, naming the library, if this build lacks it. */
MUST_USE bool codec_available(const struct codec *codec, struct err *err);

#endif
