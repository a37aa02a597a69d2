#include "format/columnar/scaled.h"

#include <math.h>

#include "base/number/decimal.h"

enum { LIMB_DIGITS = 9, LIMB_BASE = 1000000000, MAX_LIMBS = SCALED_MAX_BYTES / 4 };

static char *put_with_point(char *out, struct bytes digits, size_t scale)
{
    size_t whole = digits.size > scale ? digits.size - scale : 0, fraction = digits.size - whole;
    out = whole > 0 ? mempcpy(out, digits.data, whole) : put_text(out, "0");
    if (scale == 0)
        return out;
    *out++ = '.';
    memset(out, '0', scale - fraction);
    return mempcpy(out + scale - fraction, digits.data + whole, fraction);
}

char *scaled_format(char *out, int64_t units, int scale)
{
    uint64_t magnitude = units < 0 ? -(uint64_t)units : (uint64_t)units;
    *out = '-';
    out += units < 0;
    int count = MAX_OF(digit_count(magnitude), scale + 1), whole = count - scale;
    /* The fraction is written one place to the right, so only the few whole digits have to move back. */
    put_digits(out + (scale > 0), magnitude, count);
    if (scale == 0)
        return out + count;
    for (int i = 0; i < whole; i++)
        out[i] = out[i + 1];
    out[whole] = '.';
    return out + count + 1;
}

static void negate(uint32_t *limbs, size_t count)
{
    bool carry = true;
    for (size_t i = 0; i < count; i++) {
        limbs[i] = ~limbs[i] + carry;
        carry = carry && limbs[i] == 0;
    }
}

char *scaled_format_bytes(char *out, struct bytes units, int scale)
{
    bool negative = units.size > 0 && (*units.data & 0x80);
    uint8_t fill = negative ? 0xFF : 0;
    while (units.size > 8 && (uint8_t)units.data[0] == fill && (units.data[1] & 0x80) == (fill & 0x80))
        units = (struct bytes){units.data + 1, units.size - 1};
    if (units.size <= 8) {
        uint64_t word = -(uint64_t)negative;
        for (size_t i = 0; i < units.size; i++)
            word = word << 8 | (uint8_t)units.data[i];
        return scaled_format(out, (int64_t)word, scale);
    }
    uint32_t limbs[MAX_LIMBS]; /* The lowest first. */
    size_t count = (units.size + 3) / 4;
    for (size_t i = 0; i < count; i++) {
        limbs[i] = 0;
        for (size_t place = 4 * i + 4; place-- > 4 * i;)
            limbs[i] = limbs[i] << 8 | (place < units.size ? (uint8_t)units.data[units.size - 1 - place] : fill);
    }
    if (negative) {
        negate(limbs, count);
        *out++ = '-';
    }
    char digits[SCALED_MAX_BYTES * 5 / 2 + LIMB_DIGITS], *end = digits + sizeof digits, *first = end;
    while (count > 0) {
        uint64_t rest = 0;
        for (size_t i = count; i-- > 0; rest %= LIMB_BASE) {
            rest = rest << 32 | limbs[i];
            limbs[i] = (uint32_t)(rest / LIMB_BASE);
        }
        while (count > 0 && limbs[count - 1] == 0)
            count--;
        int width = count > 0 ? LIMB_DIGITS : digit_count(rest);
        put_digits(first -= width, rest, width);
    }
    return put_with_point(out, bytes_between(first, end), (size_t)scale);
}

void scaled_parse_bytes(struct bytes text, int scale, char *out, size_t size)
{
    if (size <= sizeof(__int128)) {
        unsigned __int128 units = (unsigned __int128)scaled_parse_128(text, scale);
        for (size_t i = size; i-- > 0; units >>= 8)
            out[i] = (char)units;
        return;
    }
    uint32_t limbs[MAX_LIMBS] = {0};
    size_t count = (size + 3) / 4;
    struct decimal decimal = {0};
    bool parsed = decimal_parse(text, &decimal);
    for (int64_t power = decimal_whole_digits(&decimal) - 1; parsed && power >= -scale; power--) {
        uint64_t carry = (uint64_t)decimal_digit(&decimal, power);
        for (size_t i = 0; i < count; i++, carry >>= 32) {
            carry += (uint64_t)limbs[i] * 10;
            limbs[i] = (uint32_t)carry;
        }
    }
    if (decimal.negative)
        negate(limbs, count);
    for (size_t place = 0; place < size; place++)
        out[size - 1 - place] = (char)(limbs[place / 4] >> 8 * (place % 4));
}

size_t scaled_size(int precision)
{
    return (size_t)ceil((precision * log2(10) + 1) / 8);
}
