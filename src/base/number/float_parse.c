/* Decimal text to the nearest binary number, in three steps of rising cost: one exact operation, a 128-bit product
 * that is not close to a tie, and the C library. */
#include "base/number/number.h"

#include <math.h>
#include <stdlib.h>

#include "base/number/decimal.h"
#include "base/number/digits.h"
#include "base/number/wide_power.h"

/* No tie between two doubles has more than 768 significant digits. */
enum { DECIDING_DIGITS = 800, EXACT_DIGITS = 19 };

static bool short_form(const struct decimal *decimal, uint64_t *digits, int *power)
{
    if (decimal->whole.size + decimal->fraction.size > EXACT_DIGITS)
        return false;
    uint64_t sum = 0;
    for (size_t i = 0; i < decimal->whole.size; i++)
        sum = sum * 10 + (uint64_t)(decimal->whole.data[i] - '0');
    for (size_t i = 0; i < decimal->fraction.size; i++)
        sum = sum * 10 + (uint64_t)(decimal->fraction.data[i] - '0');
    *digits = sum;
    *power = decimal->exponent - (int)decimal->fraction.size;
    return true;
}

/* Rounds digits * 10^power by one 128-bit product. False where that cannot decide: near a tie, and outside the normal
 * numbers. */
static inline bool nearest_bits(uint64_t digits, int power, int fraction_bits, int bias, uint64_t *bits)
{
    if (digits == 0 || power < WIDE_POWER_MIN || power > WIDE_POWER_MAX)
        return false;
    int zeros = __builtin_clzll(digits);
    /* The product is off by less than one in its last bit. */
    uint128 product = wide_multiply(wide_power(power), digits << zeros);
    int top = (int)(product >> 127);
    int dropped = 126 + top - fraction_bits;
    uint128 half = (uint128)1 << (dropped - 1), rest = product & (2 * half - 1);
    int biased = floor_log2_of_power(power) + 63 + top - zeros + bias;
    if (rest - (half - 2) <= 4 || biased < 1 || biased >= 2 * bias)
        return false;
    /* The hidden bit adds one to the exponent, and so does a carry out of the rounding. */
    *bits = ((uint64_t)(biased - 1) << fraction_bits) + (uint64_t)(product >> dropped) + (rest > half);
    return true;
}

/* Digits and an exponent, with no point, so that the locale plays no part. */
static void bounded_form(const struct decimal *decimal, char *out)
{
    int64_t last = (int64_t)decimal->exponent - (int64_t)decimal->fraction.size;
    int64_t power = (int64_t)decimal->exponent + (int64_t)decimal->whole.size - 1;
    while (power >= last && decimal_digit(decimal, power) == 0)
        power--;
    for (int i = 0; i < DECIDING_DIGITS && power >= last; i++)
        *out++ = (char)('0' + decimal_digit(decimal, power--));
    bool more = false;
    for (int64_t i = power; i >= last && !more; i--)
        more = decimal_digit(decimal, i) != 0;
    out = put_text(out, more ? "1e" : "0e");
    *int_format(out, power) = '\0';
}

static bool library_parse(const struct decimal *decimal, bool single, double *magnitude)
{
    if (decimal->class != DECIMAL_FINITE) {
        *magnitude = decimal->class == DECIMAL_NAN ? NAN : INFINITY;
        return true;
    }
    char text[DECIDING_DIGITS + 2 * NUMBER_TEXT_MAX];
    bounded_form(decimal, text);
    *magnitude = single ? strtof(text, NULL) : strtod(text, NULL);
    return !isinf(*magnitude) && (*magnitude != 0 || decimal_is_zero(decimal));
}

bool double_parse(struct bytes text, double *value)
{
    struct decimal decimal;
    if (!decimal_parse(text, &decimal))
        return false;
    uint64_t digits = 0, bits;
    int power = 0;
    double magnitude;
    bool is_short = decimal.class == DECIMAL_FINITE && short_form(&decimal, &digits, &power);
    if (is_short && digits <= UINT64_C(1) << 53 && power <= 0 && power >= -18)
        magnitude = (double)(int64_t)digits / (double)(int64_t)powers_of_ten[-power];
    else if (is_short && nearest_bits(digits, power, 52, 1023, &bits))
        memcpy(&magnitude, &bits, sizeof magnitude);
    else if (!library_parse(&decimal, false, &magnitude))
        return false;
    *value = decimal.negative ? -magnitude : magnitude;
    return true;
}

bool float_parse(struct bytes text, float *value)
{
    struct decimal decimal;
    if (!decimal_parse(text, &decimal))
        return false;
    uint64_t digits = 0, bits;
    int power = 0;
    float magnitude;
    double widened;
    bool is_short = decimal.class == DECIMAL_FINITE && short_form(&decimal, &digits, &power);
    if (is_short && digits <= 1U << 24 && power <= 0 && power >= -10)
        magnitude = (float)(int64_t)digits / (float)(int64_t)powers_of_ten[-power];
    else if (is_short && nearest_bits(digits, power, 23, 127, &bits))
        memcpy(&magnitude, &(uint32_t){(uint32_t)bits}, sizeof magnitude);
    else if (library_parse(&decimal, true, &widened))
        magnitude = (float)widened;
    else
        return false;
    *value = decimal.negative ? -magnitude : magnitude;
    return true;
}
