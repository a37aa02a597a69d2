/* scaled.h: decimals as unscaled integers, such as 1250 for 12.50, to and from text. */
#ifndef FORMAT_COLUMNAR_SCALED_H
#define FORMAT_COLUMNAR_SCALED_H

#include <endian.h>

#include "base/bytes.h"
#include "base/number/digits.h"

#define SCALED_MAX_BYTES 512 /* The widest number that can be read. */
#define SCALED_MAX_SCALE 1200

/* Room for the text of a number of this many bytes. */
static inline size_t scaled_text_room(size_t bytes, int scale)
{
    return bytes * 5 / 2 + (size_t)scale + 32;
}

/* Both return the end of the text. The bytes are two's complement, the highest first. */
char *scaled_format(char *out, int64_t units, int scale);
char *scaled_format_bytes(char *out, struct bytes units, int scale);

/* The functions below take text that a cast has brought to the scale, and to a precision that the result can hold. */

#define DEFINE_SCALED_PARSE(name, type)                                                                      \
    static inline type name(struct bytes text, int scale)                                                    \
    {                                                                                                        \
        const char *at = text.data + (*text.data == '-' || *text.data == '+'), *end = text.data + text.size; \
        type units = 0;                                                                                      \
        for (; at < end && is_digit(*at); at++)                                                              \
            units = units * 10 + (*at - '0');                                                                \
        for (at += at<end && * at == '.'; scale> 0; scale--)                                                 \
            units = units * 10 + (at < end && is_digit(*at) ? *at++ - '0' : 0);                              \
        return *text.data == '-' ? -units : units;                                                           \
    }
DEFINE_SCALED_PARSE(scaled_parse, int64_t)
DEFINE_SCALED_PARSE(scaled_parse_128, __int128)

/* Sixteen bytes, the highest first. */
static inline void scaled_put_128(char *out, __int128 units)
{
    uint64_t halves[] = {htobe64((uint64_t)((unsigned __int128)units >> 64)), htobe64((uint64_t)units)};
    memcpy(out, halves, sizeof halves);
}

/* Into `size` bytes. */
void scaled_parse_bytes(struct bytes text, int scale, char *out, size_t size);

/* The fewest bytes that hold every number of this many digits. */
size_t scaled_size(int precision);

#endif
