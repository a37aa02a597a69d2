#include "base/json/properties.h"

#include "base/utf8.h"

enum { HIGH_SURROGATE = 0xD800, LOW_SURROGATE = 0xDC00, SURROGATES_END = 0xE000, FIRST_PAIR = 0x10000 };

struct cursor {
    const char *at, *end;
};

static bool at_any(const struct cursor *in, const char *characters)
{
    return in->at < in->end && *in->at && strchr(characters, *in->at);
}

static void skip_any(struct cursor *in, const char *characters)
{
    while (at_any(in, characters))
        in->at++;
}

static bool take_unicode_escape(struct cursor *in, uint32_t *code_point)
{
    enum { DIGITS = 4 };
    *code_point = 0;
    for (int i = 0; i < DIGITS; i++) {
        int digit = in->end - in->at > i ? hex_value(in->at[i]) : -1;
        if (digit < 0)
            return false;
        *code_point = *code_point << 4 | (uint32_t)digit;
    }
    in->at += DIGITS;
    return true;
}

/* Half of a pair is no character. */
static uint32_t complete_pair(struct cursor *in, uint32_t unit)
{
    if (unit < HIGH_SURROGATE || unit >= SURROGATES_END)
        return unit;
    if (unit >= LOW_SURROGATE || in->end - in->at < 2 || memcmp(in->at, "\\u", 2) != 0)
        return '?';
    struct cursor next = {in->at + 2, in->end};
    uint32_t low;
    if (!take_unicode_escape(&next, &low) || low < LOW_SURROGATE || low >= SURROGATES_END)
        return '?';
    *in = next;
    return FIRST_PAIR + ((unit - HIGH_SURROGATE) << 10 | (low - LOW_SURROGATE));
}

/* `in` is just past a backslash. */
static void take_escape(struct cursor *in, struct buf *out)
{
    static const char letters[] = "tnrf", controls[] = "\t\n\r\f";
    char c = *in->at++;
    const char *letter = c ? strchr(letters, c) : NULL;
    uint32_t code_point;
    char encoded[4];
    if (c == '\r' || c == '\n') {
        if (c == '\r' && at_any(in, "\n"))
            in->at++;
        skip_any(in, " \t\f");
    } else if (c == 'u' && take_unicode_escape(in, &code_point)) {
        buf_add_bytes(out, bytes_between(encoded, utf8_put(encoded, complete_pair(in, code_point))));
    } else {
        buf_add(out, letter ? &controls[letter - letters] : &c, 1);
    }
}

static struct bytes take_until(struct cursor *in, const char *stops, struct arena *arena)
{
    AUTO_BUF text = {0};
    while (in->at < in->end && !at_any(in, stops)) {
        char c = *in->at++;
        if (c != '\\')
            buf_add_char(&text, c);
        else if (in->at < in->end)
            take_escape(in, &text);
    }
    struct err err;
    return (struct bytes){buf_keep(&text, arena, &err), text.size};
}

struct json *properties_parse(struct arena *arena, struct bytes text)
{
    struct json *object = ARENA_NEW(arena, struct json, 1);
    if (!object)
        return NULL;
    object->kind = JSON_OBJECT;
    struct cursor in = {text.data, text.data + text.size};
    for (skip_any(&in, " \t\f\r\n"); in.at < in.end; skip_any(&in, " \t\f\r\n")) {
        if (at_any(&in, "#!")) {
            while (in.at < in.end && !at_any(&in, "\r\n"))
                in.at++;
            continue;
        }
        struct json member = {.kind = JSON_STRING, .key = take_until(&in, "=: \t\f\r\n", arena)};
        skip_any(&in, " \t\f");
        if (at_any(&in, "=:"))
            in.at++;
        skip_any(&in, " \t\f");
        member.text = take_until(&in, "\r\n", arena);
        if (!member.key.data || !member.text.data)
            return NULL;
        struct json *earlier = json_get(object, member.key.data);
        if (earlier) {
            *earlier = member;
            continue;
        }
        object->items = arena_grow(arena, object->items, object->count, sizeof member);
        if (!object->items)
            return NULL;
        object->items[object->count++] = member;
    }
    return object;
}

const char *properties_get(const struct json *properties, const char *key)
{
    const char *value = json_get_string(properties, key);
    return is_blank(value) ? NULL : value;
}

bool properties_flag(const struct json *properties, const char *key, bool usual)
{
    const char *value = properties_get(properties, key);
    return value ? bytes_is_any_case(bytes_trim(bytes_of(value)), "true") : usual;
}

static void add_escaped(struct buf *out, const char *word)
{
    for (struct bytes rest = bytes_of(word); rest.size > 0;) {
        /* A byte that is not UTF-8 was read from ISO 8859-1. */
        bool valid = utf8_valid_prefix((struct bytes){rest.data, MIN_OF(rest.size, 4)}) > 0;
        uint32_t c = valid ? utf8_take(&rest) : (uint8_t)*rest.data++;
        rest.size -= !valid;
        if (c >= FIRST_PAIR)
            buf_printf(out, "\\u%04X\\u%04X", HIGH_SURROGATE + ((c - FIRST_PAIR) >> 10), LOW_SURROGATE + (c & 0x3FF));
        else if (c < ' ' || c > '~')
            buf_printf(out, "\\u%04X", c);
        else
            buf_printf(out, "%s%c", strchr("\\=:#! ", (int)c) ? "\\" : "", (int)c);
    }
}

void properties_write(struct buf *out, const struct json *properties)
{
    for (size_t i = 0; i < properties->count; i++) {
        add_escaped(out, properties->items[i].key.data);
        buf_add_char(out, '=');
        add_escaped(out, properties->items[i].text.data);
        buf_add_char(out, '\n');
    }
}
