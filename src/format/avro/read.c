#include "base/json/write.h"
#include "base/utf8.h"
#include "format/avro/avro.h"
#include "format/columnar/calendar.h"
#include "format/columnar/scaled.h"
#include "format/columns/json_value.h"

struct json_reading {
    struct wire *in;
    struct buf *out;
    struct arena scratch;
    uint64_t items;
    struct err *err;
};

static bool damaged(struct err *err, const char *what)
{
    return err_set(err, ERR_FATAL, "an Avro record is damaged: %s", what);
}

static bool take_branch(struct wire *in, const struct avro_type **type, struct err *err)
{
    if ((*type)->kind != AVRO_UNION)
        return true;
    uint64_t index = (uint64_t)avro_take_long(in);
    if (index >= (*type)->count)
        return damaged(err, "a union has no such branch");
    *type = (*type)->members[index].type;
    return true;
}

static bool convert_number(const struct avro_type *type, int64_t number, union cell *cell, struct err *err)
{
    int64_t per_second = (int64_t)powers_of_ten[type->scale];
    if (type->kind == AVRO_INT && number != (int32_t)number)
        return damaged(err, "an int has more than 32 bits");
    if (type->values == TYPE_INT)
        cell->integer = number;
    else if (type->values == TYPE_DATE)
        cell->datetime = datetime_from_days(number);
    else if (type->values == TYPE_TIME && number >= 0 && number <= SECONDS_PER_DAY * per_second)
        cell->integer = number * (NANOS_PER_SECOND / per_second);
    else if (type->values != TYPE_TIME && calendar_reaches(number / per_second))
        cell->datetime = calendar_from_ticks(number, per_second);
    else
        return damaged(err, "a time is out of range");
    return true;
}

static bool convert_bytes(const struct avro_type *type, struct bytes bytes, struct arena *arena, struct value *value,
                          struct err *err)
{
    value->as.bytes = bytes;
    if (type->values == TYPE_TEXT && !utf8_valid(bytes))
        value->type = TYPE_BYTES;
    if (type->values != TYPE_DECIMAL)
        return true;
    if (bytes.size > SCALED_MAX_BYTES)
        return damaged(err, "a decimal is too long");
    char *text = arena_bytes(arena, scaled_text_room(bytes.size, type->scale));
    if (text)
        value->as.bytes = bytes_between(text, scaled_format_bytes(text, bytes, type->scale));
    return text || err_no_memory(err);
}

static bool read_scalar(struct wire *in, const struct avro_type *type, struct arena *arena, struct value *value,
                        struct err *err)
{
    bool ok = true;
    value->type = type->values;
    if (type->kind == AVRO_BOOLEAN) {
        value->as.integer = wire_byte(in) != 0;
    } else if (type->kind == AVRO_INT || type->kind == AVRO_LONG) {
        ok = convert_number(type, avro_take_long(in), &value->as, err);
    } else if (type->kind == AVRO_FLOAT) {
        value->as.real = float_from_bits(wire_le32(in));
    } else if (type->kind == AVRO_DOUBLE) {
        uint64_t low = wire_le32(in);
        value->as.natural = low | (uint64_t)wire_le32(in) << 32;
    } else if (type->kind == AVRO_ENUM) {
        const struct json *symbols = json_get(type->json, "symbols");
        uint64_t index = (uint64_t)avro_take_long(in);
        if (index >= symbols->count || symbols->items[index].kind != JSON_STRING)
            return damaged(err, "an enum has no such symbol");
        value->as.bytes = symbols->items[index].text;
    } else if (type->kind != AVRO_NULL) {
        struct bytes bytes = type->kind == AVRO_FIXED ? wire_take(in, type->size) : avro_take_bytes(in);
        ok = convert_bytes(type, bytes, arena, value, err);
    }
    return ok && (!in->failed || damaged(err, "it is cut short"));
}

static bool add_json(struct json_reading *reading, const struct avro_type *type, int depth);

static void add_key(struct buf *out, struct bytes key)
{
    json_write_string(out, key);
    buf_add_char(out, ':');
}

static bool add_items(struct json_reading *reading, const struct avro_type *type, int depth)
{
    bool first = true;
    for (uint64_t left = 0; left > 0 || (left = avro_take_count(reading->in)) > 0; left--, first = false) {
        buf_add(reading->out, ",", !first);
        if (type->kind == AVRO_MAP)
            add_key(reading->out, avro_take_bytes(reading->in));
        if (!add_json(reading, type->members->type, depth))
            return false;
    }
    return true;
}

static bool add_fields(struct json_reading *reading, const struct avro_type *type, int depth)
{
    for (size_t i = 0; i < type->count; i++) {
        buf_add(reading->out, ",", i > 0);
        add_key(reading->out, bytes_of(type->members[i].name));
        if (!add_json(reading, type->members[i].type, depth))
            return false;
    }
    return true;
}

static bool add_json(struct json_reading *reading, const struct avro_type *type, int depth)
{
    if (depth > AVRO_MAX_DEPTH || ++reading->items > AVRO_MAX_ITEMS)
        return err_set(reading->err, ERR_FATAL, "an Avro value has more than %d levels or %d items", AVRO_MAX_DEPTH,
                       AVRO_MAX_ITEMS);
    if (!take_branch(reading->in, &type, reading->err))
        return false;
    if (type->values != TYPE_JSON) {
        struct value value = {0};
        if (!read_scalar(reading->in, type, &reading->scratch, &value, reading->err))
            return false;
        json_value_write(reading->out, value);
        return true;
    }
    const char *brackets = type->kind == AVRO_ARRAY ? "[]" : "{}";
    buf_add_char(reading->out, brackets[0]);
    bool ok = (type->kind == AVRO_RECORD ? add_fields : add_items)(reading, type, depth + 1);
    buf_add_char(reading->out, brackets[1]);
    return ok && (!reading->in->failed || damaged(reading->err, "it is cut short"));
}

bool avro_read_json(struct wire *in, const struct avro_type *type, struct buf *out, struct err *err)
{
    struct json_reading reading = {in, out, .err = err};
    bool ok = add_json(&reading, type, 0) && buf_ok(out, err);
    arena_free(&reading.scratch);
    return ok;
}

bool avro_read_value(struct wire *in, const struct avro_type *type, struct arena *arena, struct value *value,
                     struct err *err)
{
    if (!take_branch(in, &type, err))
        return false;
    if (type->values != TYPE_JSON)
        return read_scalar(in, type, arena, value, err);
    AUTO_BUF text = {0};
    const char *kept = avro_read_json(in, type, &text, err) ? buf_keep(&text, arena, err) : NULL;
    *value = (struct value){TYPE_JSON, {.bytes = {kept, text.size}}};
    return kept != NULL;
}
