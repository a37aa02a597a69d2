#include "change/decode/infer.h"

#include "base/number/decimal.h"
#include "base/number/number.h"
#include "change/decode/well_known_text.h"

enum { MICRO = 1000, NANO = 1 };

/* Milliseconds since 1970. */
#define YEAR_1 INT64_C(-62135769600000)
#define YEAR_2 INT64_C(-62104060800000)
#define YEAR_1678 INT64_C(-9214560000000)
#define YEAR_2262 INT64_C(9214646400000)
#define YEAR_9999 INT64_C(253370764800000)
#define YEAR_10000 INT64_C(253402300800000)
#define MILLIS_PER_DAY INT64_C(86400000)

static bool is_between(int64_t number, int64_t low, int64_t high)
{
    return number >= low && number < high;
}

/* A unit is ruled out only by a year outside 1 to 9999. So a count of milliseconds is never certain: it is also a time
 * near 1970 in microseconds. */
static const char *infer_timestamp(const struct change *change, const struct json *json,
                                   struct value_encoding *encoding)
{
    int64_t count;
    if (!int_parse(json->text, &count))
        return NULL;
    int64_t millis = count / 1000; /* If it counts microseconds. */
    bool may_be_micros = is_between(millis, YEAR_1, YEAR_10000);
    *encoding = (struct value_encoding){.kind = ENCODING_TIMESTAMP, .size = may_be_micros ? MICRO : NANO};
    if (count == 0 || !may_be_micros)
        return NULL;
    if (is_between(count, YEAR_1 / MILLIS_PER_DAY, YEAR_10000 / MILLIS_PER_DAY))
        return "days, millis or micros";
    if (is_between(count, YEAR_1, YEAR_10000))
        return change->may_count_nanos ? "millis, micros or nanos" : "millis or micros";
    /* The other connectors count nanoseconds only if told to, which shows in years that nobody would store. */
    bool usual = is_between(millis, YEAR_1678, YEAR_2262) || millis >= YEAR_9999 || millis < YEAR_2;
    return usual && !change->may_count_nanos ? NULL : "micros or nanos";
}

/* Milliseconds and nanoseconds are only used for a time of day, so a count beyond one day rules them out. */
static const char *infer_time(const struct change *change, const struct json *json, struct value_encoding *encoding)
{
    int64_t count;
    *encoding = (struct value_encoding){.kind = ENCODING_TIME, .size = MICRO};
    if (!int_parse(json->text, &count) || count <= 0)
        return NULL;
    if (count <= MILLIS_PER_DAY)
        return change->may_count_nanos ? "time-millis, time-micros or time-nanos" : "time-millis or time-micros";
    if (change->may_count_nanos && count <= MILLIS_PER_DAY * 1000)
        return "time-micros or time-nanos";
    if (change->may_count_nanos)
        encoding->size = NANO;
    return NULL;
}

/* Base64 holds a decimal's digits, but not where its point is. */
static const char *infer_decimal(const struct json *json)
{
    struct decimal decimal;
    if (json->text.size == 0 || json->text.size % 4 != 0)
        return NULL;
    if (!decimal_parse(json->text, &decimal))
        return "decimal(SCALE)";
    return strpbrk(json->text.data, ".-") || decimal.class != DECIMAL_FINITE ? NULL : "number or decimal(SCALE)";
}

static bool is_named(const struct field *target, const char *type)
{
    return target->type == TYPE_NAMED && target->declared && starts_with(target->declared, type);
}

/* The extension's schema stands before the name if it is not on the search path. */
static bool is_hstore(const struct field *target)
{
    const char *dot = target->declared ? strrchr(target->declared, '.') : NULL;
    return target->declared && strcmp(dot ? dot + 1 : target->declared, "hstore") == 0;
}

static const char *infer_debezium(const struct change *change, const struct json *json, const struct field *target,
                                  struct value_encoding *encoding)
{
    enum type type = target->type;
    if (json->kind == JSON_OBJECT && type != TYPE_JSON && json->count == 2 && json_get(json, "scale") &&
        json_get(json, "value"))
        encoding->kind = ENCODING_VARIABLE_SCALE;
    else if (json->kind == JSON_OBJECT && (type == TYPE_BYTES || (type == TYPE_NAMED && json_get(json, "wkb"))))
        encoding->kind = ENCODING_GEOMETRY;
    else if (json->kind == JSON_STRING && type == TYPE_BITS)
        *encoding = (struct value_encoding){.kind = ENCODING_BITS,
                                            .size = target->flags & FIELD_PADDED ? (int64_t)target->length : 0};
    else if (json->kind == JSON_STRING && type_is_number(type))
        return infer_decimal(json);
    else if (json->kind == JSON_NUMBER && type == TYPE_DATE)
        encoding->kind = ENCODING_DAYS;
    else if (json->kind == JSON_NUMBER && is_named(target, "interval"))
        *encoding = (struct value_encoding){.kind = ENCODING_TIME, .size = MICRO};
    else if (json->kind == JSON_NUMBER && (type == TYPE_TIME || type == TYPE_DURATION))
        return infer_time(change, json, encoding);
    else if (json->kind == JSON_NUMBER && type_holds_datetime(type))
        return infer_timestamp(change, json, encoding);
    return NULL;
}

/* Debezium sends hex under `binary.handling.mode=hex`. Base64 of this length almost never has only hex digits. */
static bool looks_like_hex(const struct json *json)
{
    enum { TELLING_SIZE = 16 };
    return json->text.size >= TELLING_SIZE && strspn(json->text.data, "0123456789abcdef") == json->text.size;
}

/* Maxwell sends both a SET and a JSON array as a list. A LONGTEXT target means JSON, since that is MariaDB's type for
 * it. */
