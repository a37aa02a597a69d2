#include "data/uuid.h"

#include "base/bytes.h"

bool uuid_parse(struct bytes text, char octets[UUID_SIZE])
{
    const char *at = text.data;
    const char *end = at + text.size;
    if (text.size > 2 && at[0] == '{' && end[-1] == '}') {
        at++;
        end--;
    }
    for (int i = 0; i < UUID_SIZE; i++, at += 2) {
        at += i > 0 && at < end && *at == '-';
        if (end - at < 2 || hex_value(at[0]) < 0 || hex_value(at[1]) < 0)
            return false;
        octets[i] = (char)(hex_value(at[0]) * 16 + hex_value(at[1]));
    }
    return at == end;
}

void uuid_format(char text[UUID_TEXT_SIZE], const char octets[UUID_SIZE])
{
    static const char digits[] = "0123456789abcdef";
    for (int i = 0; i < UUID_SIZE; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10)
            *text++ = '-';
        *text++ = digits[(unsigned char)octets[i] >> 4];
        *text++ = digits[octets[i] & 15];
    }
}
