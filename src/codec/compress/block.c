#include "codec/compress/block.h"

#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>
#if HAVE_BROTLI
#include <brotli/decode.h>
#include <brotli/encode.h>
#endif
#if HAVE_LZ4
#include <lz4.h>
#endif
#if HAVE_SNAPPY
#include <snappy-c.h>
#endif
#if HAVE_ZSTD
#include <zstd.h>
#endif

#include "base/shared_library.h"
#include "codec/compress/lzo.h"

/* On entry `*size` is the room at `out`. */
typedef bool block_fn(struct block_coder *coder, struct bytes in, char *out, size_t *size);

/* Declares `name`, a table of the listed functions, and `name_library`, which fills it on first use. */
#define MEMBER(table, function) __typeof__(function) *(function);
#define SYMBOL(table, function) {#function, offsetof(struct table, function)},
#define LIBRARY(name, file, LIST)                                                                         \
    static struct name {                                                                                  \
        LIST(MEMBER, name)                                                                                \
    }(name);                                                                                              \
    static struct shared_library name##_library = {(const char *const[]){file, NULL},                     \
                                                   (const struct shared_symbol[]){LIST(SYMBOL, name){0}}, \
                                                   .functions = &(name)}

static bool copy_block(struct block_coder *coder, struct bytes in, char *out, size_t *size)
{
    (void)coder;
    if (in.size > *size)
        return false;
    *size = in.size;
    memcpy(out, in.data, in.size);
    return true;
}

static bool lzo_decompress_block(struct block_coder *coder, struct bytes in, char *out, size_t *size)
{
    (void)coder;
    return lzo_decompress(in, out, *size, size);
}

static z_stream *zlib_stream(struct block_coder *coder, bool compressing, struct bytes in, char *out, size_t room)
{
    enum { MEMORY_LEVEL = 8, GZIP_WRAPPER = 16, EITHER_WRAPPER = 32 };
    void **kept = compressing ? &coder->compressor : &coder->decompressor;
    z_stream *stream = *kept ? *kept : calloc(1, sizeof *stream);
    if (stream && !*kept) {
        int bits =
            coder->codec == BLOCK_DEFLATE ? -MAX_WBITS : MAX_WBITS + (compressing ? GZIP_WRAPPER : EITHER_WRAPPER);
        if ((compressing
                 ? deflateInit2(stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, bits, MEMORY_LEVEL, Z_DEFAULT_STRATEGY)
                 : inflateInit2(stream, bits)) != Z_OK) {
            free(stream);
            return NULL;
        }
        *kept = stream;
    }
    if (stream) {
        stream->next_in = (const Bytef *)in.data;
        stream->avail_in = (uInt)in.size;
        stream->next_out = (Bytef *)out;
        stream->avail_out = (uInt)room;
    }
    return stream;
}

static bool compress_zlib(struct block_coder *coder, struct bytes in, char *out, size_t *size)
{
    z_stream *stream = zlib_stream(coder, true, in, out, *size);
    if (!stream || deflateReset(stream) != Z_OK || deflate(stream, Z_FINISH) != Z_STREAM_END)
        return false;
    *size -= stream->avail_out;
    return true;
}

static bool decompress_zlib(struct block_coder *coder, struct bytes in, char *out, size_t *size)
{
    z_stream *stream = zlib_stream(coder, false, in, out, *size);
    do {
        if (!stream || inflateReset(stream) != Z_OK || inflate(stream, Z_FINISH) != Z_STREAM_END)
            return false;
    } while (stream->avail_in > 0 && coder->codec == BLOCK_GZIP);
    *size -= stream->avail_out;
    return true;
}

#if HAVE_SNAPPY
#define SNAPPY_FUNCTIONS(X, table) X(table, snappy_compress) X(table, snappy_uncompress)
LIBRARY(snappy, "libsnappy.so.1", SNAPPY_FUNCTIONS);

static bool compress_snappy(struct block_coder *coder, struct bytes in, char *out, size_t *size)
{
    (void)coder;
    return snappy.snappy_compress(in.data, in.size, out, size) == SNAPPY_OK;
}

static bool decompress_snappy(struct block_coder *coder, struct bytes in, char *out, size_t *size)
{
    (void)coder;
    return snappy.snappy_uncompress(in.data, in.size, out, size) == SNAPPY_OK;
}
#endif

#if HAVE_LZ4
#define LZ4_FUNCTIONS(X, table) X(table, LZ4_compress_default) X(table, LZ4_decompress_safe)
LIBRARY(lz4, "liblz4.so.1", LZ4_FUNCTIONS);

static bool compress_lz4(struct block_coder *coder, struct bytes in, char *out, size_t *size)
{
    (void)coder;
    *size = (size_t)lz4.LZ4_compress_default(in.data, out, (int)in.size, (int)*size);
    return *size > 0;
}

static bool decompress_lz4(struct block_coder *coder, struct bytes in, char *out, size_t *size)
{
    (void)coder;
    int made = lz4.LZ4_decompress_safe(in.data, out, (int)in.size, (int)*size);
    *size = (size_t)made;
    return made >= 0;
}
#endif

#if HAVE_BROTLI
#define BROTLI_ENCODER_FUNCTIONS(X, table) X(table, BrotliEncoderCompress)
#define BROTLI_DECODER_FUNCTIONS(X, table) X(table, BrotliDecoderDecompress)
LIBRARY(brotli_encoder, "libbrotlienc.so.1", BROTLI_ENCODER_FUNCTIONS);
LIBRARY(brotli_decoder, "libbrotlidec.so.1", BROTLI_DECODER_FUNCTIONS);

