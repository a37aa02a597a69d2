#include "sql/drivers/mysql/binlog/json_binary.h"

#include <math.h>
#include <mysql.h>
#include <openssl/evp.h>
#include <stdlib.h>

#include "base/json/write.h"
#include "base/number/number.h"
#include "base/time/datetime.h"
#include "sql/drivers/mysql/binlog/numbers.h"
#include "sql/drivers/mysql/binlog/values.h"

enum stored_type {
    SMALL_OBJECT,
    LARGE_OBJECT,
    SMALL_ARRAY,
    LARGE_ARRAY,
    LITERAL,
    INT_16,
    UINT_16,
    INT_32,
    UINT_32,
    INT_64,
    UINT_64,
    REAL,
    STRING,
    OPAQUE = 15,
};
enum { MAX_DEPTH = 101 };
enum change_kind { REPLACE, INSERT, REMOVE };

struct printer {
    struct buf *out;
    bool old_style;
    size_t limit; /* Damaged offsets could make many members of the same bytes. */
};

static void print_string(struct buf *out, struct bytes text)
{
    static const char specials[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    buf_add_char(out, '"');
    for (const char *at = text.data, *end = at + text.size; at < end; at++) {
        const char *plain = at;
        at = find_string_special(at, end, '"');
        buf_add_bytes(out, bytes_between(plain, at));
        if (at == end)
            break;
        const char *special = *at ? strchr(specials, *at) : NULL;
        if (special)
            buf_add(out, (char[]){'\\', letters[special - specials]}, 2);
        else
            buf_printf(out, "\\u%04x", (unsigned)*at);
    }
    buf_add_char(out, '"');
}

static bool print_real(struct buf *out, uint64_t bits, bool old_style)
{
    double value;
    char text[NUMBER_TEXT_MAX + 1];
    memcpy(&value, &bits, sizeof value);
    *double_format(text, value) = '\0';
    /* MySQL prints a large number without an exponent if it has a fraction. */
    if (strchr(text, 'e') && fabs(value) >= 1 && value != trunc(value))
        buf_printf(out, "%.1f", value);
    else
        buf_add_text(out, text);
    if (!old_style && !strpbrk(text, ".e"))
        buf_add_text(out, ".0");
    return isfinite(value);
}

static void print_time(struct buf *out, unsigned type, int64_t packed)
{
    uint64_t amount = packed < 0 ? -(uint64_t)packed : (uint64_t)packed;
    unsigned micros = amount & 0xFFFFFF;
    struct datetime when = unpack_datetime(amount >> 24, 0);
    if (type == MYSQL_TYPE_TIME) {
        buf_printf(out, "\"%s%02d:%02d:%02d.%06u\"", packed < 0 ? "-" : "", (int)(unpack_seconds(amount >> 24) / 3600),
                   when.minute, when.second, micros);
        return;
    }
    buf_printf(out, "\"%04d-%02d-%02d", when.year, when.month, when.day);
    if (type != MYSQL_TYPE_DATE)
        buf_printf(out, " %02d:%02d:%02d.%06u", when.hour, when.minute, when.second, micros);
    buf_add_char(out, '"');
}

static void print_base64(struct buf *out, unsigned type, struct wire *in)
{
    enum { LINE_BYTES = 57, LINE_LETTERS = 76 };
    buf_printf(out, "\"base64:type%u:", type);
    while (wire_left(in) > 0) {
        unsigned char line[LINE_LETTERS + 1];
        struct bytes part = wire_take(in, MIN_OF(wire_left(in), LINE_BYTES));
        buf_add(out, line, (size_t)EVP_EncodeBlock(line, (const unsigned char *)part.data, (int)part.size));
        buf_add_text(out, wire_left(in) > 0 ? "\\n" : "");
    }
    buf_add_char(out, '"');
}

static bool print_opaque(struct buf *out, struct wire *outer, bool old_style)
{
    unsigned type = wire_byte(outer);
    struct wire in = wire_of(wire_take(outer, wire_varint(outer)));
    if (type == MYSQL_TYPE_NEWDECIMAL) {
        char text[DECIMAL_TEXT_ROOM];
        unsigned precision = wire_byte(&in), scale = wire_byte(&in);
        buf_add_bytes(out, bytes_between(text, take_decimal(&in, precision, scale, text)));
    } else if (type == MYSQL_TYPE_TIMESTAMP || (type >= MYSQL_TYPE_DATE && type <= MYSQL_TYPE_DATETIME)) {
        print_time(out, type, (int64_t)take_le(&in, 8));
    } else if (type == MYSQL_TYPE_VAR_STRING && !old_style) {
        print_string(out, take_rest(&in));
    } else {
        print_base64(out, type, &in);
    }
    return !in.failed && !outer->failed;
}

static void print_integer(struct buf *out, unsigned type, struct wire *in)
{
    char text[NUMBER_TEXT_MAX];
    size_t size = (size_t)2 << (type - INT_16) / 2;
    uint64_t number = take_le(in, size), sign = UINT64_C(1) << (size * 8 - 1);
    bool is_signed = (type - INT_16) % 2 == 0;
    char *end = is_signed ? int_format(text, (int64_t)((number ^ sign) - sign)) : uint_format(text, number);
    buf_add_bytes(out, bytes_between(text, end));
}

static bool print_value(const struct printer *printer, unsigned type, struct wire in, int depth);

static struct wire wire_from(struct bytes whole, uint64_t offset)
{
    struct wire in = wire_of(whole);
    wire_take(&in, offset);
    return in;
}

static bool print_container(const struct printer *printer, unsigned type, struct bytes whole, int depth)
{
    bool is_object = type <= LARGE_OBJECT, large = type % 2;
    size_t width = large ? 4 : 2;
    struct wire keys = wire_of(whole);
    uint64_t count = take_le(&keys, width);
    wire_take(&keys, width);
    struct wire entries = keys;
    wire_take(&entries, is_object ? count * (width + 2) : 0);
    buf_add_char(printer->out, is_object ? '{' : '[');
    for (uint64_t i = 0; i < count; i++) {
        buf_add_text(printer->out, i > 0 ? ", " : "");
        if (is_object) {
            struct wire key = wire_from(whole, take_le(&keys, width));
            print_string(printer->out, wire_take(&key, take_le(&keys, 2)));
            buf_add_text(printer->out, ": ");
            if (key.failed)
                return false;
        }
        unsigned member = wire_byte(&entries);
        struct wire value = wire_of(wire_take(&entries, width));
        if (member < LITERAL || member > (large ? UINT_32 : UINT_16))
            value = wire_from(whole, take_le(&value, width));
        if (entries.failed || !print_value(printer, member, value, depth + 1))
            return false;
    }
    buf_add_char(printer->out, is_object ? '}' : ']');
    return !entries.failed;
}

static bool print_value(const struct printer *printer, unsigned type, struct wire in, int depth)
{
    static const char *const literals[] = {"null", "true", "false"};
    if (depth > MAX_DEPTH || printer->out->size > printer->limit || printer->out->failed)
        return false;
    if (type <= LARGE_ARRAY)
        return print_container(printer, type, take_rest(&in), depth);
    if (type == OPAQUE)
        return print_opaque(printer->out, &in, printer->old_style);
    if (type == REAL)
        return print_real(printer->out, take_le(&in, 8), printer->old_style) && !in.failed;
    if (type == LITERAL) {
        size_t index = wire_byte(&in);
        if (index >= COUNT_OF(literals))
            return false;
        buf_add_text(printer->out, literals[index]);
    } else if (type == STRING) {
        print_string(printer->out, wire_take(&in, wire_varint(&in)));
    } else if (type <= UINT_64) {
        print_integer(printer->out, type, &in);
    }
    return type <= STRING && !in.failed;
}

bool json_binary_print(struct buf *out, struct bytes stored, bool old_style, struct err *err)
{
    enum { MOST_GROWTH = 8 };
    if (stored.size == 0) {
        buf_add_text(out, "null");
        return buf_ok(out, err);
    }
    struct printer printer = {out, old_style, out->size + stored.size * MOST_GROWTH};
    bool whole = print_value(&printer, (uint8_t)*stored.data, wire_from(stored, 1), 0);
    return buf_ok(out, err) && (whole || refuse_damaged("JSON value", err));
}

static void print_tree(struct buf *out, const struct json *tree)
{
    if (tree->kind == JSON_STRING) {
        print_string(out, tree->text);
    } else if (tree->kind < JSON_ARRAY) {
        buf_add_bytes(out, tree->kind == JSON_NULL ? bytes_of("null") : tree->text);
    } else {
        buf_add_char(out, tree->kind == JSON_OBJECT ? '{' : '[');
        for (size_t i = 0; i < tree->count; i++) {
            buf_add_text(out, i > 0 ? ", " : "");
            if (tree->kind == JSON_OBJECT) {
                print_string(out, tree->items[i].key);
                buf_add_text(out, ": ");
            }
            print_tree(out, &tree->items[i]);
        }
        buf_add_char(out, tree->kind == JSON_OBJECT ? '}' : ']');
    }
}

/* Where a path leads: to an item, or to where one would be inserted. */
struct spot {
    struct json *parent; /* NULL for the whole document. */
    size_t index;
    struct bytes key;
    struct json *found;
};

static bool take_key(struct wire *path, struct bytes *key, struct arena *arena)
{
    const char *start = path->at;
    if (wire_left(path) == 0 || *start != '"') {
        while (path->at < path->end && *path->at != '.' && *path->at != '[')
            path->at++;
        *key = bytes_between(start, path->at);
        return true;
    }
    wire_byte(path);
    for (uint8_t c; !path->failed && (c = wire_byte(path)) != '"';)
        wire_take(path, c == '\\');
    struct err ignored;
    const struct json *text = json_parse(arena, bytes_between(start, path->at), JSON_STRICT, &ignored);
    if (text)
        *key = text->text;
    return text != NULL;
}

/* Members are stored by the size of their keys, then by their bytes. */
static bool enter_member(struct wire *path, struct spot *spot, struct arena *arena)
{
    struct json *object = spot->found;
    *spot = (struct spot){.parent = object};
    if (object->kind != JSON_OBJECT || !take_key(path, &spot->key, arena))
        return false;
    for (; spot->index < object->count; spot->index++) {
        struct bytes key = object->items[spot->index].key;
        int order = key.size == spot->key.size ? memcmp(key.data, spot->key.data, key.size)
                                               : (key.size < spot->key.size ? -1 : 1);
        spot->found = order == 0 ? &object->items[spot->index] : NULL;
        if (order >= 0)
            break;
    }
    return true;
}

/* An index is N, "last" or "last-N". What is no array counts as an array of itself. */
static bool enter_element(struct wire *path, struct spot *spot)
{
    const char *close = memchr(path->at, ']', wire_left(path));
    if (!close)
        return false;
    struct wire text = wire_of(wire_take(path, (size_t)(close - path->at)));
    wire_byte(path);
    bool from_end = wire_left(&text) >= 4 && *text.at == 'l';
    wire_take(&text, from_end ? MIN_OF(wire_left(&text), strlen("last-")) : 0);
    uint64_t index = 0;
    if (wire_left(&text) > 0 && !uint_parse(take_rest(&text), &index))
        return false;
    struct json *array = spot->found;
    if (array->kind != JSON_ARRAY)
        return index == 0;
    if (from_end)
        index = index < array->count ? array->count - 1 - index : 0;
    *spot = (struct spot){.parent = array,
                          .index = MIN_OF(index, array->count),
                          .found = index < array->count ? &array->items[index] : NULL};
    return true;
}

static bool follow_path(struct wire path, struct spot *spot, struct arena *arena)
{
    if (wire_byte(&path) != '$')
        return false;
    for (int depth = 0; wire_left(&path) > 0; depth++) {
        uint8_t sign = wire_byte(&path);
        if (!spot->found || depth > MAX_DEPTH)
            return false;
        if (!(sign == '.' ? enter_member(&path, spot, arena) : sign == '[' && enter_element(&path, spot)))
            return false;
    }
    return true;
}

static bool insert_item(const struct spot *spot, struct json value, struct arena *arena, struct err *err)
{
    struct json *parent = spot->parent, *items = ARENA_NEW(arena, struct json, parent->count + 1);
    if (!items)
        return err_no_memory(err);
    for (size_t i = 0; i < parent->count; i++)
        items[i + (i >= spot->index)] = parent->items[i];
    items[spot->index] = value;
    items[spot->index].key = spot->key;
    parent->items = items;
    parent->count++;
    return true;
}

static bool apply_change(struct json *document, struct wire *in, struct arena *arena, struct err *err)
{
    unsigned kind = wire_byte(in);
    struct spot spot = {.found = document};
    if (kind > REMOVE || !follow_path(wire_of(take_counted(in)), &spot, arena) || (kind != INSERT && !spot.found) ||
        (kind != REPLACE && !spot.parent))
        return refuse_damaged("partial JSON update", err);
    if (kind == REMOVE) {
        spot.parent->count--;
        memmove(spot.found, spot.found + 1, (spot.parent->count - spot.index) * sizeof *spot.found);
        return true;
    }
    AUTO_BUF text = {0};
    if (!json_binary_print(&text, take_counted(in), false, err))
        return false;
    struct json *value = json_parse(arena, buf_bytes(&text), JSON_STRICT, err);
    if (!value || in->failed)
        return refuse_damaged("partial JSON update", err);
    if (kind == INSERT && (!spot.found || spot.parent->kind == JSON_ARRAY))
        return insert_item(&spot, *value, arena, err);
    value->key = spot.found->key;
    *spot.found = *value;
    return true;
}

bool json_binary_patch(struct buf *out, struct bytes before, struct bytes changes, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct json *document = json_parse(&arena, before, JSON_STRICT, err);
    if (!document)
        return refuse_damaged("JSON value", err);
    for (struct wire in = wire_of(changes); wire_left(&in) > 0;)
        if (!apply_change(document, &in, &arena, err))
            return false;
    print_tree(out, document);
    return buf_ok(out, err);
}
