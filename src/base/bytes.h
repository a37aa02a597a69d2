/* bytes.h: small helpers for borrowed bytes and C strings. Letter case means ASCII's.
 *
 * This folder holds what all others use: errors, arenas, buffers, the log, threads and secrets. It knows nothing of
 * rows or jobs. */
#ifndef BASE_BYTES_H
#define BASE_BYTES_H

#include <string.h>
#include <strings.h>

#include "rowferry/value.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define MAX_OF(a, b) ((a) > (b) ? (a) : (b))
/* For "%.*s". */
#define BYTES_ARGS(bytes) (int)(bytes).size, (bytes).data

static inline struct bytes bytes_of(const char *text)
{
    return (struct bytes){text, strlen(text)};
}

static inline struct bytes bytes_between(const char *start, const char *end)
{
    return (struct bytes){start, (size_t)(end - start)};
}

static inline bool bytes_equal(struct bytes a, struct bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool bytes_is(struct bytes bytes, const char *text)
{
    return bytes_equal(bytes, bytes_of(text));
}

static inline bool bytes_is_any_case(struct bytes bytes, const char *text)
{
    return bytes.size == strlen(text) && strncasecmp(bytes.data, text, bytes.size) == 0;
}

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

/* A letter, a digit or an underscore. */
static inline bool is_word(char c)
{
    return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/* -1 if `c` is no hexadecimal digit. */
static inline int hex_value(char c)
{
    if (is_digit(c))
        return c - '0';
    int lower = c | 0x20;
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

static inline struct bytes bytes_trim(struct bytes bytes)
{
    while (bytes.size > 0 && is_space(bytes.data[bytes.size - 1]))
        bytes.size--;
    while (bytes.size > 0 && is_space(bytes.data[0])) {
        bytes.data++;
        bytes.size--;
    }
    return bytes;
}

/* Takes the part before the next separator off `rest`. Empty input has one empty part; false after the last. */
static inline bool bytes_next_part(struct bytes *rest, char separator, struct bytes *part)
{
    if (!rest->data)
        return false;
    const char *found = memchr(rest->data, separator, rest->size);
    *part = found ? bytes_between(rest->data, found) : *rest;
    *rest = found ? bytes_between(found + 1, rest->data + rest->size) : (struct bytes){0};
    return true;
}

/* Whether `word` is one of `words`, which have spaces between them. */
static inline bool word_is_in(const char *word, const char *words)
{
    for (struct bytes rest = bytes_of(words), part; bytes_next_part(&rest, ' ', &part);)
        if (bytes_is(part, word))
            return true;
    return false;
}

static inline bool word_is_in_any_case(const char *word, const char *words)
{
    for (struct bytes rest = bytes_of(words), part; bytes_next_part(&rest, ' ', &part);)
        if (bytes_is_any_case(part, word))
            return true;
    return false;
}

static inline bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool starts_with_any_case(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool is_blank(const char *text)
{
    return !text || bytes_trim(bytes_of(text)).size == 0;
}

#endif
