/* hex.h: bytes from pairs of hexadecimal digits. buf_add_hex writes them. */
#ifndef CODEC_HEX_H
#define CODEC_HEX_H

#include "base/bytes.h"

/* Writes half as many bytes as `digits` has. False if their number is odd, or one of them is no digit. */
static inline bool hex_decode(struct bytes digits, char *out)
{
    for (size_t i = 0; i + 1 < digits.size; i += 2) {
        int high = hex_value(digits.data[i]), low = hex_value(digits.data[i + 1]);
        if (high < 0 || low < 0)
            return false;
        *out++ = (char)(high * 16 + low);
    }
    return digits.size % 2 == 0;
}

#endif
