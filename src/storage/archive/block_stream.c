#include "storage/archive/block_stream.h"

#include <stdlib.h>
#include <zlib.h>

#include "codec/crc32c.h"

/* Hadoop's readers take blocks of up to 256 KiB unless they are set otherwise. */
enum { WRITTEN_BLOCK = 128 << 10, SNAPPY_FRAME_BLOCK = 64 << 10 };

struct block_reader {
    struct input input;
    struct input *inner;
    enum framing framing;
    struct block_coder coder;
    struct buf packed, plain;
    size_t taken;
    /* In Hadoop's framing: the plain bytes that the last group's size announced, and that have not come yet. */
    uint32_t left_in_group;
    uint32_t lzop_flags;
    bool in_member, ended;
};

struct block_writer {
    struct output output;
    struct output *inner;
    struct block_coder coder;
    struct buf plain, packed;
};

static bool damaged(const struct block_reader *self, const char *why, struct err *err)
{
    return err_set(err, ERR_FATAL, "%s: the %s data is damaged: %s", self->input.name,
                   block_codec_name(self->coder.codec), why);
}

/* Reads the next bytes into `packed`. With `may_end`, the file may end before the first of them. */
static bool take(struct block_reader *self, size_t size, bool may_end, struct err *err)
{
    if (size > LARGEST_STREAM_BLOCK)
        return damaged(self, "a block is larger than 64 MiB, or the file is not compressed in this way", err);
    self->packed.size = 0;
    char *out = buf_reserve(&self->packed, size);
    if (!(out || err_no_memory(err)) || !input_fill(self->inner, out, size, &self->packed.size, err))
        return false;
    self->ended = may_end && self->packed.size == 0;
    return self->ended || self->packed.size == size || damaged(self, "it ends too early: the file is truncated", err);
}

static uint32_t number_in(const char *data, size_t size, bool big_end_first)
{
    uint32_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | (uint8_t)data[big_end_first ? i : size - 1 - i];
    return number;
}

static bool take_number(struct block_reader *self, size_t size, bool may_end, uint32_t *number, struct err *err)
{
    bool taken = take(self, size, may_end, err);
    *number = taken ? number_in(self->packed.data, self->packed.size, true) : 0;
    return taken;
}

static bool decompress(struct block_reader *self, struct bytes packed, bool stored, size_t room, struct err *err)
{
    if (stored) {
        buf_add_bytes(&self->plain, packed);
        return buf_ok(&self->plain, err);
    }
    room = MIN_OF(room, LARGEST_STREAM_BLOCK);
    char *out = buf_reserve(&self->plain, room);
    return (out || err_no_memory(err)) && (block_decompress(&self->coder, packed, out, room, &self->plain.size, err) ||
                                           err_wrap(err, "%s", self->input.name));
}

static bool next_hadoop_block(struct block_reader *self, struct err *err)
{
    if (self->left_in_group == 0)
        return take_number(self, 4, true, &self->left_in_group, err);
    uint32_t size;
    if (!take_number(self, 4, false, &size, err))
        return false;
    if (!take(self, size, false, err))
        return false;
    if (!decompress(self, buf_bytes(&self->packed), false, self->left_in_group, err))
        return false;
    self->left_in_group -= (uint32_t)self->plain.size;
    return true;
}

/* Snappy's framing format stores its checksums in this disguise. */
static uint32_t masked_crc32c(struct bytes data)
{
    uint32_t crc = crc32c(data);
    return (crc >> 15 | crc << 17) + UINT32_C(0xA282EAD8);
}

static bool next_snappy_frame(struct block_reader *self, struct err *err)
{
    enum { STORED = 1, FIRST_SKIPPABLE = 0x80 };
    if (!take(self, 4, true, err) || self->ended)
        return self->ended;
    uint8_t type = (uint8_t)self->packed.data[0];
    if (!take(self, number_in(self->packed.data + 1, 3, false), false, err))
        return false;
    if (type >= FIRST_SKIPPABLE)
        return true;
    if (type > STORED || self->packed.size < 4)
        return damaged(self, "a frame is of an unknown kind", err);
    if (!decompress(self, (struct bytes){self->packed.data + 4, self->packed.size - 4}, type == STORED,
                    SNAPPY_FRAME_BLOCK, err))
        return false;
    return masked_crc32c(buf_bytes(&self->plain)) == number_in(self->packed.data, 4, false) ||
           damaged(self, "a checksum is wrong", err);
}

enum {
    LZOP_ADLER = 1,
    LZOP_PACKED_ADLER = 2,
    LZOP_EXTRA = 0x40,
    LZOP_CRC = 0x100,
    LZOP_PACKED_CRC = 0x200,
    LZOP_FILTER = 0x800
};

static bool take_lzop_header(struct block_reader *self, struct err *err)
{
    enum { VERSION_WITH_LEVEL = 0x0940, MODE_AND_TIMES = 12 };
    static const char mark[] = "\x89LZO\0\r\n\x1A\n";
    if (!take(self, sizeof mark - 1, true, err) || self->ended)
        return self->ended;
    if (memcmp(self->packed.data, mark, sizeof mark - 1) != 0)
        return damaged(self, "something else follows its end", err);
    uint32_t version, name_size;
    if (!take_number(self, 2, false, &version, err))
        return false;
    if (!take(self, 6, false, err))
        return false;
    if (!take_number(self, 4, false, &self->lzop_flags, err))
        return false;
    if (version < VERSION_WITH_LEVEL || (self->lzop_flags & (LZOP_FILTER | LZOP_EXTRA)))
        return err_set(err, ERR_FATAL, "%s: lzop files with a filter, or from before version 0.94, cannot be read",
                       self->input.name);
    self->in_member = true;
    if (!take(self, MODE_AND_TIMES, false, err))
        return false;
    if (!take_number(self, 1, false, &name_size, err))
        return false;
    return take(self, (size_t)name_size + 4, false, err);
}

