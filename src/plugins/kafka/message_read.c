#include "plugins/kafka/message_read.h"

#include "base/json/write.h"
#include "base/number/number.h"
#include "base/utf8.h"
#include "codec/base64.h"
#include "data/value_text.h"
#include "format/jsonl/path.h"

static struct value text_value(enum type type, struct bytes bytes)
{
    return (struct value){type, {.bytes = bytes}};
}

/* Rejects the row, and makes the whole message its one value, for the reject file. */
static bool reject_message(struct batch *batch, size_t row, struct bytes value, const char *reason)
{
    for (size_t i = 0; i < batch->schema->count; i++)
        batch->columns[i].types[row] = TYPE_NULL;
    batch_reject(batch, row, NO_COLUMN, "%s", reason);
    if (batch->shapes)
        batch->shapes[row].width = 1;
    return !value.data ||
           batch_set_bytes(batch, &batch->columns[0], row, utf8_valid(value) ? TYPE_TEXT : TYPE_BYTES, value);
}

bool message_may_be_marked(const struct message_style *style, struct bytes value)
{
    return style->form != MESSAGE_LIST && value.data &&
           memchr(value.data, style->form == MESSAGE_TEXT ? '\\' : '[', value.size);
}

static inline bool is_escape(const char *at, const char *end)
{
    return end - at >= 4 && at[0] == '\\' && at[1] == 'x';
}

/* The end of the field that starts at `at`. */
static inline const char *field_end(const char *at, const char *end, struct bytes delimiter, bool marked)
{
    if (!marked) {
        const char *found = delimiter.size == 1 ? memchr(at, delimiter.data[0], (size_t)(end - at))
                                                : memmem(at, (size_t)(end - at), delimiter.data, delimiter.size);
        return found ? found : end;
    }
    while (at < end && ((size_t)(end - at) < delimiter.size || memcmp(at, delimiter.data, delimiter.size) != 0))
        at += is_escape(at, end) ? 4 : 1;
    return at;
}

static struct bytes without_line_feed(struct bytes value)
{
    value.size -= value.size > 0 && value.data[value.size - 1] == '\n';
    return value;
}

size_t message_count_fields(const struct message_style *style, struct bytes value, bool marked)
{
    value = without_line_feed(value);
    const char *end = value.data + value.size;
    size_t count = 1;
    for (const char *at = value.data; (at = field_end(at, end, style->delimiter, marked)) < end; count++)
        at += style->delimiter.size;
    return count;
}

static struct value unescape(char *start, const char *end)
{
    char *out = start;
    for (const char *at = start; at < end;) {
        if (!is_escape(at, end)) {
            *out++ = *at++;
            continue;
        }
        if (hex_value(at[2]) >= 0 && hex_value(at[3]) >= 0)
            *out++ = (char)(hex_value(at[2]) * 16 + hex_value(at[3]));
        at += 4;
    }
    struct bytes text = bytes_between(start, out);
    return text_value(utf8_valid(text) ? TYPE_TEXT : TYPE_BYTES, text);
}

static bool read_text(const struct message_style *style, struct bytes value, bool marked, struct batch *batch,
                      size_t row)
{
    if (!utf8_valid(value))
        return reject_message(batch, row, value, "the message is not UTF-8");
    struct bytes line = without_line_feed(value);
    char *at = arena_copy(&batch->arena, line.data, line.size);
    if (!at)
        return false;
    const char *end = at + line.size;
    size_t count = batch->schema->count, width = 0;
    struct value *extra = NULL;
    for (bool more = true; more; width++) {
        const char *stop = field_end(at, end, style->delimiter, marked);
        struct value field = text_value(TYPE_TEXT, bytes_between(at, stop));
        if (bytes_equal(field.as.bytes, style->null_text))
            field.type = TYPE_NULL;
        else if (marked)
            field = unescape(at, stop);
        if (width < count) {
            column_set(&batch->columns[width], row, field);
        } else {
            extra = arena_grow(&batch->arena, extra, width - count, sizeof *extra);
            if (!extra)
                return false;
            extra[width - count] = field;
        }
        more = stop < end;
        at += more ? stop - at + (ptrdiff_t)style->delimiter.size : 0;
    }
    for (size_t i = width; i < count; i++)
        batch->columns[i].types[row] = TYPE_NULL;
    if (width != count && !batch_shapes(batch))
        return false;
    if (width != count)
        batch->shapes[row] = (struct row_shape){width, extra};
    return true;
}

