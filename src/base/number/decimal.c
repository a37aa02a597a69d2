#include "base/number/decimal.h"

static inline const char *skip_digits(const char *at, const char *end)
{
    while (at < end && is_digit(*at))
        at++;
    return at;
}

static bool parse_word(struct bytes text, struct bytes word, struct decimal *decimal)
{
    decimal->class = bytes_is_any_case(text, "nan") ? DECIMAL_NAN : DECIMAL_INFINITE;
    return decimal->class == DECIMAL_NAN || bytes_is_any_case(word, "infinity") || bytes_is_any_case(word, "inf");
}

static bool parse_exponent(const char *at, const char *end, int32_t *exponent)
{
    if (*at != 'e' && *at != 'E')
        return false;
    at++;
    bool negative = at < end && *at == '-';
    at += at < end && (*at == '-' || *at == '+');
    if (at == end)
        return false;
    int32_t sum = 0;
    for (; at < end; at++) {
        if (!is_digit(*at))
            return false;
        sum = sum * 10 + (*at - '0');
        if (sum > DECIMAL_MAX_EXPONENT)
            return false;
    }
    *exponent = negative ? -sum : sum;
    return true;
}

bool decimal_parse(struct bytes text, struct decimal *decimal)
{
    if (text.size == 0)
        return false;
    const char *at = text.data, *end = at + text.size;
    *decimal = (struct decimal){.negative = *at == '-', .whole = {at, 0}, .fraction = {at, 0}};
    at += *at == '-' || *at == '+';
    if (at<end && * at> '9')
        return parse_word(text, bytes_between(at, end), decimal);
    const char *first = at;
    while (at < end && *at == '0')
        at++;
    decimal->whole = bytes_between(at, skip_digits(at, end));
    at += decimal->whole.size;
    bool has_whole = at > first;
    if (at < end && *at == '.') {
        decimal->fraction = bytes_between(at + 1, skip_digits(at + 1, end));
        at += 1 + decimal->fraction.size;
    }
    return (has_whole || decimal->fraction.size > 0) && (at == end || parse_exponent(at, end, &decimal->exponent));
}

/* The powers of ten of the highest and the lowest digit that is not 0. Zero has INT64_MIN and INT64_MAX. */
static int64_t highest_power(const struct decimal *decimal)
{
    if (decimal->whole.size > 0)
        return (int64_t)decimal->whole.size - 1 + decimal->exponent;
    for (size_t i = 0; i < decimal->fraction.size; i++)
        if (decimal->fraction.data[i] != '0')
            return decimal->exponent - 1 - (int64_t)i;
    return INT64_MIN;
}

static int64_t lowest_power(const struct decimal *decimal)
{
    for (size_t i = decimal->fraction.size; i > 0; i--)
        if (decimal->fraction.data[i - 1] != '0')
            return decimal->exponent - (int64_t)i;
    for (size_t i = decimal->whole.size; i > 0; i--)
        if (decimal->whole.data[i - 1] != '0')
            return decimal->exponent + (int64_t)(decimal->whole.size - i);
    return INT64_MAX;
}

bool decimal_is_zero(const struct decimal *decimal)
{
    return highest_power(decimal) == INT64_MIN;
}

int decimal_digit(const struct decimal *decimal, int64_t power)
{
    int64_t place = power - decimal->exponent;
    if (place >= 0)
        return place < (int64_t)decimal->whole.size ? decimal->whole.data[decimal->whole.size - 1 - place] - '0' : 0;
    return -place <= (int64_t)decimal->fraction.size ? decimal->fraction.data[-place - 1] - '0' : 0;
}

int64_t decimal_whole_digits(const struct decimal *decimal)
{
    int64_t highest = highest_power(decimal);
    return highest < 0 ? 0 : highest + 1;
}

int64_t decimal_written_scale(const struct decimal *decimal)
{
    return MAX_OF((int64_t)decimal->fraction.size - decimal->exponent, 0);
}

int64_t decimal_needed_scale(const struct decimal *decimal)
{
    int64_t lowest = lowest_power(decimal);
    return lowest < 0 ? -lowest : 0;
}

/* Adds one to the digit at `last`. The first digit of the text is a spare 0, which takes the last carry. */
static void increment(char *last)
{
    for (; *last == '9' || *last == '.'; last--)
        if (*last == '9')
            *last = '0';
    ++*last;
}

bool decimal_write(struct buf *out, const struct decimal *decimal, int64_t scale)
{
    bool changed = lowest_power(decimal) < -scale;
    bool round_up = changed && decimal_digit(decimal, -scale - 1) >= 5;
    bool zero = !round_up && highest_power(decimal) < -scale;
    int64_t whole = zero ? 1 : MAX_OF(decimal_whole_digits(decimal), 1);
    char *start = buf_reserve(out, (size_t)(whole + MAX_OF(scale, 0)) + 3);
    if (!start)
        return changed;
    *start = '-';
    start += decimal->negative && !zero;

    char *at = start;
    *at = '0';
    at += round_up;
    for (int64_t power = whole - 1; power >= 0; power--)
        *at++ = (char)('0' + (power >= -scale ? decimal_digit(decimal, power) : 0));
    *at = '.';
    at += scale > 0;
    for (int64_t power = -1; power >= -scale; power--)
        *at++ = (char)('0' + decimal_digit(decimal, power));
    if (round_up) {
        increment(at - 1 + MIN_OF(scale, 0));
        if (*start == '0') {
            at--;
            memmove(start, start + 1, (size_t)(at - start));
        }
    }
    buf_end_at(out, at);
    return changed;
}

/* -2 for -Infinity, the sign of a finite number, 2 for Infinity, 3 for NaN. */
static int rank(const struct decimal *decimal)
{
    if (decimal->class == DECIMAL_NAN)
        return 3;
    int size = decimal->class == DECIMAL_INFINITE ? 2 : !decimal_is_zero(decimal);
    return decimal->negative ? -size : size;
}

int decimal_compare(const struct decimal *a, const struct decimal *b)
{
    int sign = rank(a), other = rank(b);
    if (sign != other || (sign != 1 && sign != -1))
        return (sign > other) - (sign < other);
    int64_t power = highest_power(a), other_power = highest_power(b);
    if (power != other_power)
        return power > other_power ? sign : -sign;
    for (int64_t last = MIN_OF(lowest_power(a), lowest_power(b)); power >= last; power--) {
        int difference = decimal_digit(a, power) - decimal_digit(b, power);
        if (difference)
            return difference > 0 ? sign : -sign;
    }
    return 0;
}

bool decimal_magnitude(const struct decimal *decimal, uint64_t *magnitude)
{
    if (decimal->class != DECIMAL_FINITE || lowest_power(decimal) < 0)
        return false;
    uint64_t sum = 0;
    for (int64_t power = highest_power(decimal); power >= 0; power--)
        if (__builtin_mul_overflow(sum, 10, &sum) || __builtin_add_overflow(sum, decimal_digit(decimal, power), &sum))
            return false;
    *magnitude = sum;
    return true;
}