static bool is_set_for(const struct json *list, const struct field *target)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].kind != JSON_STRING || memchr(list->items[i].text.data, ',', list->items[i].text.size))
            return false;
    return target->type <= TYPE_TEXT &&
           !(target->declared && (strcasestr(target->declared, "longtext") || strcasestr(target->declared, "json")));
}

const char *encoding_infer(const struct change *change, const struct json *json, const struct field *target,
                           struct value_encoding *encoding)
{
    *encoding = (struct value_encoding){.kind = ENCODING_PLAIN};
    if (json->kind == JSON_STRING && target->type == TYPE_BYTES && change->format == FORMAT_DEBEZIUM &&
        looks_like_hex(json))
        return "hex or base64";
    if (change->format == FORMAT_MAXWELL && json->kind == JSON_STRING &&
        (target->type == TYPE_BYTES || is_named(target, "point")) && wkt_is_likely(json->text))
        encoding->kind = ENCODING_GEOMETRY_TEXT;
    else if (json->kind == JSON_STRING && target->type == TYPE_BYTES)
        encoding->kind = change->format == FORMAT_CANAL ? ENCODING_LATIN1 : ENCODING_BASE64;
    else if (change->format == FORMAT_DEBEZIUM)
        return infer_debezium(change, json, target, encoding);
    else if (change->format == FORMAT_MAXWELL && json->kind == JSON_STRING && target->type == TYPE_INSTANT)
        encoding->kind = ENCODING_UTC;
    else if (change->format == FORMAT_MAXWELL && json->kind == JSON_ARRAY && is_set_for(json, target))
        encoding->kind = ENCODING_SET;
    return NULL;
}

/* As an array's elements and an hstore's keys and values are written. */
static void add_element(struct buf *out, const struct json *item)
{
    buf_add_text(out, item->kind == JSON_NULL ? "NULL" : "\"");
    for (size_t at = 0; item->kind != JSON_NULL && at < item->text.size; at++) {
        buf_add(out, "\\", item->text.data[at] == '"' || item->text.data[at] == '\\');
        buf_add_char(out, item->text.data[at]);
    }
    buf_add(out, "\"", item->kind != JSON_NULL);
}

/* Debezium sends an hstore as an object, or as the text of one. Other text is left as it is. */
static bool convert_hstore(struct value *value, struct arena *arena, struct err *err)
{
    AUTO_BUF literal = {0};
    const struct json *pairs = json_parse(arena, value->as.bytes, JSON_STRICT, err);
    if (!pairs || pairs->kind != JSON_OBJECT)
        return pairs || err->kind == ERR_CONFIG;
    for (size_t i = 0; i < pairs->count; i++) {
        if (pairs->items[i].kind >= JSON_ARRAY)
            return err_set(err, ERR_DIRTY_ROW, "a list or an object cannot go into an hstore");
        buf_add(&literal, ",", i > 0);
        add_element(&literal, &(struct json){JSON_STRING, .text = pairs->items[i].key});
        buf_add_text(&literal, "=>");
        add_element(&literal, &pairs->items[i]);
    }
    *value = (struct value){TYPE_NAMED, {.bytes = {buf_keep(&literal, arena, err), literal.size}}};
    return value->as.bytes.data != NULL;
}

static bool add_array(struct buf *out, const struct json *list, struct err *err)
{
    buf_add_char(out, '{');
    for (size_t i = 0; i < list->count; i++) {
        const struct json *item = &list->items[i];
        buf_add(out, ",", i > 0);
        if (item->kind == JSON_OBJECT)
            return err_set(err, ERR_DIRTY_ROW, "a list of objects cannot go into an array");
        if (item->kind == JSON_ARRAY && !add_array(out, item, err))
            return false;
        if (item->kind != JSON_ARRAY)
            add_element(out, item);
    }
    buf_add_char(out, '}');
    return true;
}

bool encoding_normalize(const struct field *target, struct arena *arena, struct value *value, struct err *err)
{
    enum { DATE_SIZE = 10 };
    struct bytes text = value->as.bytes;
    if (value->type == TYPE_TEXT && type_holds_datetime(target->type) && text.size > DATE_SIZE && text.data[4] == '-') {
        /* "2024-03-05:10:20:30.5 +08:00" */
        const char *space = memchr(text.data + DATE_SIZE + 1, ' ', text.size - DATE_SIZE - 1);
        bool before_offset = space && space + 1 < text.data + text.size && (space[1] == '+' || space[1] == '-');
        bool after_date = text.data[DATE_SIZE] == ':' && text.data[7] == '-';
        if (!after_date && !before_offset)
            return true;
        char *copy = arena_copy(arena, text.data, text.size);
        if (!copy)
            return err_no_memory(err);
        if (after_date)
            copy[DATE_SIZE] = ' ';
        if (before_offset)
            memcpy(copy + (space - text.data), space + 1, (size_t)(text.data + text.size - space - 1));
        value->as.bytes = (struct bytes){copy, text.size - before_offset};
    } else if (value->type == TYPE_JSON && target->type == TYPE_NAMED && text.data[0] == '[' && target->declared &&
               strstr(target->declared, "[]")) {
        AUTO_BUF literal = {0};
        const struct json *list = json_parse(arena, text, JSON_STRICT, err);
        if (!list || !add_array(&literal, list, err))
            return false;
        *value = (struct value){TYPE_NAMED, {.bytes = {buf_keep(&literal, arena, err), literal.size}}};
        return value->as.bytes.data != NULL;
    } else if (target->type == TYPE_NAMED && (value->type == TYPE_JSON || value->type == TYPE_TEXT) &&
               is_hstore(target)) {
        return convert_hstore(value, arena, err);
    }
    return true;
}
