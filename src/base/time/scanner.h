/* scanner.h: a position in a short text, for the parsers of dates and zones. A scan that fails does not move it. */
#ifndef BASE_TIME_SCANNER_H
#define BASE_TIME_SCANNER_H

#include "base/bytes.h"
#include "base/number/digits.h"

struct scanner {
    const char *at, *end;
};

static inline struct scanner scanner_of(struct bytes text)
{
    return text.size > 0 ? (struct scanner){text.data, text.data + text.size} : (struct scanner){0};
}

static inline bool scan_done(const struct scanner *in)
{
    return in->at == in->end;
}

static inline bool scan_char(struct scanner *in, char wanted)
{
    if (scan_done(in) || *in->at != wanted)
        return false;
    in->at++;
    return true;
}

/* In any case. `text` is not empty. */
static inline bool scan_text(struct scanner *in, const char *text)
{
    size_t size = strlen(text);
    if (scan_done(in) || (size_t)(in->end - in->at) < size || strncasecmp(in->at, text, size) != 0)
        return false;
    in->at += size;
    return true;
}

/* How many digits come next. */
static inline size_t digits_ahead(const struct scanner *in)
{
    const char *at = in->at;
    while (at != in->end && is_digit(*at))
        at++;
    return at == in->at ? 0 : (size_t)(at - in->at);
}

/* As many digits as there are, from `least` to `most`, which is at most 9. */
static inline bool scan_number(struct scanner *in, int least, int most, int *value)
{
    const char *at = in->at;
    int sum = 0, count = 0;
    for (; count < most && at != in->end && is_digit(*at); count++)
        sum = sum * 10 + (*at++ - '0');
    if (count < least)
        return false;
    in->at = at;
    *value = sum;
    return true;
}

/* The digits after a point. Those after the ninth must be zeros, and are taken. */
static inline bool scan_fraction(struct scanner *in, uint32_t *nanos)
{
    const char *first = in->at;
    int value;
    if (!scan_number(in, 1, 9, &value))
        return false;
    *nanos = (uint32_t)((uint64_t)value * powers_of_ten[9 - (in->at - first)]);
    while (scan_char(in, '0'))
        continue;
    return true;
}

#endif
