#include "base/number/number.h"

#include "base/number/digits.h"

const char digit_pairs[201] = "00010203040506070809101112131415161718192021222324252627282930313233343536373839"
                              "40414243444546474849505152535455565758596061626364656667686970717273747576777879"
                              "8081828384858687888990919293949596979899";

const uint64_t powers_of_ten[20] = {
    1U,
    10U,
    100U,
    1000U,
    10000U,
    100000U,
    1000000U,
    10000000U,
    100000000U,
    1000000000U,
    10000000000U,
    100000000000U,
    1000000000000U,
    10000000000000U,
    100000000000000U,
    1000000000000000U,
    10000000000000000U,
    100000000000000000U,
    1000000000000000000U,
    10000000000000000000U,
};

char *uint_format(char *out, uint64_t value)
{
    return put_digits(out, value, digit_count(value));
}

char *int_format(char *out, int64_t value)
{
    *out = '-';
    return value < 0 ? uint_format(out + 1, -(uint64_t)value) : uint_format(out, (uint64_t)value);
}

static inline bool magnitude_parse(struct bytes text, bool *negative, uint64_t *magnitude)
{
    const char *at = text.data, *end = at + text.size;
    *negative = at < end && *at == '-';
    at += at < end && (*at == '-' || *at == '+');
    if (at == end)
        return false;
    uint64_t sum = 0;
    for (const char *safe_end = end - at > 19 ? at + 19 : end; at < safe_end; at++) {
        unsigned digit = (unsigned char)*at - (unsigned)'0';
        if (digit > 9)
            return false;
        sum = sum * 10 + digit;
    }
    for (; at < end; at++) {
        unsigned digit = (unsigned char)*at - (unsigned)'0';
        if (digit > 9 || __builtin_mul_overflow(sum, 10, &sum) || __builtin_add_overflow(sum, digit, &sum))
            return false;
    }
    *magnitude = sum;
    return true;
}

bool int_parse(struct bytes text, int64_t *value)
{
    bool negative;
    uint64_t magnitude;
    if (!magnitude_parse(text, &negative, &magnitude) || magnitude > (uint64_t)INT64_MAX + negative)
        return false;
    *value = (int64_t)(negative ? -magnitude : magnitude);
    return true;
}

bool uint_parse(struct bytes text, uint64_t *value)
{
    bool negative;
    uint64_t magnitude;
    if (!magnitude_parse(text, &negative, &magnitude) || (negative && magnitude > 0))
        return false;
    *value = magnitude;
    return true;
}
