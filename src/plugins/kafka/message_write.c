#include "plugins/kafka/message_write.h"

#include <math.h>

#include "base/json/write.h"
#include "base/number/decimal.h"
#include "base/number/number.h"
#include "base/utf8.h"
#include "base/word.h"
#include "codec/base64.h"
#include "data/fixed_size_text.h"

#define ADD_LITERAL(out, text) buf_add(out, text, sizeof(text) - 1)

bool message_name_columns(struct message_style *style, const char *const *names, size_t count, struct arena *arena)
{
    struct bytes *prefixes = ARENA_NEW(arena, struct bytes, count);
    AUTO_BUF text = {0};
    struct err ignored;
    for (size_t i = 0; prefixes && i < count; i++) {
        buf_clear(&text);
        buf_add_text(&text, i > 0 ? "," : "");
        buf_add_text(&text, style->form == MESSAGE_LIST ? "{\"columnName\":" : "");
        json_write_string(&text, bytes_of(names[i]));
        buf_add_text(&text, style->form == MESSAGE_LIST ? "" : ":");
        prefixes[i] = (struct bytes){buf_keep(&text, arena, &ignored), text.size};
        if (!prefixes[i].data)
            return false;
    }
    style->prefixes = prefixes;
    return prefixes != NULL;
}

static size_t width_of(const struct batch *batch, size_t row)
{
    return batch->shapes ? batch->shapes[row].width : batch->schema->count;
}

static inline struct value value_at(const struct batch *batch, size_t row, size_t column)
{
    size_t count = batch->schema->count;
    return column < count ? column_get(&batch->columns[column], row) : batch->shapes[row].extra[column - count];
}

static inline const struct field *field_at(const struct batch *batch, size_t column)
{
    return column < batch->schema->count ? &batch->schema->fields[column] : NULL;
}

/* DataX's String of a value, except that bytes stay as they are, and a time that the zone repeats names its offset. */
static inline void add_text_of(struct buf *out, const struct message_style *style, struct value value,
                               const struct field *field)
{
    struct err never; /* Only bytes can fail. */
    if (type_holds_bytes(value.type)) {
        buf_add_bytes(out, value.as.bytes);
        return;
    }
    out->failed |= !value_format(out, value, field, style->rules, &never);
    if (value.type != TYPE_INSTANT || style->rules->datetime_pattern || !datetime_is_real(&value.as.datetime))
        return;
    const struct zone *zone = text_rules_zone(style->rules, field);
    struct datetime when = value.as.datetime;
    if (zone_is_fixed(zone))
        return;
    zone_to_local(zone, &when);
    char *room = zone_to_utc(zone, &when) == LOCAL_REPEATED ? buf_reserve(out, DATETIME_TEXT_MAX) : NULL;
    if (room)
        buf_end_at(out, offset_format(room, zone_offset_at(zone, datetime_seconds(&value.as.datetime))));
}

/* Writes values from `column` on that plainly need no escapes, each with the delimiter. Returns the index of the first
 * column that it did not write. */
static inline size_t add_direct_values(struct buf *out, const struct message_style *style, const struct batch *batch,
                                       size_t row, size_t column, size_t count)
{
    const char delimiter = style->delimiter.data[0];
    if (style->delimiter.size > 1 || fixed_size_text_may_hold(delimiter))
        return column;
    for (; column < count; column++) {
        enum type type = (enum type)batch->columns[column].types[row];
        const union cell *cell = batch_cell_in_turn(batch, column, row);
        if (type == TYPE_NULL) {
            buf_add_bytes(out, style->null_text);
            buf_add_char(out, delimiter);
            continue;
        }
        bool is_text = type_holds_bytes(type) && type != TYPE_BYTES;
        if (is_text ? memchr(cell->bytes.data, delimiter, cell->bytes.size) != NULL
                    : !type_has_fixed_size_text(type, style->rules))
            break;
        char *room = buf_reserve(out, (is_text ? cell->bytes.size : DATETIME_TEXT_MAX) + 1);
        if (!room)
            break;
        char *end = is_text ? mempcpy(room, cell->bytes.data, cell->bytes.size) : put_fixed_size_text(room, type, cell);
        if (bytes_equal(bytes_between(room, end), style->null_text))
            break;
        *end = delimiter;
        buf_end_at(out, end + 1);
    }
    return column;
}

