#include "format/text/number_style.h"

#include "base/time/scanner.h"

enum { GROUP_DIGITS = 3 };

static char *take_digits(struct scanner *in, size_t count, char *out)
{
    for (; count > 0; count--)
        *out++ = *in->at++;
    return out;
}

static bool take_separator(struct scanner *in, struct bytes group)
{
    if (group.size == 0 || (size_t)(in->end - in->at) < group.size || memcmp(in->at, group.data, group.size) != 0)
        return false;
    in->at += group.size;
    return true;
}

bool number_style_respell(struct number_style style, struct bytes *text, char *out)
{
    struct scanner in = scanner_of(*text);
    if (scan_done(&in))
        return true;
    char *next = take_digits(&in, *in.at == '-' || *in.at == '+', out);
    size_t leading = digits_ahead(&in);
    bool groups = leading >= 1 && leading <= GROUP_DIGITS && *in.at != '0';
    next = take_digits(&in, leading, next);
    while (take_separator(&in, style.group)) {
        if (!groups || digits_ahead(&in) != GROUP_DIGITS)
            return false;
        next = take_digits(&in, GROUP_DIGITS, next);
    }
    if (scan_char(&in, style.point))
        *next++ = '.';
    for (; !scan_done(&in); in.at++) {
        if (*in.at == '.' || *in.at == ',')
            return false;
        *next++ = *in.at;
    }
    *text = bytes_between(out, next);
    return true;
}
