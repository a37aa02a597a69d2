#include "cli/display/text.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/printable.h"

struct phrase text_count(uint64_t count)
{
    struct phrase phrase = {0};
    char digits[24];
    int size = snprintf(digits, sizeof digits, "%" PRIu64, count);
    char *out = phrase.text;
    for (int i = 0; i < size; i++) {
        if (i > 0 && (size - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return phrase;
}

struct phrase text_size(double bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB"};
    size_t unit = 0;
    for (; bytes >= 999.95 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1000;
    struct phrase phrase;
    (void)snprintf(phrase.text, sizeof phrase.text, "%.*f %s", unit > 0, bytes, units[unit]);
    return phrase;
}

struct phrase text_duration(double seconds)
{
    struct phrase phrase;
    int whole = (int)MIN_OF(seconds, INT32_MAX);
    if (whole < 60)
        (void)snprintf(phrase.text, sizeof phrase.text, "%.*f s", whole < 10 ? 2 : 0, seconds);
    else if (whole < 3600)
        (void)snprintf(phrase.text, sizeof phrase.text, "%d min %d s", whole / 60, whole % 60);
    else
        (void)snprintf(phrase.text, sizeof phrase.text, "%d h %d min", whole / 3600, whole / 60 % 60);
    return phrase;
}

/* East Asian wide characters and emoji. wcwidth would need a UTF-8 locale, which a server often lacks. */
static bool is_wide(uint32_t code_point)
{
    static const uint32_t ranges[][2] = {{0x1100, 0x115F}, {0x2E80, 0xA4CF},   {0xAC00, 0xD7A3},  {0xF900, 0xFAFF},
                                         {0xFF00, 0xFF60}, {0x1F300, 0x1FAFF}, {0x20000, 0x3FFFD}};
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        if (code_point >= ranges[i][0] && code_point <= ranges[i][1])
            return true;
    return false;
}

/* Takes one character off *at, and returns its width. */
static size_t take_character(const char **at)
{
    uint32_t code_point = (unsigned char)*(*at)++;
    int more = code_point >= 0xF0 ? 3 : code_point >= 0xE0 ? 2 : code_point >= 0xC0 ? 1 : 0;
    code_point &= 0x3FU >> more;
    for (int i = 0; i < more && ((unsigned char)**at & 0xC0) == 0x80; i++)
        code_point = code_point << 6 | ((unsigned char)*(*at)++ & 0x3F);
    return is_wide(code_point) ? 2 : 1;
}

/* Escapes control characters, even a tab, which would break the columns. */
static const char *as_shown(struct buf *shown, const char *name)
{
    for (struct bytes rest = bytes_of(name), part; bytes_next_part(&rest, '\t', &part);) {
        printable_add(shown, part, BREAKS_ESCAPED);
        buf_add_text(shown, rest.data ? "\\t" : "");
    }
    return buf_text(shown);
}

size_t text_width(const char *name)
{
    AUTO_BUF shown = {0};
    size_t width = 0;
    for (name = as_shown(&shown, name); *name;)
        width += take_character(&name);
    return width;
}

void text_add_cell(struct buf *out, const char *name, size_t width)
{
    const char *mark = text_width(name) > width && width > 3 ? "..." : "";
    size_t used = strlen(mark);
    AUTO_BUF shown = {0};
    for (name = as_shown(&shown, name); *name;) {
        const char *start = name;
        size_t cells = take_character(&name);
        if (used + cells > width)
            break;
        used += cells;
        buf_add_bytes(out, bytes_between(start, name));
    }
    buf_printf(out, "%s%*s", mark, (int)(width - used), "");
}
