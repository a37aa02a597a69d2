#include "storage/archive/compression.h"

#include <stdlib.h>

#include "base/bytes.h"
#include "storage/archive/block_stream.h"
#include "storage/archive/codec_stream.h"
#include "storage/archive/zip.h"

enum { HEAD_SIZE = 10 };

static const struct {
    const char *name, *alias, *ending;
    const struct codec *codec;
    enum block_codec blocks;
    enum framing framing;
    bool unmarked; /* A file's first bytes do not show this compression. */
} compressions[] = {
    [COMPRESSION_UNSTATED] = {"", "auto", .ending = ""},
    [COMPRESSION_NONE] = {"none", "uncompressed", .ending = ""},
    [COMPRESSION_GZIP] = {"gzip", "gz", ".gz", .codec = &gzip_codec},
    [COMPRESSION_BZIP2] = {"bzip2", "bz2", ".bz2", .codec = &bzip2_codec},
    [COMPRESSION_ZSTD] = {"zstd", "zst", ".zst", .codec = &zstd_codec},
    [COMPRESSION_ZIP] = {"zip", "zip", ".zip", .codec = &deflate_codec},
    [COMPRESSION_DEFLATE] = {"deflate", "zlib", ".deflate", .codec = &zlib_codec, .unmarked = true},
    [COMPRESSION_SNAPPY] = {"hadoop-snappy", "snappy", ".snappy", .blocks = BLOCK_SNAPPY, .unmarked = true},
    [COMPRESSION_LZ4] = {"lz4", "hadoop-lz4", ".lz4", .blocks = BLOCK_LZ4, .unmarked = true},
    [COMPRESSION_FRAMED_SNAPPY] = {"framing-snappy", "snappy-framed", ".sz", .blocks = BLOCK_SNAPPY,
                                   .framing = FRAMING_SNAPPY},
    [COMPRESSION_LZOP] = {"lzo", "lzop", ".lzo", .blocks = BLOCK_LZO, .framing = FRAMING_LZOP},
    [COMPRESSION_LZO] = {"lzo_deflate", "lzo_deflate", ".lzo_deflate", .blocks = BLOCK_LZO, .unmarked = true},
};

struct unpacker {
    struct input replay; /* The file from its start: `head`, then the rest. */
    struct input *file, *decompressor;
    struct zip *zip;
    enum compression compression;
    bool given;
    struct bytes unread;
    char head[HEAD_SIZE];
};

bool compression_parse(const char *name, enum compression *compression, struct err *err)
{
    struct bytes wanted = bytes_trim(bytes_of(name ? name : ""));
    for (size_t i = 0; i < COUNT_OF(compressions); i++) {
        if (bytes_is_any_case(wanted, compressions[i].name) || bytes_is_any_case(wanted, compressions[i].alias)) {
            *compression = (enum compression)i;
            return compressions[i].codec ? codec_available(compressions[i].codec, err)
                                         : block_codec_available(compressions[i].blocks, err);
        }
    }
    return err_set(err, ERR_CONFIG,
                   "\"%s\" is not one of gzip, bzip2, zstd, zip and none, or Hadoop's deflate, hadoop-snappy, "
                   "framing-snappy, lz4, lzo and lzo_deflate",
                   name);
}

const char *compression_name(enum compression compression)
{
    return compressions[compression].name;
}

const char *compression_ending(enum compression compression)
{
    return compressions[compression].ending;
}

bool compression_can_write(enum compression compression)
{
    return compression < COMPRESSION_FRAMED_SNAPPY;
}

static bool has_at(struct bytes head, size_t offset, const char *magic)
{
    return head.size >= offset + strlen(magic) && memcmp(head.data + offset, magic, strlen(magic)) == 0;
}

static enum compression recognise(struct bytes head)
{
    if (has_at(head, 0, "\x1F\x8B"))
        return COMPRESSION_GZIP;
    /* "BZh" could start a line of text, so the mark of a block or of the end must follow. */
    if (has_at(head, 0, "BZh") && (has_at(head, 4, "1AY&SY") || has_at(head, 4, "\x17rE8P\x90")))
        return COMPRESSION_BZIP2;
    bool skippable_frame = has_at(head, 1, "\x2A\x4D\x18") && (head.data[0] & 0xF0) == 0x50;
    if (has_at(head, 0, "\x28\xB5\x2F\xFD") || skippable_frame)
        return COMPRESSION_ZSTD;
    if (has_at(head, 0, "PK\3\4") || has_at(head, 0, "PK\5\6") || has_at(head, 0, "PK\7\10"))
        return COMPRESSION_ZIP;
    if (has_at(head, 0, "\xFF\x06") && has_at(head, 4, "sNaPpY"))
        return COMPRESSION_FRAMED_SNAPPY;
    return has_at(head, 0, "\x89LZO") ? COMPRESSION_LZOP : COMPRESSION_NONE;
}

