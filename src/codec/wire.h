/* wire.h: integers as binary formats and protocols write them: varints, zigzag and fixed widths.
 *
 * This folder has one of each encoding, for every format and protocol to share: Thrift, Protocol Buffers, XML, Base64,
 * escapes and checksums. Compression is in compress/. */
#ifndef CODEC_WIRE_H
#define CODEC_WIRE_H

#include "base/buf.h"
#include "base/word.h"

#define VARINT_MAX 10

/* Bytes being parsed. A take that fails gives zero or nothing and sets `failed`, so a parser checks once. */
struct wire {
    const char *at, *end;
    bool failed;
};

static inline struct wire wire_of(struct bytes bytes)
{
    return (struct wire){bytes.data, bytes.data + bytes.size, false};
}

static inline size_t wire_left(const struct wire *in)
{
    return (size_t)(in->end - in->at);
}

static inline void wire_fail(struct wire *in)
{
    in->failed = true;
    in->at = in->end;
}

static inline struct bytes wire_take(struct wire *in, uint64_t size)
{
    if (size > wire_left(in)) {
        wire_fail(in);
        size = 0;
    }
    in->at += size;
    return (struct bytes){in->at - size, size};
}

static inline uint8_t wire_byte(struct wire *in)
{
    struct bytes taken = wire_take(in, 1);
    return taken.size ? (uint8_t)*taken.data : 0;
}

static inline uint64_t wire_varint(struct wire *in)
{
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        uint8_t byte = wire_byte(in);
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return value;
    }
    wire_fail(in);
    return 0;
}

static inline uint32_t load_le32(const char *at)
{
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return le32toh(value);
}

static inline uint64_t load_be64(const char *at)
{
    return __builtin_bswap64(word_load(at));
}

static inline uint32_t wire_le32(struct wire *in)
{
    struct bytes taken = wire_take(in, 4);
    return taken.size ? load_le32(taken.data) : 0;
}

static inline char *put_le32(char *out, uint32_t value)
{
    value = htole32(value);
    return mempcpy(out, &value, sizeof value);
}

static inline char *put_le64(char *out, uint64_t value)
{
    value = htole64(value);
    return mempcpy(out, &value, sizeof value);
}

static inline char *put_varint(char *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = (char)(value | 0x80);
    *out = (char)value;
    return out + 1;
}

static inline void buf_add_varint(struct buf *out, uint64_t value)
{
    char *room = buf_reserve(out, VARINT_MAX);
    if (room)
        buf_end_at(out, put_varint(room, value));
}

static inline void buf_add_le32(struct buf *out, uint32_t value)
{
    value = htole32(value);
    buf_add(out, &value, sizeof value);
}

static inline uint64_t zigzag(int64_t value)
{
    return (uint64_t)value << 1 ^ -(uint64_t)(value < 0);
}

static inline int64_t unzigzag(uint64_t value)
{
    return (int64_t)(value >> 1 ^ -(value & 1));
}

static inline int bits_needed(uint64_t value)
{
    return value ? 64 - __builtin_clzll(value) : 0;
}

static inline double float_from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t float_to_bits(double wide)
{
    float value = (float)wide;
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

#endif
