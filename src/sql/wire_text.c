#include "sql/wire_text.h"

#include "base/bytes.h"
#include "base/number/number.h"
#include "base/time/datetime.h"

_Static_assert(WIRE_TEXT_MAX >= NUMBER_TEXT_MAX, "a number must fit");
_Static_assert(WIRE_TEXT_MAX >= DATETIME_TEXT_MAX, "a date must fit");

static bool parse_datetime(struct bytes text, struct datetime *when)
{
    struct parsed_datetime parsed;
    if (!datetime_parse(text, &parsed))
        return false;
    *when = parsed.when;
    if (parsed.has_offset && datetime_is_real(when))
        *when = datetime_from_seconds(datetime_seconds(when) - parsed.offset, when->nanos);
    return true;
}

bool wire_text_parse(enum type type, struct bytes text, union cell *cell)
{
    float single;
    switch (type) {
    case TYPE_BOOL:
        cell->integer = bytes_is(text, "t") || bytes_is(text, "1");
        return true;
    case TYPE_INT:
        return int_parse(text, &cell->integer);
    case TYPE_UINT:
        return uint_parse(text, &cell->natural);
    case TYPE_FLOAT:
        if (!float_parse(text, &single))
            return false;
        cell->real = single;
        return true;
    case TYPE_DOUBLE:
        return double_parse(text, &cell->real);
    case TYPE_TIME:
    case TYPE_DURATION:
        return duration_parse(text, &cell->integer);
    default:
        return type_holds_datetime(type) && parse_datetime(text, &cell->datetime);
    }
}

bool wire_text_read(struct batch *batch, size_t column, size_t row, enum type type, struct bytes text)
{
    struct column *values = &batch->columns[column];
    if (type_holds_bytes(type))
        return batch_set_bytes(batch, values, row, type, text);
    values->types[row] = (uint8_t)type;
    if (wire_text_parse(type, text, &values->cells[row]))
        return true;
    batch_reject(batch, row, (int)column, "the server's text is not a valid %s", type_name(type));
    return batch_set_bytes(batch, values, row, TYPE_TEXT, text);
}

bool wire_bits_read(struct batch *batch, size_t column, size_t row, const unsigned char *octets, size_t skip,
                    size_t count)
{
    char *digits = arena_bytes(&batch->arena, count);
    if (!digits)
        return false;
    for (size_t i = 0, bit = skip; i < count; i++, bit++)
        digits[i] = (char)('0' + ((octets[bit / 8] >> (7 - bit % 8)) & 1));
    column_set(&batch->columns[column], row, (struct value){TYPE_BITS, {.bytes = {digits, count}}});
    return true;
}

char *wire_text_write(char *out, enum type type, const union cell *cell)
{
    switch (type) {
    case TYPE_BOOL:
    case TYPE_INT:
        return int_format(out, cell->integer);
    case TYPE_UINT:
        return uint_format(out, cell->natural);
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return double_format(out, cell->real);
    case TYPE_DATE:
        return date_format(out, &cell->datetime);
    case TYPE_TIMESTAMP:
    case TYPE_INSTANT:
        return datetime_format(out, &cell->datetime);
    case TYPE_TIME:
    case TYPE_DURATION:
        return duration_format(out, cell->integer);
    default:
        return out;
    }
}
