#include "codec/base64.h"

#include <openssl/evp.h>

void base64_encode(struct buf *out, struct bytes bytes)
{
    char *room = buf_reserve(out, bytes.size / 3 * 4 + 4);
    if (room)
        out->size += (size_t)EVP_EncodeBlock((unsigned char *)room, (const unsigned char *)bytes.data, (int)bytes.size);
}

static int digit_of(char c)
{
    if (c >= 'A' && c <= 'Z')
        return c - 'A';
    if (c >= 'a' && c <= 'z')
        return c - 'a' + 26;
    if (is_digit(c))
        return c - '0' + 52;
    if (c == '+' || c == '/')
        return c == '+' ? 62 : 63;
    return -1;
}

/* OpenSSL's decoder takes '=' anywhere, and does not say how many bytes were padding. */
bool base64_decode(struct bytes text, char *out, size_t *size)
{
    size_t max_padding = text.size % 4 == 0 ? 2 : 0;
    for (; max_padding > 0 && text.size > 0 && text.data[text.size - 1] == '='; max_padding--)
        text.size--;
    uint32_t bits = 0;
    int held = 0;
    *size = 0;
    for (size_t i = 0; i < text.size; i++) {
        int digit = digit_of(text.data[i]);
        if (digit < 0)
            return false;
        bits = bits << 6 | (uint32_t)digit;
        held += 6;
        if (held >= 8) {
            held -= 8;
            out[(*size)++] = (char)(bits >> held);
        }
    }
    return held < 6;
}
