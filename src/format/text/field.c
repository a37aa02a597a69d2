#include "format/text/field.h"

#include "base/utf8.h"

enum { HIGH_SURROGATE = 0xD800, LOW_SURROGATE = 0xDC00, SURROGATES = 0x400 };

struct bytes field_trim(struct bytes text, unsigned flags)
{
    if (flags & SPAN_QUOTED)
        return text;
    const char *start = text.data, *end = start + text.size;
    while (start < end && is_padding(*start))
        start++;
    while (start < end && is_padding(end[-1]))
        end--;
    /* Padding after an odd number of backslashes is escaped, and so is data. */
    const char *backslashes = end;
    while ((flags & SPAN_ESCAPED) && start < backslashes && backslashes[-1] == '\\')
        backslashes--;
    return bytes_between(start, end + ((end - backslashes) % 2 == 1 && end < text.data + text.size));
}

/* Takes from `least` to `most` digits. */
static bool take_number(const char **at, const char *end, int radix, int least, int most, uint32_t *number)
{
    int count = 0;
    for (*number = 0; count < most && *at < end && hex_value(**at) >= 0 && hex_value(**at) < radix; count++)
        *number = *number * (uint32_t)radix + (uint32_t)hex_value(*(*at)++);
    return count >= least;
}

/* After "\u": one UTF-16 unit, or a pair of them. */
static bool take_utf16(const char **at, const char *end, uint32_t *code_point)
{
    if (!take_number(at, end, 16, 4, 4, code_point) || *code_point - LOW_SURROGATE < SURROGATES)
        return false;
    if (*code_point - HIGH_SURROGATE >= SURROGATES)
        return true;
    if (end - *at < 2 || memcmp(*at, "\\u", 2) != 0)
        return false;
    *at += 2;
    uint32_t low;
    if (!take_number(at, end, 16, 4, 4, &low) || low - LOW_SURROGATE >= SURROGATES)
        return false;
    *code_point = 0x10000 + (*code_point - HIGH_SURROGATE) * SURROGATES + (low - LOW_SURROGATE);
    return true;
}

/* `*at` is after the backslash. Returns the end of the output, or NULL. */
static char *take_escape(const char **at, const char *end, char *out)
{
    static const char letters[] = "nrtbfeva", meanings[] = "\n\r\t\b\f\x1B\v\a";
    uint32_t code_point;
    if (take_number(at, end, 8, 1, 3, &code_point))
        return utf8_put(out, code_point);
    char letter = *(*at)++;
    if (letter == 'u')
        return take_utf16(at, end, &code_point) ? utf8_put(out, code_point) : NULL;
    if (letter == 'x')
        return take_number(at, end, 16, 2, 2, &code_point) ? utf8_put(out, code_point) : NULL;
    const char *known = memchr(letters, letter, sizeof letters - 1);
    *out = *(known ? &meanings[known - letters] : &letter);
    return out + 1;
}

bool field_unescape(const struct dialect *dialect, struct bytes *text, char *out)
{
    const char *at = text->data, *end = at + text->size;
    const int escape = dialect->backslashes ? '\\' : dialect->quote;
    char *next = out;
    while (next && at < end) {
        char c = *at++;
        if (c != escape || at == end)
            *next++ = c;
        else if (dialect->backslashes)
            next = take_escape(&at, end, next);
        else
            *next++ = *at++;
    }
    if (next)
        *text = bytes_between(out, next);
    return next != NULL;
}