static bool next_lzop_block(struct block_reader *self, struct err *err)
{
    if (!self->in_member)
        return take_lzop_header(self, err);
    uint32_t flags = self->lzop_flags, plain_size, size, adler = 0, crc = 0;
    if (!take_number(self, 4, false, &plain_size, err))
        return false;
    self->in_member = plain_size > 0;
    if (!self->in_member)
        return true;
    if (!take_number(self, 4, false, &size, err))
        return false;
    if ((flags & LZOP_ADLER) && !take_number(self, 4, false, &adler, err))
        return false;
    if ((flags & LZOP_CRC) && !take_number(self, 4, false, &crc, err))
        return false;
    size_t packed_sums =
        size < plain_size ? (size_t)__builtin_popcount(flags & (LZOP_PACKED_ADLER | LZOP_PACKED_CRC)) : 0;
    if (!take(self, 4 * packed_sums, false, err))
        return false;
    if (!take(self, size, false, err))
        return false;
    if (!decompress(self, buf_bytes(&self->packed), size == plain_size, plain_size, err))
        return false;
    const Bytef *plain = (const Bytef *)self->plain.data;
    return (self->plain.size == plain_size && (!(flags & LZOP_ADLER) || adler32_z(1, plain, plain_size) == adler) &&
            (!(flags & LZOP_CRC) || crc32_z(0, plain, plain_size) == crc)) ||
           damaged(self, "a checksum is wrong", err);
}

static bool read_blocks(struct input *input, char *out, size_t size, size_t *got, struct err *err)
{
    static bool (*const next_block[])(struct block_reader *, struct err *) = {
        [FRAMING_HADOOP] = next_hadoop_block, [FRAMING_SNAPPY] = next_snappy_frame, [FRAMING_LZOP] = next_lzop_block};
    struct block_reader *self = (struct block_reader *)input;
    while (self->taken == self->plain.size && !self->ended) {
        self->taken = self->plain.size = 0;
        if (!next_block[self->framing](self, err))
            return false;
    }
    *got = MIN_OF(size, self->plain.size - self->taken);
    memcpy(out, buf_bytes(&self->plain).data + self->taken, *got);
    self->taken += *got;
    return true;
}

static void close_reader(struct input *input)
{
    struct block_reader *self = (struct block_reader *)input;
    block_coder_free(&self->coder);
    buf_free(&self->packed);
    buf_free(&self->plain);
    free(self);
}

struct input *block_input(enum block_codec codec, enum framing framing, struct input *inner, struct err *err)
{
    static const struct input_calls calls = {.read = read_blocks, .close = close_reader};
    struct block_reader *self = malloc(sizeof *self);
    if (!self) {
        (void)err_no_memory(err);
        return NULL;
    }
    *self = (struct block_reader){{&calls, .name = inner->name}, inner, framing, .coder.codec = codec};
    return &self->input;
}

static bool flush_block(struct output *output, struct err *err)
{
    enum { SIZES = 8 };
    struct block_writer *self = (struct block_writer *)output;
    if (self->plain.size == 0)
        return true;
    self->packed.size = 0;
    buf_add(&self->packed, (char[SIZES]){0}, SIZES);
    if (!block_compress(&self->coder, buf_bytes(&self->plain), &self->packed, err) || !buf_ok(&self->packed, err))
        return false;
    uint64_t sizes = (uint64_t)self->plain.size << 32 | (self->packed.size - SIZES);
    for (int i = 0; i < SIZES; i++)
        self->packed.data[i] = (char)(sizes >> (56 - 8 * i));
    self->plain.size = 0;
    return self->inner->calls->write(self->inner, buf_bytes(&self->packed), err);
}

static bool write_blocks(struct output *output, struct bytes data, struct err *err)
{
    struct block_writer *self = (struct block_writer *)output;
    for (size_t done = 0, part; done < data.size; done += part) {
        part = MIN_OF(data.size - done, WRITTEN_BLOCK - self->plain.size);
        buf_add(&self->plain, data.data + done, part);
        if (!buf_ok(&self->plain, err) || (self->plain.size == WRITTEN_BLOCK && !flush_block(output, err)))
            return false;
    }
    return true;
}

static void close_writer(struct output *output)
{
    struct block_writer *self = (struct block_writer *)output;
    block_coder_free(&self->coder);
    buf_free(&self->packed);
    buf_free(&self->plain);
    free(self);
}

struct output *block_output(enum block_codec codec, struct output *inner, struct err *err)
{
    static const struct output_calls calls = {write_blocks, flush_block, close_writer};
    struct block_writer *self = malloc(sizeof *self);
    if (!self) {
        (void)err_no_memory(err);
        return NULL;
    }
    *self = (struct block_writer){{&calls}, inner, .coder.codec = codec};
    return &self->output;
}