static bool keep(struct batch *batch, struct value *value, struct err *err)
{
    if (type_holds_bytes(value->type))
        value->as.bytes.data = arena_copy(&batch->arena, value->as.bytes.data, value->as.bytes.size);
    return !type_holds_bytes(value->type) || value->as.bytes.data || err_no_memory(err);
}

/* A scalar's text, or the JSON of anything else. */
static bool text_of(const struct json *json, struct arena *scratch, struct bytes *text, struct err *err)
{
    AUTO_BUF out = {0};
    *text = json->text;
    if (json->kind < JSON_ARRAY)
        return true;
    json_write(&out, json, 0);
    *text = (struct bytes){buf_keep(&out, scratch, err), out.size};
    return text->data != NULL;
}

static bool parse_exact(enum type type, struct bytes text, struct value *value, struct err *err)
{
    struct parsed_datetime parsed;
    value->type = type;
    if (!type_holds_datetime(type)) {
        if (duration_parse(text, &value->as.integer) &&
            (type == TYPE_DURATION || (value->as.integer >= 0 && value->as.integer <= NANOS_PER_DAY)))
            return true;
    } else if (datetime_parse(text, &parsed) && parsed.offset == 0 &&
               (type != TYPE_DATE || datetime_nanos_of_day(&parsed.when) == 0)) {
        value->as.datetime = parsed.when;
        return true;
    }
    return err_set(err, ERR_DIRTY_ROW, "the member \"%s\" does not hold one", message_exact_member(type));
}

static bool parse_date(const struct message_style *style, struct bytes text, struct value *value, struct err *err)
{
    const int64_t max_millis = INT64_C(3000000000000000000);
    int64_t millis;
    if (!int_parse(text, &millis) || millis < -max_millis || millis > max_millis)
        return value_parse_datetime(text, NULL, style->rules, value, err);
    int64_t rest = (millis % 1000 + 1000) % 1000;
    struct datetime when = datetime_from_seconds((millis - rest) / 1000, (uint32_t)(rest * NANOS_PER_MILLI));
    *value = (struct value){TYPE_INSTANT, {.datetime = when}};
    return true;
}

static bool read_element(const struct message_style *style, enum column_type wanted, const struct json *element,
                         struct arena *scratch, struct value *value, struct err *err)
{
    if (element->kind != JSON_OBJECT)
        return err_set(err, ERR_DIRTY_ROW, "expected an object with columnValue");
    const struct json *member = json_get(element, "columnValue");
    struct bytes text;
    if (!member)
        return true;
    if (!text_of(member, scratch, &text, err))
        return false;
    *value = text_value(TYPE_TEXT, text);
    if (element->count > 2 && wanted != COLUMN_LONG && wanted != COLUMN_DOUBLE) {
        for (enum type type = TYPE_DATE; type <= TYPE_INSTANT; type++) {
            const char *exact = json_get_string(element, message_exact_member(type));
            if (exact && wanted != COLUMN_BOOLEAN)
                return parse_exact(type, bytes_of(exact), value, err);
        }
        const char *encoding = json_get_string(element, "encoding");
        if (encoding && strcmp(encoding, "base64") == 0) {
            char *decoded = arena_bytes(scratch, text.size);
            size_t size;
            if (!decoded || !base64_decode(text, decoded, &size))
                return decoded ? err_set(err, ERR_DIRTY_ROW, "the value is not base64") : err_no_memory(err);
            *value = text_value(TYPE_BYTES, (struct bytes){decoded, size});
            return true;
        }
    }
    switch (wanted) {
    case COLUMN_LONG:
        return value_parse_integer(text, value, err);
    case COLUMN_DOUBLE:
        return value_parse_decimal(text, value, err);
    case COLUMN_DATE:
        return parse_date(style, text, value, err);
    case COLUMN_BOOLEAN:
        return value_parse_bool(text, value, err);
    default:
        value->type = wanted == COLUMN_BYTES ? TYPE_BYTES : TYPE_TEXT;
        return true;
    }
}

static bool read_byte_list(const struct json *list, struct arena *scratch, struct value *value, struct err *err)
{
    char *bytes = arena_bytes(scratch, list->count);
    if (!bytes)
        return err_no_memory(err);
    for (size_t i = 0; i < list->count; i++) {
        int64_t byte;
        if (!int_parse(list->items[i].text, &byte) || byte < INT8_MIN || byte > UINT8_MAX)
            return err_set(err, ERR_DIRTY_ROW, "the list holds something that is not a byte");
        bytes[i] = (char)byte;
    }
    *value = text_value(TYPE_BYTES, (struct bytes){bytes, list->count});
    return true;
}

