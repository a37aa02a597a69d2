/* The shortest digits of a binary number, by Giulietti's Schubfach method: scale the interval of numbers that round to
 * it by one power of ten, so that the interval holds at least one integer and at most one multiple of ten. */
#include "base/number/number.h"

#include "base/number/digits.h"
#include "base/number/wide_power.h"

enum { PLAIN_LIMIT = 15 };

/* digits times ten to the exponent */
struct scaled {
    uint64_t digits;
    int exponent;
};

/* The lowest bit is set when the product is not whole, which keeps every comparison with an even number exact. */
static inline uint64_t scale_to_odd(uint128 power, uint64_t value)
{
    uint128 product = wide_multiply(power, value);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

/* The shortest digits of significand * 2^exponent. `lopsided` marks a power of two, whose neighbour below is nearer
 * than the one above. */
static inline struct scaled shortest(uint64_t significand, int exponent, bool lopsided)
{
    int tens = (exponent * 1262611 - (lopsided ? 524031 : 0)) >> 22; /* floor(log10 of the interval's width) */
    int shift = exponent + floor_log2_of_power(-tens) + 1;
    uint128 power = wide_power(-tens);
    uint64_t open = significand & 1; /* Ties round to even, so an odd number does not own its interval's ends. */

    /* The three numbers are in quarters of a unit. */
    uint64_t low = scale_to_odd(power, (4 * significand - 2 + lopsided) << shift) + open;
    uint64_t middle = scale_to_odd(power, 4 * significand << shift);
    uint64_t high = scale_to_odd(power, (4 * significand + 2) << shift) - open;

    uint64_t below = middle / 4, coarse = below / 10;
    bool down = low <= 40 * coarse, up = 40 * coarse + 40 <= high;
    if (coarse > 0 && down != up)
        return (struct scaled){coarse + up, tens + 1};
    down = low <= 4 * below;
    up = 4 * below + 4 <= high;
    if (down == up)
        up = middle + (below & 1) > 4 * below + 2;
    return (struct scaled){below + up, tens};
}

static inline void drop_zeros(struct scaled *number, uint64_t unit, int zeros)
{
    if (number->digits % unit == 0) {
        number->digits /= unit;
        number->exponent += zeros;
    }
}

static char *put_scaled(char *out, struct scaled number)
{
    if (number.digits % 10 == 0) {
        drop_zeros(&number, 100000000, 8);
        drop_zeros(&number, 100000000, 8);
        drop_zeros(&number, 10000, 4);
        drop_zeros(&number, 100, 2);
        drop_zeros(&number, 10, 1);
    }
    int count = digit_count(number.digits);
    int whole = count + number.exponent;
    if (whole > PLAIN_LIMIT || whole <= -PLAIN_LIMIT) {
        char *end = put_digits(out + 1, number.digits, count);
        out[0] = out[1];
        out[1] = '.';
        end -= count == 1;
        *end = 'e';
        return int_format(end + 1, whole - 1);
    }
    if (whole >= count)
        return put_digits(out, number.digits * powers_of_ten[number.exponent], whole);
    if (whole <= 0)
        return put_digits(put_text(out, "0."), number.digits, -number.exponent);
    char *end = put_digits(out + 1, number.digits, count);
    char carried = '.';
    for (int i = whole; i >= 0; i--) {
        char moved = out[i];
        out[i] = carried;
        carried = moved;
    }
    return end;
}

static inline char *put_binary(char *out, uint64_t bits, int fraction_bits, int exponent_bits)
{
    uint64_t hidden = UINT64_C(1) << fraction_bits, fraction = bits & (hidden - 1);
    int all_ones = (1 << exponent_bits) - 1, biased = (int)(bits >> fraction_bits) & all_ones;
    if (biased == all_ones && fraction)
        return put_text(out, "NaN");
    *out = '-';
    out += bits >> (fraction_bits + exponent_bits);
    if (biased == all_ones)
        return put_text(out, "Infinity");
    if (biased == 0 && fraction == 0)
        return put_text(out, "0");
    int exponent = (biased ? biased : 1) - all_ones / 2 - fraction_bits;
    return put_scaled(out, shortest(biased ? fraction | hidden : fraction, exponent, fraction == 0 && biased > 1));
}

char *double_format(char *out, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return put_binary(out, bits, 52, 11);
}

char *float_format(char *out, float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return put_binary(out, bits, 23, 8);
}
