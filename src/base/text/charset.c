#include "base/text/charset.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>

#include "base/utf8.h"

enum { CODE_POINTS = 0x110000, CHUNK = 64 * 1024 };

struct alias {
    const char *name; /* In lower case, without '-' and '_'. */
    const char *iconv;
    /* iconv's name for the little-endian form, if there is one. A byte order mark then chooses when decoding. */
    const char *little;
    struct bytes mark; /* The byte order mark that starts encoded text. */
};

/* Where Java's name is not iconv's, or means something else there. */
static const struct alias aliases[] = {
    {"utf16", "UTF-16BE", "UTF-16LE", {"\xFE\xFF", 2}},
    {"unicode", "UTF-16BE", "UTF-16LE", {"\xFE\xFF", 2}},
    {"unicodebig", "UTF-16BE", "UTF-16LE", {"\xFE\xFF", 2}},
    {"unicodelittle", "UTF-16LE", "UTF-16LE", {"\xFF\xFE", 2}},
    {"xutf16lebom", "UTF-16LE", "UTF-16LE", {"\xFF\xFE", 2}},
    {"utf32", "UTF-32BE", "UTF-32LE", {0}},
    {.name = "utf16be", .iconv = "UTF-16BE"},
    {.name = "utf16le", .iconv = "UTF-16LE"},
    {.name = "utf32be", .iconv = "UTF-32BE"},
    {.name = "utf32le", .iconv = "UTF-32LE"},
    {.name = "unicodebigunmarked", .iconv = "UTF-16BE"},
    {.name = "unicodelittleunmarked", .iconv = "UTF-16LE"},
    {.name = "xmswin936", .iconv = "GBK"},
    {.name = "ms949", .iconv = "CP949"},
    {.name = "xwindows949", .iconv = "CP949"},
    {.name = "ms950", .iconv = "CP950"},
    {.name = "xwindows950", .iconv = "CP950"},
    {.name = "ms874", .iconv = "CP874"},
    {.name = "xwindows874", .iconv = "CP874"},
    {.name = "xmacroman", .iconv = "MACINTOSH"},
    {.name = "macroman", .iconv = "MACINTOSH"},
    /* iconv's own Shift_JIS reads a backslash as a yen sign. */
    {.name = "shiftjis", .iconv = "CP932"},
    {.name = "sjis", .iconv = "CP932"},
};

struct charset {
    enum charset_direction direction;
    const struct alias *alias;
    iconv_t forward;      /* NULL for UTF-8. */
    iconv_t little, used; /* `used` is `forward` or `little`, and NULL at the start of the text. */
    /* iconv drops some characters and replaces others by a look-alike. So each new character is converted there and
     * back, as a trial. */
    iconv_t trial, trial_back;
    uint8_t *proven;
};

static void squeeze_name(const char *name, char *out, size_t size)
{
    for (const char *end = out + size - 1; *name && out < end; name++)
        if (*name != '-' && *name != '_')
            *out++ = (char)(*name >= 'A' && *name <= 'Z' ? *name | 0x20 : *name);
    *out = '\0';
}

bool charset_is_utf8(const char *name)
{
    if (!name)
        return true;
    char plain[16];
    squeeze_name(name, plain, sizeof plain);
    return strcmp(plain, "utf8") == 0 || strcmp(plain, "utf8mb4") == 0 || strcmp(plain, "utf8mb3") == 0;
}

static iconv_t open_iconv(const char *name, enum charset_direction direction)
{
    iconv_t converter = direction == CHARSET_DECODE ? iconv_open("UTF-8", name) : iconv_open(name, "UTF-8");
    return (intptr_t)converter == -1 ? NULL : converter;
}

static bool open_converters(struct charset *charset, const char *name)
{
    /* An empty name would be the locale's, and "//IGNORE" would drop characters. */
    for (const char *at = name; *at; at++)
        if (!is_word(*at) && !strchr("-.:", *at))
            return false;
    char plain[48];
    squeeze_name(name, plain, sizeof plain);
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (strcmp(plain, aliases[i].name) == 0)
            charset->alias = &aliases[i];
    if (charset->alias)
        name = charset->alias->iconv;
    if (plain[0] == '\0')
        return false;
    charset->forward = open_iconv(name, charset->direction);
    if (!charset->forward) {
        name = plain; /* Java's EUC_JP and ISO8859_1. */
        charset->forward = open_iconv(name, charset->direction);
    }
    if (!charset->forward)
        return false;
    if (charset->direction == CHARSET_ENCODE) {
        charset->trial = open_iconv(name, CHARSET_ENCODE);
        charset->trial_back = open_iconv(name, CHARSET_DECODE);
        return charset->trial && charset->trial_back;
    }
    if (!charset->alias || !charset->alias->little)
        return true;
    charset->little = open_iconv(charset->alias->little, CHARSET_DECODE);
    return charset->little != NULL;
}

