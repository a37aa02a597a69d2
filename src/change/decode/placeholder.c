#include "change/decode/placeholder.h"

#include <openssl/evp.h>
#include <stdio.h>

#include "base/json/write.h"
#include "change/decode/encoding.h"
#include "codec/base64.h"
#include "codec/hex.h"

/* The base64 or the digits of a shorter placeholder could well be ordinary text. */
enum { DISTINCTIVE_SIZE = 8 };

static bool keep(struct buf *text, struct arena *arena, struct bytes *kept, struct err *err)
{
    *kept = (struct bytes){buf_keep(text, arena, err), text->size};
    buf_clear(text);
    return kept->data != NULL;
}

static bool read_setting(const char *setting, struct buf *text, struct err *err)
{
    bool is_hex = starts_with(setting, "hex:");
    buf_add_text(text, setting + (is_hex ? strlen("hex:") : 0));
    if (is_hex && !hex_decode(buf_bytes(text), text->data))
        return err_set(err, ERR_CONFIG, "expected pairs of hexadecimal digits after hex:");
    if (is_hex)
        text->size /= 2;
    return text->size > 0 || err_set(err, ERR_CONFIG, "it cannot be empty");
}

/* A UUID of version 3 with no namespace, as Java's UUID.nameUUIDFromBytes makes it. */
static void add_name_uuid(struct buf *out, struct bytes name)
{
    static const size_t groups[] = {4, 2, 2, 2, 6};
    unsigned char digest[EVP_MAX_MD_SIZE];
    /* The default placeholder's UUID is known, which spares most jobs the loading of OpenSSL's digests. */
    if (bytes_is(name, USUAL_PLACEHOLDER)) {
        buf_add_text(out, "b68a35a7-17ad-35b3-af2a-ae46edb4545a");
        return;
    }
    if (!EVP_Digest(name.data, name.size, digest, NULL, EVP_md5(), NULL)) {
        out->failed = true;
        return;
    }
    digest[6] = (unsigned char)((digest[6] & 0x0F) | 0x30);
    digest[8] = (unsigned char)((digest[8] & 0x3F) | 0x80);
    for (size_t i = 0, at = 0; i < COUNT_OF(groups); at += groups[i++]) {
        buf_add(out, "-", i > 0);
        buf_add_hex(out, (struct bytes){(const char *)digest + at, groups[i]});
    }
}

bool placeholder_init(struct placeholder *placeholder, const char *setting, struct arena *arena, struct err *err)
{
    AUTO_BUF text = {0};
    if (!read_setting(setting, &text, err) || !keep(&text, arena, &placeholder->text, err))
        return false;
    base64_encode(&text, placeholder->text);
    if (!keep(&text, arena, &placeholder->base64, err))
        return false;
    for (const char *c = placeholder->base64.data; *c; c++)
        buf_add(&text, *c == '+' ? "-" : *c == '/' ? "_" : c, 1);
    if (!keep(&text, arena, &placeholder->base64_url, err))
        return false;
    buf_add_hex(&text, placeholder->text);
    if (!keep(&text, arena, &placeholder->hex, err))
        return false;
    add_name_uuid(&text, placeholder->text);
    if (!keep(&text, arena, &placeholder->uuid, err))
        return false;
    /* The key goes in as a tree, since a placeholder that is given in hex may hold a zero byte. */
    struct json member = {.kind = JSON_STRING, .key = placeholder->text, .text = placeholder->text};
    json_write(&text, &(struct json){.kind = JSON_OBJECT, .items = &member, .count = 1}, 0);
    return keep(&text, arena, &placeholder->hstore, err);
}

static bool matches_text(const struct placeholder *placeholder, struct bytes text, bool binary)
{
    if (bytes_equal(text, placeholder->text) || bytes_equal(text, placeholder->hstore))
        return true;
    return (binary || placeholder->text.size >= DISTINCTIVE_SIZE) &&
           (bytes_equal(text, placeholder->base64) || bytes_equal(text, placeholder->base64_url) ||
            bytes_equal(text, placeholder->hex));
}

/* Whether `text` is `digits` with only zeros after it, which must follow a point unless the number is `unscaled`. */
static bool is_same_number(struct bytes text, const char *digits, bool unscaled)
{
    size_t size = strlen(digits);
    if (text.size < size || memcmp(text.data, digits, size) != 0)
        return false;
    size += !unscaled && size < text.size && text.data[size] == '.';
    if (!unscaled && size < text.size && text.data[size - 1] != '.')
        return false;
    while (size < text.size && text.data[size] == '0')
        size++;
    return size == text.size;
}

/* A decimal is digits, the base64 of its unscaled value, or that in an object beside its scale. */
static bool is_byte_as_number(const struct json *element, signed char byte)
{
    char digits[sizeof "-128"];
    (void)snprintf(digits, sizeof digits, "%d", byte);
    if (is_same_number(element->text, digits, false))
        return true;
    const struct json *unscaled = element->kind == JSON_OBJECT ? json_get(element, "value") : element;
    AUTO_ARENA arena = {0};
    struct value value;
    struct err ignored;
    return unscaled && unscaled->kind == JSON_STRING &&
           encoding_decode((struct value_encoding){.kind = ENCODING_SCALED}, unscaled, &arena, &value, &ignored) &&
           is_same_number(value.as.bytes, digits, true);
}

static bool matches_array(const struct placeholder *placeholder, const struct json *array, bool binary)
{
    if (array->count == 1 && array->items[0].kind == JSON_STRING &&
        (matches_text(placeholder, array->items[0].text, binary) ||
         bytes_equal(array->items[0].text, placeholder->uuid)))
        return true;
    for (size_t i = 0; array->count == placeholder->text.size && i < array->count; i++)
        if (!is_byte_as_number(&array->items[i], (signed char)placeholder->text.data[i]))
            return false;
    return array->count == placeholder->text.size;
}

bool placeholder_matches(const struct placeholder *placeholder, const struct json *value, bool binary)
{
    if (value->kind == JSON_STRING)
        return matches_text(placeholder, value->text, binary);
    if (value->kind == JSON_ARRAY)
        return matches_array(placeholder, value, binary);
    /* An hstore under `hstore.handling.mode=map`. */
    return value->kind == JSON_OBJECT && value->count == 1 && bytes_equal(value->items[0].key, placeholder->text) &&
           bytes_equal(value->items[0].text, placeholder->text);
}
