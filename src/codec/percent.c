#include "codec/percent.h"

#include "codec/hex.h"

size_t percent_decode(char *text, size_t size, enum plus_sign plus)
{
    char *out = text;
    for (size_t i = 0; i < size; i++, out++) {
        if (text[i] == '%' && i + 2 < size && hex_decode((struct bytes){text + i + 1, 2}, out))
            i += 2;
        else
            *out = (char)(plus == PLUS_IS_SPACE && text[i] == '+' ? ' ' : text[i]);
    }
    return (size_t)(out - text);
}

char *percent_decoded(struct arena *arena, struct bytes text, enum plus_sign plus)
{
    char *copy = arena_copy(arena, text.data, text.size);
    if (copy)
        copy[percent_decode(copy, text.size, plus)] = '\0';
    return copy;
}

void percent_encode(struct buf *out, const char *text, const char *kept)
{
    for (; *text; text++) {
        if (is_word(*text) || strchr("-.~", *text) || strchr(kept, *text))
            buf_add_char(out, *text);
        else
            buf_printf(out, "%%%02X", (unsigned char)*text);
    }
}