static enum compression recognise_ending(const char *name)
{
    const char *ending = strrchr(name, '.');
    for (size_t i = 0; ending && i < COUNT_OF(compressions); i++)
        if (compressions[i].unmarked && strcmp(ending, compressions[i].ending) == 0)
            return (enum compression)i;
    return COMPRESSION_NONE;
}

static const char *recognise_unreadable(struct bytes head)
{
    static const char *const kinds[][2] = {
        {"\3757zXZ", "xz"},      {"\x04\x22\x4D\x18", "the lz4 program"}, {"7z\xBC\xAF", "7-Zip"},
        {"Rar!\x1A\x07", "RAR"}, {"\x1F\x9D", "compress (.Z)"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (has_at(head, 0, kinds[i][0]))
            return kinds[i][1];
    return NULL;
}

static bool replay(struct input *input, char *out, size_t size, size_t *got, struct err *err)
{
    struct unpacker *self = (struct unpacker *)input;
    if (self->unread.size == 0)
        return self->file->calls->read(self->file, out, size, got, err);
    *got = MIN_OF(size, self->unread.size);
    memcpy(out, self->unread.data, *got);
    self->unread = (struct bytes){self->unread.data + *got, self->unread.size - *got};
    return true;
}

static bool read_range(struct input *input, uint64_t offset, char *out, size_t size, size_t *got, struct err *err)
{
    struct input *file = ((struct unpacker *)input)->file;
    return file->calls->read_at(file, offset, out, size, got, err);
}

static bool choose_compression(struct unpacker *self, struct err *err)
{
    if (self->compression == COMPRESSION_NONE)
        return true;
    const char *name = self->file->name;
    if (!input_fill(self->file, self->head, HEAD_SIZE, &self->unread.size, err))
        return false;
    self->unread.data = self->head;
    const char *unreadable = recognise_unreadable(self->unread);
    if (unreadable)
        return err_set(err, ERR_FATAL,
                       "%s is compressed with %s; only gzip, bzip2, zstd, zip and Hadoop's codecs can be read", name,
                       unreadable);
    enum compression found = recognise(self->unread);
    if (found == COMPRESSION_NONE && self->compression == COMPRESSION_UNSTATED)
        found = recognise_ending(name);
    if (found == COMPRESSION_NONE && compressions[self->compression].unmarked)
        found = self->compression;
    if (self->compression != COMPRESSION_UNSTATED && found != self->compression)
        return err_set(err, ERR_FATAL, "%s is not %s data, as \"compress\" says: it is %s", name,
                       compression_name(self->compression),
                       found == COMPRESSION_NONE ? "truncated, or not compressed" : compression_name(found));
    self->compression = found;
    return true;
}

static bool start_unpacking(struct unpacker *self, uint64_t size, struct err *err)
{
    if (!choose_compression(self, err))
        return false;
    if (self->compression == COMPRESSION_NONE)
        return true;
    if (self->compression != COMPRESSION_ZIP) {
        const struct codec *codec = compressions[self->compression].codec;
        self->decompressor = codec ? codec_input(codec, &self->replay, err)
                                   : block_input(compressions[self->compression].blocks,
                                                 compressions[self->compression].framing, &self->replay, err);
        return self->decompressor != NULL;
    }
    if (!self->file->calls->read_at)
        return err_set(err, ERR_FATAL, "%s: a zip archive cannot be read from a pipe", self->file->name);
    self->zip = zip_open(self->file, size, err);
    return self->zip != NULL;
}

struct unpacker *unpacker_open(struct input *file, uint64_t size, enum compression compression, struct err *err)
{
    static const struct input_calls stream_calls = {.read = replay};
    static const struct input_calls file_calls = {.read = replay, .read_at = read_range};
    struct unpacker *self = malloc(sizeof *self);
    if (!self) {
        (void)err_no_memory(err);
        return NULL;
    }
    *self = (struct unpacker){.replay = {file->calls->read_at ? &file_calls : &stream_calls, file->name, file->local},
                              .file = file,
                              .compression = compression};
    if (start_unpacking(self, size, err))
        return self;
    unpacker_close(self);
    return NULL;
}

enum compression unpacker_compression(const struct unpacker *unpacker)
{
    return unpacker->compression;
}

bool unpacker_next(struct unpacker *unpacker, struct input **content, struct err *err)
{
    if (unpacker->zip)
        return zip_next(unpacker->zip, content, err);
    *content = NULL;
    if (!unpacker->given)
        *content = unpacker->decompressor ? unpacker->decompressor : &unpacker->replay;
    unpacker->given = true;
    return true;
}

void unpacker_close(struct unpacker *unpacker)
{
    if (!unpacker)
        return;
    zip_close(unpacker->zip);
    input_close(unpacker->decompressor);
    free(unpacker);
}

struct output *compression_output(enum compression compression, struct output *file, const char *name, struct err *err)
{
    if (compression == COMPRESSION_ZIP)
        return zip_output(file, name, err);
    if (!compressions[compression].codec)
        return block_output(compressions[compression].blocks, file, err);
    return codec_output(compressions[compression].codec, file, err);
}