static const struct json *find_member(const struct json *object, const char *name, size_t likely)
{
    if (likely < object->count && strcmp(object->items[likely].key.data, name) == 0)
        return &object->items[likely];
    for (size_t i = 0; i < object->count; i++)
        if (strcmp(object->items[i].key.data, name) == 0)
            return &object->items[i];
    return NULL;
}

static bool read_member(const struct message_style *style, const struct json *member, bool marked,
                        struct arena *scratch, struct value *value, struct err *err)
{
    if (!member && style->missing)
        *value = text_value(TYPE_TEXT, bytes_of(style->missing));
    if (!member)
        return style->missing || style->all_members ||
               err_set(err, ERR_DIRTY_ROW, "the message lacks this member; missingKeyValue can stand in for it");
    switch (member->kind) {
    case JSON_NULL:
        return true;
    case JSON_BOOL:
        return value_parse_bool(member->text, value, err);
    case JSON_NUMBER:
        value->type = TYPE_INT;
        return (int_parse(member->text, &value->as.integer) && !bytes_is(member->text, "-0")) ||
               value_parse_decimal(member->text, value, err);
    default:
        if (marked && member->kind == JSON_ARRAY)
            return read_byte_list(member, scratch, value, err);
        value->type = member->kind == JSON_STRING ? TYPE_TEXT : TYPE_JSON;
        return text_of(member, scratch, &value->as.bytes, err);
    }
}

static bool check_shape(const struct message_style *style, const struct json *root, const struct schema *schema,
                        struct err *err)
{
    if (root->kind != (style->form == MESSAGE_LIST ? JSON_ARRAY : JSON_OBJECT))
        return err_set(err, ERR_DIRTY_ROW, "%s",
                       style->form == MESSAGE_LIST ? "expected a JSON list of columns; `column` reads a flat object"
                                                   : "expected a JSON object");
    if (style->form == MESSAGE_LIST && root->count != schema->count)
        return err_set(err, ERR_DIRTY_ROW, "the message has %zu columns, not %zu", root->count, schema->count);
    for (size_t i = 0; style->all_members && i < root->count; i++) {
        size_t tried = 0;
        while (tried < schema->count && !bytes_is(root->items[i].key, schema->fields[(i + tried) % schema->count].name))
            tried++;
        if (tried == schema->count)
            return err_set(err, ERR_DIRTY_ROW,
                           "the first messages had no member \"%.100s\"; name the members in `column`",
                           root->items[i].key.data);
    }
    return true;
}

bool message_read(const struct message_style *style, struct bytes value, bool marked, struct batch *batch, size_t row,
                  struct arena *scratch)
{
    if (style->form == MESSAGE_TEXT)
        return read_text(style, value, marked, batch, row);
    struct err why;
    arena_reset(scratch);
    const struct json *root = json_parse(scratch, value, JSON_STRICT, &why);
    if (!root)
        err_prefix(&why, "the message is not JSON");
    if (!root || !check_shape(style, root, batch->schema, &why))
        return why.kind != ERR_FATAL && reject_message(batch, row, value, why.text);
    for (size_t i = 0; i < batch->schema->count; i++) {
        struct value cell = {.type = TYPE_NULL};
        const struct json *item =
            style->form == MESSAGE_LIST
                ? &root->items[i]
                : find_member(root, style->paths ? style->listed[i] : batch->schema->fields[i].name, i);
        struct json found;
        if (style->form == MESSAGE_OBJECT && !item && style->paths && style->paths[i].count > 0) {
            if (!json_path_find(&style->paths[i], root, scratch, &found))
                return false;
            item = found.kind != JSON_NULL || !style->missing ? &found : NULL;
        }
        if (!(style->form == MESSAGE_LIST ? read_element(style, style->types[i], item, scratch, &cell, &why)
                                          : read_member(style, item, marked, scratch, &cell, &why))) {
            if (why.kind != ERR_DIRTY_ROW)
                return false;
            batch_reject(batch, row, (int)i, "%s", why.text);
            cell.type = item ? TYPE_TEXT : TYPE_NULL;
            const struct json *shown = json_get(item, "columnValue");
            if (item && !text_of(shown ? shown : item, scratch, &cell.as.bytes, &why))
                return false;
        }
        if (!keep(batch, &cell, &why))
            return false;
        column_set(&batch->columns[i], row, cell);
    }
    return true;
}
