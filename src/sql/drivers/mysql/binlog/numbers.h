/* numbers.h: integers as the binary log writes them. */
#ifndef SQL_DRIVERS_MYSQL_BINLOG_NUMBERS_H
#define SQL_DRIVERS_MYSQL_BINLOG_NUMBERS_H

#include "codec/wire.h"

/* These two take up to 8 bytes. */
static inline uint64_t take_le(struct wire *in, size_t size)
{
    if (wire_left(in) >= 8 && size > 0) {
        uint64_t word = word_load(in->at);
        in->at += size;
        return word & UINT64_MAX >> (64 - 8 * size);
    }
    struct bytes taken = wire_take(in, size);
    uint64_t value = 0;
    for (size_t i = taken.size; i-- > 0;)
        value = value << 8 | (uint8_t)taken.data[i];
    return value;
}

static inline uint64_t take_be(struct wire *in, size_t size)
{
    return size > 0 ? __builtin_bswap64(take_le(in, size)) >> (64 - 8 * size) : 0;
}

/* A length-encoded integer. */
static inline uint64_t take_packed(struct wire *in)
{
    uint8_t first = wire_byte(in);
    return first < 252 ? first : take_le(in, first == 252 ? 2 : first == 253 ? 3 : 8);
}

static inline struct bytes take_counted(struct wire *in)
{
    uint64_t size = take_packed(in);
    return wire_take(in, size);
}

static inline struct bytes take_rest(struct wire *in)
{
    return wire_take(in, wire_left(in));
}

static inline bool bit_is_set(struct bytes bitmap, size_t index)
{
    return index / 8 < bitmap.size && ((uint8_t)bitmap.data[index / 8] >> index % 8 & 1);
}

static inline bool refuse_damaged(const char *what, struct err *err)
{
    return err_set(err, ERR_FATAL, "the binary log has a damaged %s", what);
}

#endif