/* False if the message would be read back as another row. */
static bool write_plain_text(struct buf *out, const struct message_style *style, const struct batch *batch, size_t row)
{
    struct bytes delimiter = style->delimiter;
    size_t width = width_of(batch, row), in_columns = MIN_OF(width, batch->schema->count);
    for (size_t i = 0; (i = add_direct_values(out, style, batch, row, i, in_columns)) < width; i++) {
        struct value value = value_at(batch, row, i);
        size_t start = out->size;
        if (value.type == TYPE_NULL)
            buf_add_bytes(out, style->null_text);
        else
            add_text_of(out, style, value, field_at(batch, i));
        size_t size = out->size - start;
        buf_add_bytes(out, delimiter);
        if (out->failed)
            return true;
        struct bytes text = {buf_bytes(out).data + start, size};
        if (value.type != TYPE_NULL &&
            (bytes_equal(text, style->null_text) || (value.type == TYPE_BYTES && !utf8_valid(text))))
            return false;
        if (delimiter.size == 1 ? memchr(text.data, delimiter.data[0], size) != NULL
                                : memmem(text.data, size + delimiter.size - 1, delimiter.data, delimiter.size) != NULL)
            return false;
    }
    out->size -= width > 0 ? delimiter.size : 0;
    return true;
}

static void add_escaped(struct buf *out, const struct message_style *style, struct bytes text)
{
    bool is_text = utf8_valid(text), like_null = bytes_equal(text, style->null_text), escaping = false;
    if (like_null && text.size == 0)
        ADD_LITERAL(out, "\\x--"); /* Stands for no byte. */
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        bool continues = is_text && (byte & 0xC0) == 0x80;
        escaping = continues ? escaping
                             : byte == '\\' || text.data[i] == style->delimiter.data[0] || (like_null && i == 0) ||
                                   (byte >= 0x80 && !is_text);
        if (escaping) {
            ADD_LITERAL(out, "\\x");
            buf_add_hex(out, (struct bytes){&text.data[i], 1});
        } else {
            buf_add_char(out, text.data[i]);
        }
    }
}

static void write_escaped_text(struct buf *out, const struct message_style *style, struct batch *batch, size_t row)
{
    AUTO_BUF text = {0};
    if (starts_with(style->delimiter.data, "\\"))
        batch_reject(batch, row, NO_COLUMN, "a value needs escapes, which a delimiter with a backslash rules out");
    for (size_t i = 0; i < width_of(batch, row); i++) {
        struct value value = value_at(batch, row, i);
        buf_add(out, style->delimiter.data, i > 0 ? style->delimiter.size : 0);
        if (value.type == TYPE_NULL) {
            buf_add_bytes(out, style->null_text);
            continue;
        }
        text.size = 0;
        add_text_of(&text, style, value, field_at(batch, i));
        add_escaped(out, style, buf_bytes(&text));
    }
    out->failed |= text.failed;
}

static bool write_text(struct buf *out, const struct message_style *style, struct batch *batch, size_t row)
{
    size_t start = out->size;
    bool plain = write_plain_text(out, style, batch, row);
    if (!plain) {
        out->size = start;
        write_escaped_text(out, style, batch, row);
    }
    buf_add_char(out, '\n');
    return !plain;
}

/* `text` is valid UTF-8. */
static inline void add_string(struct buf *out, struct bytes text)
{
    char *room = buf_reserve(out, text.size + 2);
    if (!room || find_string_special(text.data, text.data + text.size, '"') != text.data + text.size) {
        json_write_string(out, text);
        return;
    }
    *room++ = '"';
    room = mempcpy(room, text.data, text.size);
    *room++ = '"';
    buf_end_at(out, room);
}

static void add_quoted_canonical(struct buf *out, struct value value)
{
    buf_add_char(out, '"');
    value_format_canonical(out, value);
    buf_add_char(out, '"');
}

/* The Java reader takes a date only as milliseconds since 1970. */
static void add_epoch_millis(struct buf *out, const struct message_style *style, struct value value,
                             const struct field *field)
{
    struct datetime when = value.as.datetime;
    if (!type_holds_datetime(value.type)) {
        int64_t nanos = (value.as.integer % NANOS_PER_SECOND + NANOS_PER_SECOND) % NANOS_PER_SECOND;
        when = datetime_from_seconds(value.as.integer / NANOS_PER_SECOND - (value.as.integer % NANOS_PER_SECOND < 0),
                                     (uint32_t)nanos);
    }
    if (value.type != TYPE_INSTANT && datetime_is_real(&when))
        (void)zone_to_utc(text_rules_zone(style->rules, field), &when);
    if (datetime_is_real(&when))
        value = (struct value){TYPE_INT, {.integer = datetime_seconds(&when) * 1000 + when.nanos / NANOS_PER_MILLI}};
    add_quoted_canonical(out, value);
}

