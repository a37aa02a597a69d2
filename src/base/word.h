/* word.h: tests on eight bytes at once. A test sets the high bit of the first byte that passes it, and may set those of
 * later bytes. */
#ifndef BASE_WORD_H
#define BASE_WORD_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (uint8_t)(byte))

/* The first byte is the lowest. */
static inline uint64_t word_load(const char *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return le64toh(word);
}

/* `limit` is at most 128. */
static inline uint64_t word_below(uint64_t word, uint8_t limit)
{
    return (word - EACH_BYTE(limit)) & ~word & EACH_BYTE(0x80);
}

static inline uint64_t word_equal(uint64_t word, char byte)
{
    return word_below(word ^ EACH_BYTE(byte), 1);
}

/* The index of the first byte that passed. `marks` is not 0. */
static inline int word_first(uint64_t marks)
{
    return __builtin_ctzll(marks) / 8;
}

/* The first quote, backslash or control character, or `end`: what a JSON string cannot hold as it is. */
static inline const char *find_string_special(const char *at, const char *end, char quote)
{
    for (; end - at >= 8; at += 8) {
        uint64_t word = word_load(at);
        uint64_t marks = word_equal(word, quote) | word_equal(word, '\\') | word_below(word, ' ');
        if (marks)
            return at + word_first(marks);
    }
    while (at < end && *at != quote && *at != '\\' && (unsigned char)*at >= ' ')
        at++;
    return at;
}

#endif
