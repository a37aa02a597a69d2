#include "base/utf8.h"

#include "base/word.h"

static inline bool is_tail(unsigned char byte)
{
    return (byte & 0xC0) == 0x80;
}

/* The size of the character at a byte that is not ASCII; 0 if it is not valid. */
static inline size_t sequence_size(const unsigned char *at, size_t left)
{
    unsigned lead = at[0];
    if (lead < 0xE0)
        return lead >= 0xC2 && left >= 2 && is_tail(at[1]) ? 2 : 0;
    if (left < 3 || !is_tail(at[1]) || !is_tail(at[2]))
        return 0;
    unsigned start = lead << 8 | at[1];
    if (lead < 0xF0)
        return start >= 0xE0A0 && (start < 0xEDA0 || lead > 0xED) ? 3 : 0;
    return left >= 4 && is_tail(at[3]) && start >= 0xF090 && start < 0xF490 ? 4 : 0;
}

static inline size_t skip_ascii(struct bytes text, size_t at)
{
    for (; text.size - at >= 32; at += 32) {
        const char *block = text.data + at;
        if ((word_load(block) | word_load(block + 8) | word_load(block + 16) | word_load(block + 24)) & EACH_BYTE(0x80))
            break;
    }
    for (; text.size - at >= 8; at += 8) {
        uint64_t marks = word_load(text.data + at) & EACH_BYTE(0x80);
        if (marks)
            return at + (size_t)word_first(marks);
    }
    if (text.size >= 8 && !(word_load(text.data + text.size - 8) & EACH_BYTE(0x80)))
        return text.size;
    while (at < text.size && (unsigned char)text.data[at] < 0x80)
        at++;
    return at;
}

size_t utf8_valid_prefix(struct bytes text)
{
    const unsigned char *data = (const unsigned char *)text.data;
    size_t at = 0;
    while (at < text.size) {
        if (data[at] < 0x80) {
            at = skip_ascii(text, at);
            continue;
        }
        size_t size = sequence_size(data + at, text.size - at);
        if (size == 0)
            break;
        at += size;
    }
    return at;
}

bool utf8_is_cut(struct bytes text)
{
    if (text.size == 0 || text.size > 3 || (unsigned char)text.data[0] < 0x80)
        return false;
    /* Every lead byte takes the lowest or the highest tail after it. */
    unsigned char low[4] = {0, 0x80, 0x80, 0x80}, high[4] = {0, 0xBF, 0xBF, 0xBF};
    memcpy(low, text.data, text.size);
    memcpy(high, text.data, text.size);
    return sequence_size(low, 4) > text.size || sequence_size(high, 4) > text.size;
}

static inline size_t characters_in_word(const char *at)
{
    uint64_t word = word_load(at);
    uint64_t tails = (word >> 7) & ~(word >> 6) & EACH_BYTE(1);
    return 8 - (size_t)(tails * EACH_BYTE(1) >> 56);
}

size_t utf8_length(struct bytes text)
{
    size_t length = 0, at = 0;
    for (; text.size - at >= 8; at += 8)
        length += characters_in_word(text.data + at);
    for (; at < text.size; at++)
        length += !is_tail((unsigned char)text.data[at]);
    return length;
}

size_t utf8_offset(struct bytes text, size_t code_points)
{
    size_t at = 0;
    for (; code_points >= 8 && text.size - at >= 8; at += 8)
        code_points -= characters_in_word(text.data + at);
    for (; at < text.size; at++)
        if (!is_tail((unsigned char)text.data[at]) && code_points-- == 0)
            break;
    return at;
}

char *utf8_put(char *out, uint32_t code_point)
{
    static const unsigned char leads[] = {0, 0xC0, 0xE0, 0xF0};
    int tails = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    *out++ = (char)(leads[tails] | code_point >> 6 * tails);
    while (tails-- > 0)
        *out++ = (char)(0x80 | (code_point >> 6 * tails & 0x3F));
    return out;
}

uint32_t utf8_take(struct bytes *text)
{
    uint32_t code_point = (unsigned char)text->data[0];
    size_t size = 1U + (code_point >= 0xC0) + (code_point >= 0xE0) + (code_point >= 0xF0);
    if (size > 1)
        code_point &= 0x7FU >> size;
    for (size_t i = 1; i < size; i++)
        code_point = code_point << 6 | (text->data[i] & 0x3F);
    text->data += size;
    text->size -= size;
    return code_point;
}