static void write_list(struct buf *out, const struct message_style *style, const struct batch *batch, size_t row)
{
    buf_add_char(out, '[');
    for (size_t i = 0; i < batch->schema->count; i++) {
        struct value value = column_get(&batch->columns[i], row);
        const char *exact = message_exact_member(value.type);
        buf_add_bytes(out, style->prefixes[i]);
        if (value.type != TYPE_NULL)
            ADD_LITERAL(out, ",\"columnValue\":");
        if (value.type == TYPE_BYTES && !utf8_valid(value.as.bytes)) {
            buf_add_char(out, '"');
            base64_encode(out, value.as.bytes);
            ADD_LITERAL(out, "\",\"encoding\":\"base64\"");
        } else if (type_holds_bytes(value.type)) {
            add_string(out, value.as.bytes);
        } else if (exact) {
            add_epoch_millis(out, style, value, &batch->schema->fields[i]);
            ADD_LITERAL(out, ",\"");
            buf_add_text(out, exact);
            ADD_LITERAL(out, "\":");
            add_quoted_canonical(out, value);
        } else if (value.type != TYPE_NULL) {
            add_quoted_canonical(out, value);
        }
        buf_add_char(out, '}');
    }
    buf_add_char(out, ']');
}

/* Java's bytes are signed. */
static void add_byte_list(struct buf *out, struct bytes bytes)
{
    buf_add_char(out, '[');
    for (size_t i = 0; i < bytes.size; i++) {
        buf_add(out, ",", i > 0);
        value_format_canonical(out, (struct value){TYPE_INT, {.integer = (signed char)bytes.data[i]}});
    }
    buf_add_char(out, ']');
}

static bool add_number(struct buf *out, struct value value)
{
    struct decimal decimal;
    if (value.type == TYPE_DECIMAL) {
        if (!decimal_parse(value.as.bytes, &decimal) || decimal.class != DECIMAL_FINITE)
            return false;
        (void)decimal_write(out, &decimal, decimal_written_scale(&decimal));
        return true;
    }
    if (value.type > TYPE_DOUBLE || (value.type >= TYPE_FLOAT && !isfinite(value.as.real)))
        return false;
    value_format_canonical(out, value);
    return true;
}

static bool write_object(struct buf *out, const struct message_style *style, const struct batch *batch, size_t row)
{
    AUTO_BUF text = {0};
    bool has_bytes = false;
    buf_add_char(out, '{');
    for (size_t i = 0; i < batch->schema->count; i++) {
        struct value value = column_get(&batch->columns[i], row);
        buf_add_bytes(out, style->prefixes[i]);
        has_bytes |= value.type == TYPE_BYTES;
        if (value.type == TYPE_NULL) {
            ADD_LITERAL(out, "null");
        } else if (value.type == TYPE_BYTES) {
            add_byte_list(out, value.as.bytes);
        } else if (add_number(out, value)) {
            continue;
        } else if (type_holds_bytes(value.type)) {
            add_string(out, value.as.bytes);
        } else {
            text.size = 0;
            add_text_of(&text, style, value, &batch->schema->fields[i]);
            add_string(out, buf_bytes(&text));
        }
    }
    buf_add_char(out, '}');
    out->failed |= text.failed;
    return has_bytes;
}

bool message_write(struct buf *out, const struct message_style *style, struct batch *batch, size_t row)
{
    if (style->form == MESSAGE_TEXT)
        return write_text(out, style, batch, row);
    if (style->form == MESSAGE_OBJECT)
        return write_object(out, style, batch, row);
    write_list(out, style, batch, row);
    return false;
}

bool message_write_key(struct buf *out, const struct message_style *style, struct batch *batch, size_t row,
                       const size_t *columns, size_t count)
{
    bool has_value = false;
    for (size_t i = 0; i < count; i++) {
        struct value value = column_get(&batch->columns[columns[i]], row);
        buf_add(out, style->delimiter.data, i > 0 ? style->delimiter.size : 0);
        if (value.type == TYPE_NULL)
            buf_add_bytes(out, style->null_text);
        else
            add_text_of(out, style, value, &batch->schema->fields[columns[i]]);
        has_value |= value.type != TYPE_NULL;
    }
    return has_value;
}
