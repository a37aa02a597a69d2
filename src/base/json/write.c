#include "base/json/write.h"

#include "base/utf8.h"
#include "base/word.h"

static void write_escape(struct buf *out, const char *special)
{
    static const char meanings[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    const char *meaning = memchr(meanings, *special, sizeof meanings - 1);
    if (meaning) {
        buf_add_char(out, '\\');
        buf_add_char(out, letters[meaning - meanings]);
    } else {
        buf_add_text(out, "\\u00");
        buf_add_hex(out, (struct bytes){special, 1});
    }
}

static void write_valid(struct buf *out, const char *at, const char *end)
{
    for (;;) {
        const char *special = find_string_special(at, end, '"');
        buf_add_bytes(out, bytes_between(at, special));
        if (special == end)
            return;
        write_escape(out, special);
        at = special + 1;
    }
}

void json_write_string(struct buf *out, struct bytes text)
{
    buf_add_char(out, '"');
    while (text.size > 0) {
        size_t valid = utf8_valid_prefix(text);
        write_valid(out, text.data, text.data + valid);
        if (valid == text.size)
            break;
        buf_add_text(out, "\xEF\xBF\xBD");
        text = (struct bytes){text.data + valid + 1, text.size - valid - 1};
    }
    buf_add_char(out, '"');
}

static void new_line(struct buf *out, int indent, int depth)
{
    if (indent > 0)
        buf_printf(out, "\n%*s", indent * depth, "");
}

static void write_value(struct buf *out, const struct json *value, int indent, int depth)
{
    if (!value || value->kind == JSON_NULL) {
        buf_add_text(out, "null");
    } else if (value->kind == JSON_STRING) {
        json_write_string(out, value->text);
    } else if (value->kind == JSON_BOOL || value->kind == JSON_NUMBER) {
        buf_add_bytes(out, value->text);
    } else {
        bool object = value->kind == JSON_OBJECT;
        buf_add_char(out, object ? '{' : '[');
        for (size_t i = 0; i < value->count; i++) {
            buf_add(out, ",", i > 0);
            new_line(out, indent, depth + 1);
            if (object) {
                json_write_string(out, value->items[i].key);
                buf_add_text(out, indent > 0 ? ": " : ":");
            }
            write_value(out, &value->items[i], indent, depth + 1);
        }
        if (value->count > 0)
            new_line(out, indent, depth);
        buf_add_char(out, object ? '}' : ']');
    }
}

void json_write(struct buf *out, const struct json *value, int indent)
{
    write_value(out, value, indent, 0);
}

char *json_keep(const struct json *value, struct arena *arena, struct err *err)
{
    AUTO_BUF text = {0};
    json_write(&text, value, 0);
    return buf_keep(&text, arena, err);
}

bool json_is_same(const struct json *a, const struct json *b)
{
    AUTO_BUF a_text = {0};
    AUTO_BUF b_text = {0};
    json_write(&a_text, a, 0);
    json_write(&b_text, b, 0);
    return !a_text.failed && !b_text.failed && bytes_equal(buf_bytes(&a_text), buf_bytes(&b_text));
}