static bool compress_brotli(struct block_coder *coder, struct bytes in, char *out, size_t *size)
{
    enum { QUALITY = 8 };
    (void)coder;
    return brotli_encoder.BrotliEncoderCompress(QUALITY, BROTLI_DEFAULT_WINDOW, BROTLI_MODE_GENERIC, in.size,
                                                (const uint8_t *)in.data, size, (uint8_t *)out);
}

static bool decompress_brotli(struct block_coder *coder, struct bytes in, char *out, size_t *size)
{
    (void)coder;
    return brotli_decoder.BrotliDecoderDecompress(in.size, (const uint8_t *)in.data, size, (uint8_t *)out) ==
           BROTLI_DECODER_RESULT_SUCCESS;
}
#endif

#if HAVE_ZSTD
static bool compress_zstd(struct block_coder *coder, struct bytes in, char *out, size_t *size)
{
    enum { LEVEL = 1 };
    if (!coder->compressor && !(coder->compressor = ZSTD_createCCtx()))
        return false;
    *size = ZSTD_compressCCtx(coder->compressor, out, *size, in.data, in.size, LEVEL);
    return !ZSTD_isError(*size);
}

static bool decompress_zstd(struct block_coder *coder, struct bytes in, char *out, size_t *size)
{
    if (!coder->decompressor && !(coder->decompressor = ZSTD_createDCtx()))
        return false;
    *size = ZSTD_decompressDCtx(coder->decompressor, out, *size, in.data, in.size);
    return !ZSTD_isError(*size);
}
#endif

struct direction {
    block_fn *run;                  /* NULL if this build cannot. */
    struct shared_library *library; /* To be loaded first; may be NULL. */
};

static const struct {
    struct direction compress, decompress;
} codecs[BLOCK_LZO + 1] = {
    [BLOCK_NONE] = {{copy_block, NULL}, {copy_block, NULL}},
    [BLOCK_GZIP] = {{compress_zlib, NULL}, {decompress_zlib, NULL}},
    [BLOCK_DEFLATE] = {{compress_zlib, NULL}, {decompress_zlib, NULL}},
    [BLOCK_LZO] = {{NULL, NULL}, {lzo_decompress_block, NULL}},
#if HAVE_SNAPPY
    [BLOCK_SNAPPY] = {{compress_snappy, &snappy_library}, {decompress_snappy, &snappy_library}},
#endif
#if HAVE_LZ4
    [BLOCK_LZ4] = {{compress_lz4, &lz4_library}, {decompress_lz4, &lz4_library}},
#endif
#if HAVE_BROTLI
    [BLOCK_BROTLI] = {{compress_brotli, &brotli_encoder_library}, {decompress_brotli, &brotli_decoder_library}},
#endif
#if HAVE_ZSTD
    [BLOCK_ZSTD] = {{compress_zstd, NULL}, {decompress_zstd, NULL}},
#endif
};

const char *block_codec_name(enum block_codec codec)
{
    static const char *const names[] = {"none", "snappy", "gzip", "zlib", "zstd", "lz4", "brotli", "lzo"};
    return names[codec];
}

bool block_codec_available(enum block_codec codec, struct err *err)
{
    return codecs[codec].decompress.run ||
           err_set(err, ERR_CONFIG, "this build lacks lib%s; install its development package and build again",
                   block_codec_name(codec));
}

static bool prepare(struct block_coder *coder, const struct direction *direction, size_t size, struct err *err)
{
    if (!block_codec_available(coder->codec, err))
        return false;
    if (!direction->run)
        return err_set(err, ERR_CONFIG, "%s can be read, but not written", block_codec_name(coder->codec));
    if (size > BLOCK_SIZE_MAX)
        return err_set(err, ERR_FATAL, "a block of %zu bytes is too large for compression", size);
    if (direction->library && coder->library != direction->library && !shared_library_load(direction->library, err))
        return false;
    coder->library = direction->library;
    return true;
}

bool block_compress(struct block_coder *coder, struct bytes plain, struct buf *out, struct err *err)
{
    const struct direction *direction = &codecs[coder->codec].compress;
    if (!prepare(coder, direction, plain.size, err))
        return false;
    size_t size = plain.size + plain.size / 6 + 1024; /* Snappy's worst case, which is the worst of all. */
    char *room = buf_reserve(out, size);
    if (!room)
        return buf_ok(out, err);
    if (!direction->run(coder, plain, room, &size))
        return err_set(err, ERR_FATAL, "%s compression failed: out of memory", block_codec_name(coder->codec));
    out->size += size;
    return true;
}

bool block_decompress(struct block_coder *coder, struct bytes packed, char *out, size_t room, size_t *size,
                      struct err *err)
{
    const struct direction *direction = &codecs[coder->codec].decompress;
    *size = MIN_OF(room, BLOCK_SIZE_MAX);
    return prepare(coder, direction, packed.size, err) &&
           (direction->run(coder, packed, out, size) ||
            err_set(err, ERR_FATAL, "a block of %s data is damaged", block_codec_name(coder->codec)));
}

void block_coder_free(struct block_coder *coder)
{
    if (coder->codec == BLOCK_GZIP || coder->codec == BLOCK_DEFLATE) {
        (void)deflateEnd(coder->compressor);
        (void)inflateEnd(coder->decompressor);
        free(coder->compressor);
        free(coder->decompressor);
    }
#if HAVE_ZSTD
    if (coder->codec == BLOCK_ZSTD) {
        ZSTD_freeCCtx(coder->compressor);
        ZSTD_freeDCtx(coder->decompressor);
    }
#endif
    *coder = (struct block_coder){.codec = coder->codec};
}