struct charset *charset_open(const char *name, enum charset_direction direction, struct err *err)
{
    struct charset *charset = calloc(1, sizeof *charset);
    if (!charset) {
        err_no_memory(err);
        return NULL;
    }
    charset->direction = direction;
    if (charset_is_utf8(name))
        return charset;
    if (!open_converters(charset, name))
        err_record(err, ERR_CONFIG, "unknown character set \"%s\"; try UTF-8, GBK, GB18030 or UTF-16", name);
    else if (charset->trial && !(charset->proven = calloc(CODE_POINTS / 8, 1)))
        err_no_memory(err);
    else
        return charset;
    charset_close(charset);
    return NULL;
}

void charset_close(struct charset *charset)
{
    if (!charset)
        return;
    iconv_t converters[] = {charset->forward, charset->little, charset->trial, charset->trial_back};
    for (size_t i = 0; i < COUNT_OF(converters); i++)
        if (converters[i])
            (void)iconv_close(converters[i]);
    free(charset->proven);
    free(charset);
}

static struct bytes convert_small(iconv_t converter, struct bytes input, char *out, size_t room)
{
    char *from = (char *)input.data, *to = out;
    (void)iconv(converter, &from, &input.size, &to, &room);
    (void)iconv(converter, NULL, NULL, &to, &room);
    return bytes_between(out, to);
}

/* The size of the start of valid text that the character set holds exactly. */
static size_t encodable_prefix(struct charset *charset, struct bytes text)
{
    for (struct bytes rest = text; rest.size > 0;) {
        const char *first = rest.data;
        uint32_t code_point = utf8_take(&rest);
        if (charset->proven[code_point / 8] & 1U << code_point % 8)
            continue;
        char there[32], back[32];
        struct bytes character = bytes_between(first, rest.data);
        struct bytes encoded = convert_small(charset->trial, character, there, sizeof there);
        if (!bytes_equal(convert_small(charset->trial_back, encoded, back, sizeof back), character))
            return (size_t)(first - text.data);
        charset->proven[code_point / 8] |= 1U << code_point % 8;
    }
    return text.size;
}

static enum charset_status run_iconv(iconv_t converter, struct bytes *input, struct buf *out)
{
    while (input->size > 0) {
        size_t room = MIN_OF(input->size, (size_t)CHUNK) * 4 + 32;
        char *from = (char *)input->data, *to = buf_reserve(out, room);
        if (!to) {
            *input = (struct bytes){input->data + input->size, 0}; /* The failure shows in `out`. */
            break;
        }
        size_t result = iconv(converter, &from, &input->size, &to, &room);
        input->data = from;
        buf_end_at(out, to);
        if (result == (size_t)-1 && errno != E2BIG)
            return errno == EINVAL ? CHARSET_INCOMPLETE : CHARSET_INVALID;
    }
    return CHARSET_DONE;
}

/* False while there is too little input to tell the byte order. */
static bool begin_text(struct charset *charset, struct bytes *input, struct buf *out)
{
    iconv_t chosen = charset->forward;
    if (charset->direction == CHARSET_ENCODE && charset->alias)
        buf_add_bytes(out, charset->alias->mark);
    if (charset->alias && charset->little) {
        size_t unit = starts_with(charset->alias->iconv, "UTF-32") ? 4 : 2;
        if (input->size < unit)
            return false;
        if (memcmp(input->data, "\xFF\xFE\0\0", unit) == 0)
            chosen = charset->little;
        if (chosen == charset->little || memcmp(input->data, unit == 4 ? "\0\0\xFE\xFF" : "\xFE\xFF", unit) == 0)
            *input = (struct bytes){input->data + unit, input->size - unit};
    }
    charset->used = chosen;
    return true;
}

enum charset_status charset_convert(struct charset *charset, struct bytes *input, struct buf *out)
{
    if (input->size == 0)
        return CHARSET_DONE;
    if (charset->forward && !charset->used && !begin_text(charset, input, out))
        return CHARSET_INCOMPLETE;
    if (charset->forward && charset->direction == CHARSET_DECODE)
        return run_iconv(charset->used, input, out);

    const char *end = input->data + input->size;
    struct bytes good = {input->data, utf8_valid_prefix(*input)};
    if (charset->forward) {
        good.size = encodable_prefix(charset, good);
        (void)run_iconv(charset->used, &good, out);
        *input = bytes_between(good.data, end);
    } else {
        buf_add_bytes(out, good);
        *input = bytes_between(good.data + good.size, end);
    }
    if (input->size == 0)
        return CHARSET_DONE;
    return utf8_is_cut(*input) ? CHARSET_INCOMPLETE : CHARSET_INVALID;
}

void charset_finish(struct charset *charset, struct buf *out)
{
    if (!charset->used)
        return;
    char held[32];
    char *to = held;
    size_t room = sizeof held;
    (void)iconv(charset->used, NULL, NULL, &to, &room);
    buf_add_bytes(out, bytes_between(held, to));
    charset->used = NULL;
}

bool charset_convert_value(struct charset *charset, struct bytes input, struct buf *out)
{
    if (charset->used)
        (void)iconv(charset->used, NULL, NULL, NULL, NULL);
    charset->used = NULL;
    enum charset_status status = charset_convert(charset, &input, out);
    charset_finish(charset, out);
    return status == CHARSET_DONE;
}
