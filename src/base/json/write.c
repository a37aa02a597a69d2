#include "base/json/write.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>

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

static void new_line(const struct json_writer *json)
{
    buf_printf(json->out, "\n%*s", json->indent * json->depth, "");
}

/* `key` has no data for an item of an array. */
static struct buf *begin_item(struct json_writer *json, struct bytes key)
{
    if (json->after_item)
        buf_add_char(json->out, ',');
    if (json->depth > 0 && json->depth <= json->broken_levels)
        new_line(json);
    else if (json->after_item && json->spaced)
        buf_add_char(json->out, ' ');
    if (key.data) {
        json_write_string(json->out, key);
        buf_add_text(json->out, json->spaced ? ": " : ":");
    }
    json->after_item = true;
    return json->out;
}

static struct bytes key_of(const char *key)
{
    return key ? bytes_of(key) : (struct bytes){0};
}

struct buf *json_put_key(struct json_writer *json, const char *key)
{
    return begin_item(json, key_of(key));
}

static void begin_level(struct json_writer *json, struct bytes key, char bracket)
{
    buf_add_char(begin_item(json, key), bracket);
    json->depth++;
    json->after_item = false;
}

static void end_level(struct json_writer *json, char bracket)
{
    json->depth--;
    if (json->after_item && json->depth < json->broken_levels)
        new_line(json);
    buf_add_char(json->out, bracket);
    json->after_item = true;
}

void json_begin_object(struct json_writer *json, const char *key)
{
    begin_level(json, key_of(key), '{');
}

void json_end_object(struct json_writer *json)
{
    end_level(json, '}');
}

void json_begin_array(struct json_writer *json, const char *key)
{
    begin_level(json, key_of(key), '[');
}

void json_end_array(struct json_writer *json)
{
    end_level(json, ']');
}

void json_put_raw(struct json_writer *json, const char *key, const char *text)
{
    buf_add_text(json_put_key(json, key), text ? text : "null");
}

void json_put_null(struct json_writer *json, const char *key)
{
    json_put_raw(json, key, NULL);
}

void json_put_bool(struct json_writer *json, const char *key, bool value)
{
    json_put_raw(json, key, value ? "true" : "false");
}

void json_put_int(struct json_writer *json, const char *key, int64_t number)
{
    buf_printf(json_put_key(json, key), "%" PRId64, number);
}

void json_put_uint(struct json_writer *json, const char *key, uint64_t number)
{
    buf_printf(json_put_key(json, key), "%" PRIu64, number);
}

void json_put_fixed(struct json_writer *json, const char *key, double number, int decimals)
{
    if (isfinite(number))
        buf_printf(json_put_key(json, key), "%.*f", decimals, number);
    else
        json_put_null(json, key);
}

void json_put_bytes(struct json_writer *json, const char *key, struct bytes text)
{
    json_write_string(json_put_key(json, key), text);
}

void json_put_string(struct json_writer *json, const char *key, const char *text)
{
    if (text)
        json_put_bytes(json, key, bytes_of(text));
    else
        json_put_null(json, key);
}

void json_put_printf(struct json_writer *json, const char *key, const char *format, ...)
{
    AUTO_BUF text = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&text, format, arguments);
    va_end(arguments);
    json->out->failed |= text.failed;
    json_put_bytes(json, key, buf_bytes(&text));
}

static void put_tree(struct json_writer *json, struct bytes key, const struct json *tree)
{
    if (!tree || tree->kind == JSON_NULL) {
        buf_add_text(begin_item(json, key), "null");
    } else if (tree->kind == JSON_STRING) {
        json_write_string(begin_item(json, key), tree->text);
    } else if (tree->kind == JSON_BOOL || tree->kind == JSON_NUMBER) {
        buf_add_bytes(begin_item(json, key), tree->text);
    } else {
        bool object = tree->kind == JSON_OBJECT;
        begin_level(json, key, object ? '{' : '[');
        for (size_t i = 0; i < tree->count; i++) {
            const struct json *item = &tree->items[i];
            put_tree(json, !object ? key_of(NULL) : item->key.data ? item->key : key_of(""), item);
        }
        end_level(json, object ? '}' : ']');
    }
}

void json_put_tree(struct json_writer *json, const char *key, const struct json *tree)
{
    put_tree(json, key_of(key), tree);
}

void json_write(struct buf *out, const struct json *value, int indent)
{
    struct json_writer json = {out, .spaced = indent > 0, .broken_levels = indent > 0 ? INT_MAX : 0, .indent = indent};
    json_put_tree(&json, NULL, value);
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
