#include "base/number/number.h"
#include "base/time/datetime.h"
#include "format/avro/avro.h"
#include "format/columnar/scaled.h"

static int64_t number_of(const struct avro_type *type, const union cell *cell)
{
    int64_t per_second = (int64_t)powers_of_ten[type->scale], nanos_per_tick = NANOS_PER_SECOND / per_second;
    if (type->values == TYPE_DATE)
        return datetime_days(&cell->datetime);
    if (type_holds_datetime(type->values))
        return datetime_seconds(&cell->datetime) * per_second + cell->datetime.nanos / nanos_per_tick;
    return type->values == TYPE_TIME ? cell->integer / nanos_per_tick : cell->integer;
}

static void put_decimal(struct buf *out, const struct avro_type *type, struct bytes text)
{
    size_t size = type->kind == AVRO_FIXED ? type->size : scaled_size(type->precision);
    if (type->kind == AVRO_BYTES)
        avro_put_long(out, (int64_t)size);
    char *end = buf_reserve(out, size);
    if (end) {
        scaled_parse_bytes(text, type->scale, end, size);
        out->size += size;
    }
}

bool avro_write_value(struct buf *out, const struct avro_type *type, const struct value *value)
{
    for (size_t i = 0; type->kind == AVRO_UNION && i < type->count; i++) {
        if (type->members[i].type->values == value->type) {
            avro_put_long(out, (int64_t)i);
            type = type->members[i].type;
        }
    }
    if (type->values != value->type || type->values == TYPE_JSON || type->kind == AVRO_ENUM)
        return false;
    const union cell *cell = &value->as;
    if (type->kind == AVRO_BOOLEAN) {
        buf_add_char(out, (char)cell->integer);
    } else if (type->kind == AVRO_INT || type->kind == AVRO_LONG) {
        avro_put_long(out, number_of(type, cell));
    } else if (type->kind == AVRO_FLOAT) {
        buf_add_le32(out, float_to_bits(cell->real));
    } else if (type->kind == AVRO_DOUBLE) {
        buf_add(out, &(uint64_t){htole64(cell->natural)}, sizeof(uint64_t));
    } else if (type->values == TYPE_DECIMAL) {
        put_decimal(out, type, cell->bytes);
    } else if (type->kind == AVRO_FIXED) {
        buf_add_bytes(out, cell->bytes);
        return cell->bytes.size == type->size;
    } else if (type->kind != AVRO_NULL) {
        avro_put_bytes(out, cell->bytes);
    }
    return true;
}

static bool suits(const struct avro_type *type, const struct json *json)
{
    static const enum json_kind kinds[AVRO_UNION + 1] = {
        [AVRO_BOOLEAN] = JSON_BOOL,  [AVRO_INT] = JSON_NUMBER,    [AVRO_LONG] = JSON_NUMBER,
        [AVRO_DOUBLE] = JSON_NUMBER, [AVRO_STRING] = JSON_STRING, [AVRO_RECORD] = JSON_OBJECT,
        [AVRO_ARRAY] = JSON_ARRAY,   [AVRO_MAP] = JSON_OBJECT,
    };
    return json && json->kind != JSON_NULL ? kinds[type->kind] == json->kind : type->kind == AVRO_NULL;
}

static bool put_fields(struct buf *out, const struct avro_type *type, const struct json *json, struct err *err)
{
    for (const struct avro_member *field = type->members; field < type->members + type->count; field++) {
        const struct json *given = json_get(json, field->name);
        if (!avro_write_json(out, field->type, given ? given : json_get(field->json, "default"), err))
            return err_wrap(err, "%s", field->name);
    }
    return true;
}

static bool put_items(struct buf *out, const struct avro_type *type, const struct json *json, struct err *err)
{
    if (json->count > 0)
        avro_put_long(out, (int64_t)json->count);
    for (size_t i = 0; i < json->count; i++) {
        if (type->kind == AVRO_MAP)
            avro_put_bytes(out, json->items[i].key);
        if (!avro_write_json(out, type->members->type, &json->items[i], err))
            return false;
    }
    avro_put_long(out, 0);
    return true;
}

bool avro_write_json(struct buf *out, const struct avro_type *type, const struct json *json, struct err *err)
{
    for (size_t i = 0; type->kind == AVRO_UNION && i < type->count; i++) {
        if (suits(type->members[i].type, json)) {
            avro_put_long(out, (int64_t)i);
            type = type->members[i].type;
        }
    }
    struct value value = {.type = type->values};
    bool ok = suits(type, json);
    if (ok && type->values == TYPE_JSON)
        return (type->kind == AVRO_RECORD ? put_fields : put_items)(out, type, json, err);
    if (ok && type->values == TYPE_INT)
        ok = int_parse(json->text, &value.as.integer);
    else if (ok && type->values == TYPE_DOUBLE)
        ok = double_parse(json->text, &value.as.real);
    else if (ok && type->values == TYPE_BOOL)
        value.as.integer = bytes_is(json->text, "true");
    else if (ok && type->values == TYPE_TEXT)
        value.as.bytes = json->text;
    else
        ok = ok && type->kind == AVRO_NULL;
    return (ok && avro_write_value(out, type, &value)) ||
           err_set(err, ERR_FATAL, "the value does not suit its Avro type");
}
