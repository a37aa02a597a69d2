#include "codec/compress/stream.h"

#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>
#if HAVE_BZIP2
#include <bzlib.h>
#endif
#if HAVE_ZSTD
#include <zstd.h>
#endif

static void move_on(struct codec_flow *flow, size_t input_left, size_t room_left)
{
    flow->in = (struct bytes){flow->in.data + (flow->in.size - input_left), input_left};
    flow->out += flow->room - room_left;
    flow->room = room_left;
}

static void *zlib_start(enum codec_direction direction, int window_bits)
{
    enum { MEMORY_LEVEL = 8 };
    z_stream *stream = calloc(1, sizeof *stream);
    if (!stream)
        return NULL;
    int status = direction == CODEC_DECOMPRESS ? inflateInit2(stream, window_bits)
                                               : deflateInit2(stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, window_bits,
                                                              MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
    if (status == Z_OK)
        return stream;
    free(stream);
    return NULL;
}

static void *gzip_start(enum codec_direction direction)
{
    return zlib_start(direction, MAX_WBITS + 16);
}

static void *deflate_start(enum codec_direction direction)
{
    return zlib_start(direction, -MAX_WBITS);
}

static void *wrapped_deflate_start(enum codec_direction direction)
{
    return zlib_start(direction, MAX_WBITS);
}

static enum codec_status zlib_step(void *state, enum codec_direction direction, struct codec_flow *flow)
{
    z_stream *stream = state;
    stream->next_in = (const Bytef *)flow->in.data;
    stream->avail_in = (uInt)flow->in.size;
    stream->next_out = (Bytef *)flow->out;
    stream->avail_out = (uInt)flow->room;
    int status = direction == CODEC_DECOMPRESS ? inflate(stream, Z_NO_FLUSH)
                                               : deflate(stream, flow->last ? Z_FINISH : Z_NO_FLUSH);
    move_on(flow, stream->avail_in, stream->avail_out);
    if (status == Z_OK || status == Z_BUF_ERROR)
        return CODEC_GOING;
    flow->why = stream->msg ? stream->msg : zError(status);
    return status == Z_STREAM_END ? CODEC_ENDED : CODEC_FAILED;
}

static void zlib_stop(void *state, enum codec_direction direction)
{
    (void)(direction == CODEC_DECOMPRESS ? inflateEnd(state) : deflateEnd(state));
    free(state);
}

const struct codec gzip_codec = {.name = "gzip", .start = gzip_start, .step = zlib_step, .stop = zlib_stop};
const struct codec deflate_codec = {.name = "deflate", .start = deflate_start, .step = zlib_step, .stop = zlib_stop};
const struct codec zlib_codec = {
    .name = "deflate", .start = wrapped_deflate_start, .step = zlib_step, .stop = zlib_stop};

#if HAVE_BZIP2
static void *bzip2_start(enum codec_direction direction)
{
    enum { LARGEST_BLOCKS = 9 };
    bz_stream *stream = calloc(1, sizeof *stream);
    if (!stream)
        return NULL;
    int status = direction == CODEC_DECOMPRESS ? BZ2_bzDecompressInit(stream, 0, 0)
                                               : BZ2_bzCompressInit(stream, LARGEST_BLOCKS, 0, 0);
    if (status == BZ_OK)
        return stream;
    free(stream);
    return NULL;
}

static enum codec_status bzip2_step(void *state, enum codec_direction direction, struct codec_flow *flow)
{
    bz_stream *stream = state;
    stream->next_in = (char *)flow->in.data;
    stream->avail_in = (unsigned)flow->in.size;
    stream->next_out = flow->out;
    stream->avail_out = (unsigned)flow->room;
    int status = direction == CODEC_DECOMPRESS ? BZ2_bzDecompress(stream)
                                               : BZ2_bzCompress(stream, flow->last ? BZ_FINISH : BZ_RUN);
    move_on(flow, stream->avail_in, stream->avail_out);
    if (status >= 0)
        return status == BZ_STREAM_END ? CODEC_ENDED : CODEC_GOING;
    flow->why = status == BZ_DATA_ERROR_MAGIC ? "incorrect header" : "incorrect data";
    if (status == BZ_MEM_ERROR)
        flow->why = "out of memory";
    return CODEC_FAILED;
}

static void bzip2_stop(void *state, enum codec_direction direction)
{
    (void)(direction == CODEC_DECOMPRESS ? BZ2_bzDecompressEnd(state) : BZ2_bzCompressEnd(state));
    free(state);
}

const struct codec bzip2_codec = {.name = "bzip2", .start = bzip2_start, .step = bzip2_step, .stop = bzip2_stop};
#else
const struct codec bzip2_codec = {.name = "bzip2", .missing = "libbz2"};
#endif

#if HAVE_ZSTD
static void *zstd_start(enum codec_direction direction)
{
    if (direction == CODEC_DECOMPRESS)
        return ZSTD_createDCtx();
    ZSTD_CCtx *context = ZSTD_createCCtx();
    if (context)
        (void)ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    return context;
}

static enum codec_status zstd_step(void *state, enum codec_direction direction, struct codec_flow *flow)
{
    ZSTD_inBuffer in = {flow->in.data, flow->in.size, 0};
    ZSTD_outBuffer out = {flow->out, flow->room, 0};
    size_t pending = direction == CODEC_DECOMPRESS
                         ? ZSTD_decompressStream(state, &out, &in)
                         : ZSTD_compressStream2(state, &out, &in, flow->last ? ZSTD_e_end : ZSTD_e_continue);
    move_on(flow, in.size - in.pos, out.size - out.pos);
    if (ZSTD_isError(pending)) {
        flow->why = ZSTD_getErrorName(pending);
        return CODEC_FAILED;
    }
    return pending == 0 && (direction == CODEC_DECOMPRESS || flow->last) ? CODEC_ENDED : CODEC_GOING;
}

static void zstd_stop(void *state, enum codec_direction direction)
{
    (void)(direction == CODEC_DECOMPRESS ? ZSTD_freeDCtx(state) : ZSTD_freeCCtx(state));
}

const struct codec zstd_codec = {.name = "zstd", .start = zstd_start, .step = zstd_step, .stop = zstd_stop};
#else
const struct codec zstd_codec = {.name = "zstd", .missing = "libzstd"};
#endif

bool codec_available(const struct codec *codec, struct err *err)
{
    if (codec->missing)
        return err_set(err, ERR_CONFIG, "%s needs the library %s, which this build of rowferry was made without",
                       codec->name, codec->missing);
    return true;
}
