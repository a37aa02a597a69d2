/* marks.h: finds the few bytes that matter in delimited text, many bytes at a time.
 * SSE2 is part of every x86-64 processor; elsewhere the portable functions do the same with 64-bit words. */
#ifndef FORMAT_TEXT_MARKS_H
#define FORMAT_TEXT_MARKS_H

#include "base/bytes.h"
#include "base/word.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* For the innermost loops, where -O2 would leave a call and spill the caller's state. */
#define ALWAYS_INLINE inline __attribute__((always_inline))

enum { MARK_COUNT = 6, MARK_BLOCK = 64 };

/* Each byte is repeated to fill a vector. */
struct mark_set {
    _Alignas(16) char lanes[MARK_COUNT][16];
};

/* From 1 to MARK_COUNT bytes. */
static inline void mark_set_init(struct mark_set *set, struct bytes marks)
{
    for (size_t i = 0; i < MARK_COUNT; i++)
        memset(set->lanes[i], marks.data[i < marks.size ? i : 0], sizeof set->lanes[i]);
}

/* Bit n says whether byte n of the word is a mark. */
static inline unsigned marks_in_word(const struct mark_set *set, uint64_t word)
{
    const uint64_t low_bits = EACH_BYTE(0x7F);
    uint64_t unequal = UINT64_MAX;
    for (size_t i = 0; i < MARK_COUNT; i++) {
        uint64_t difference = word ^ word_load(set->lanes[i]);
        unequal &= ((difference & low_bits) + low_bits) | difference;
    }
    return (unsigned)(((~unequal & ~low_bits) >> 7) * UINT64_C(0x0102040810204080) >> 56);
}

static inline uint64_t marks_in_block_portable(const struct mark_set *set, const char *block)
{
    uint64_t mask = 0;
    for (size_t i = 0; i < MARK_BLOCK; i += 8)
        mask |= (uint64_t)marks_in_word(set, word_load(block + i)) << i;
    return mask;
}

static inline bool marks_in_pair_portable(const struct mark_set *set, uint64_t first, uint64_t second)
{
    return (marks_in_word(set, first) | marks_in_word(set, second)) != 0;
}

#ifdef __SSE2__
static inline unsigned marks_in_vector(const struct mark_set *set, __m128i bytes)
{
    const __m128i *lanes = (const __m128i *)set->lanes;
    __m128i found = _mm_or_si128(_mm_cmpeq_epi8(bytes, lanes[0]), _mm_cmpeq_epi8(bytes, lanes[1]));
    found = _mm_or_si128(found, _mm_or_si128(_mm_cmpeq_epi8(bytes, lanes[2]), _mm_cmpeq_epi8(bytes, lanes[3])));
    found = _mm_or_si128(found, _mm_or_si128(_mm_cmpeq_epi8(bytes, lanes[4]), _mm_cmpeq_epi8(bytes, lanes[5])));
    return (unsigned)_mm_movemask_epi8(found);
}

/* Bit n says whether byte n of the MARK_BLOCK bytes is a mark. */
static ALWAYS_INLINE uint64_t marks_in_block(const struct mark_set *set, const char *block)
{
    const __m128i *vectors = (const __m128i *)block;
    return marks_in_vector(set, _mm_loadu_si128(vectors)) |
           (uint64_t)marks_in_vector(set, _mm_loadu_si128(vectors + 1)) << 16 |
           (uint64_t)marks_in_vector(set, _mm_loadu_si128(vectors + 2)) << 32 |
           (uint64_t)marks_in_vector(set, _mm_loadu_si128(vectors + 3)) << 48;
}

static inline bool marks_in_pair(const struct mark_set *set, uint64_t first, uint64_t second)
{
    return marks_in_vector(set, _mm_set_epi64x((long long)second, (long long)first)) != 0;
}
#else
#define marks_in_block marks_in_block_portable
#define marks_in_pair marks_in_pair_portable
#endif

/* Copies `size` bytes, and says whether any is a mark. Overlapping moves keep it within both runs of bytes. */
static inline bool copy_and_find_marks(const struct mark_set *set, char *out, const char *in, size_t size)
{
    if (size >= 16) {
        bool found = false;
        for (size_t done = 0, last = size - 16;; done = MIN_OF(done + 16, last)) {
            uint64_t words[2];
            memcpy(words, in + done, 16);
            memcpy(out + done, words, 16);
            found |= marks_in_pair(set, words[0], words[1]);
            if (done == last)
                return found;
        }
    }
    if (size >= 8) {
        memcpy(out, in, 8);
        memcpy(out + size - 8, in + size - 8, 8);
        return marks_in_pair(set, word_load(in), word_load(in + size - 8));
    }
    if (size == 0)
        return false;
    uint32_t first, last;
    if (size >= 4) {
        memcpy(&first, in, 4);
        memcpy(&last, in + size - 4, 4);
        memcpy(out, &first, 4);
        memcpy(out + size - 4, &last, 4);
    } else {
        out[0] = in[0];
        out[size / 2] = in[size / 2];
        out[size - 1] = in[size - 1];
        first = (uint8_t)in[0] * UINT32_C(0x01010000) | (uint8_t)in[size / 2] * UINT32_C(0x0101);
        last = (uint8_t)in[size - 1] * UINT32_C(0x01010101);
    }
    uint64_t word = (uint64_t)first << 32 | last;
    return marks_in_pair(set, word, word);
}

/* Walks the marks of a text that ends with one, after which MARK_BLOCK bytes may be read. */
struct mark_cursor {
    const struct mark_set *set;
    const char *block;
    uint64_t mask;
};

static ALWAYS_INLINE struct mark_cursor marks_from(const struct mark_set *set, const char *start)
{
    return (struct mark_cursor){set, start, marks_in_block(set, start)};
}

static ALWAYS_INLINE const char *marks_next(struct mark_cursor *cursor)
{
    while (cursor->mask == 0) {
        cursor->block += MARK_BLOCK;
        cursor->mask = marks_in_block(cursor->set, cursor->block);
    }
    const char *mark = cursor->block + __builtin_ctzll(cursor->mask);
    cursor->mask &= cursor->mask - 1;
    return mark;
}

/* Forgets the marks before `start`, which is after the last one taken. */
static ALWAYS_INLINE void marks_skip_to(struct mark_cursor *cursor, const char *start)
{
    if (start - cursor->block < MARK_BLOCK)
        cursor->mask &= UINT64_MAX << (start - cursor->block);
    else
        *cursor = marks_from(cursor->set, start);
}

#endif
