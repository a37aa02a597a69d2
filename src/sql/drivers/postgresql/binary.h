/* binary.h: the integers of PostgreSQL's binary format, and the header of a numeric. */
#ifndef SQL_DRIVERS_POSTGRESQL_BINARY_H
#define SQL_DRIVERS_POSTGRESQL_BINARY_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

/* A numeric is four 16-bit fields (groups, weight, sign, scale), then groups of four decimal digits. The first group
 * counts 10,000 to the power of the weight. */
enum { NUMERIC_HEADER = 8, NUMERIC_MAX_SCALE = 0x3FFF };
enum numeric_sign {
    NUMERIC_PLUS = 0,
    NUMERIC_MINUS = 0x4000,
    NUMERIC_NAN = 0xC000,
    NUMERIC_INFINITY = 0xD000,
    NUMERIC_MINUS_INFINITY = 0xF000
};

#define DEFINE_BIG_ENDIAN(bits)                                     \
    static inline uint##bits##_t get_##bits(const char *at)         \
    {                                                               \
        uint##bits##_t value;                                       \
        memcpy(&value, at, sizeof value);                           \
        return be##bits##toh(value);                                \
    }                                                               \
    static inline char *put_##bits(char *out, uint##bits##_t value) \
    {                                                               \
        value = htobe##bits(value);                                 \
        memcpy(out, &value, sizeof value);                          \
        return out + sizeof value;                                  \
    }

DEFINE_BIG_ENDIAN(16)
DEFINE_BIG_ENDIAN(32)
DEFINE_BIG_ENDIAN(64)

#endif
