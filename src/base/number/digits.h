/* digits.h: writes decimal digits two at a time, for the formatters of numbers and dates. */
#ifndef BASE_NUMBER_DIGITS_H
#define BASE_NUMBER_DIGITS_H

#include <stdint.h>
#include <string.h>

extern const char digit_pairs[201];
extern const uint64_t powers_of_ten[20];

/* `value` is below 100. */
static inline char *put_two_digits(char *out, unsigned value)
{
    memcpy(out, digit_pairs + (size_t)2 * value, 2);
    return out + 2;
}

static inline int digit_count(uint64_t value)
{
    int guess = (64 - __builtin_clzll(value | 1)) * 1233 >> 12; /* 1233/4096 is just under log10(2). */
    return guess + ((value | 1) >= powers_of_ten[guess]);
}

/* Exactly `count` digits, with zeros in front. `value` must fit. */
static inline char *put_digits(char *out, uint64_t value, int count)
{
    int left = count;
    for (; left >= 2; left -= 2, value /= 100)
        put_two_digits(out + left - 2, (unsigned)(value % 100));
    if (left)
        *out = (char)('0' + value);
    return out + count;
}

/* At least `least` digits. */
static inline char *put_padded(char *out, uint64_t value, int least)
{
    int count = digit_count(value);
    return put_digits(out, value, count > least ? count : least);
}

static inline char *put_text(char *out, const char *text)
{
    return mempcpy(out, text, strlen(text));
}

#endif
