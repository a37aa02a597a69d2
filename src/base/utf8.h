/* utf8.h: UTF-8 as RFC 3629 defines it: no surrogates, no overlong forms, nothing above U+10FFFF. */
#ifndef BASE_UTF8_H
#define BASE_UTF8_H

#include "rowferry/value.h"

/* The size of the longest prefix that is valid and ends between characters. */
size_t utf8_valid_prefix(struct bytes text);

static inline bool utf8_valid(struct bytes text)
{
    return utf8_valid_prefix(text) == text.size;
}

/* These two take valid text. */
size_t utf8_length(struct bytes text);                     /* In code points. */
size_t utf8_offset(struct bytes text, size_t code_points); /* Bytes before that code point; the size if beyond. */

/* Writes at most 4 bytes, and returns their end. */
char *utf8_put(char *out, uint32_t code_point);

/* Takes the first character off valid text that is not empty. */
uint32_t utf8_take(struct bytes *text);

/* Whether the bytes are the start of a character that more bytes could complete. */
bool utf8_is_cut(struct bytes text);

#endif
