/* Rows of a binary COPY, into a batch. */
#include "base/number/digits.h"
#include "base/time/datetime.h"
#include "data/uuid.h"
#include "sql/drivers/postgresql/binary.h"
#include "sql/drivers/postgresql/pg.h"
#include "sql/wire_text.h"

enum decoded { DECODED, MALFORMED, NO_MEMORY };

static enum decoded set_bytes(struct batch *batch, struct column *column, size_t row, enum type type,
                              struct bytes bytes)
{
    return batch_set_bytes(batch, column, row, type, bytes) ? DECODED : NO_MEMORY;
}

static enum decoded decode_numeric(struct batch *batch, struct column *column, size_t row, struct bytes data)
{
    if (data.size < NUMERIC_HEADER || data.size != NUMERIC_HEADER + 2 * (size_t)get_16(data.data))
        return MALFORMED;
    int groups = get_16(data.data);
    int weight = (int16_t)get_16(data.data + 2);
    unsigned sign = get_16(data.data + 4);
    int scale = get_16(data.data + 6);
    if (sign >= NUMERIC_NAN)
        return set_bytes(batch, column, row, TYPE_DECIMAL,
                         bytes_of(sign == NUMERIC_NAN        ? "NaN"
                                  : sign == NUMERIC_INFINITY ? "Infinity"
                                                             : "-Infinity"));

    int whole_groups = MAX_OF(weight, 0) + 1;
    char *room = arena_bytes(&batch->arena, (size_t)whole_groups * 4 + (size_t)scale + 5);
    if (!room)
        return NO_MEMORY;
    char *start = room + 1;
    char *point = start + (ptrdiff_t)whole_groups * 4;
    char *out = start;
    for (int power = whole_groups - 1; power >= -((scale + 3) / 4); power--) {
        int index = weight - power;
        unsigned group =
            index >= 0 && index < groups ? get_16(data.data + NUMERIC_HEADER + (ptrdiff_t)index * 2) % 10000 : 0;
        if (power == -1)
            *out++ = '.';
        out = put_two_digits(put_two_digits(out, group / 100), group % 100);
    }
    while (start + 1 < point && *start == '0')
        start++;
    if (sign == NUMERIC_MINUS)
        *--start = '-';
    column->cells[row].bytes = bytes_between(start, scale > 0 ? point + 1 + scale : point);
    return DECODED;
}

static struct datetime decode_timestamp(int64_t micros)
{
    if (micros == INT64_MAX || micros == INT64_MIN)
        return (struct datetime){.year = micros > 0 ? YEAR_INFINITY : YEAR_MINUS_INFINITY};
    int64_t seconds = micros / MICROS_PER_SECOND;
    int64_t fraction = micros % MICROS_PER_SECOND;
    if (fraction < 0) {
        fraction += MICROS_PER_SECOND;
        seconds--;
    }
    return datetime_from_seconds(seconds + PG_EPOCH_DAYS * SECONDS_PER_DAY, (uint32_t)fraction * 1000);
}

static struct datetime decode_date(int32_t days)
{
    if (days == INT32_MAX || days == INT32_MIN)
        return (struct datetime){.year = days > 0 ? YEAR_INFINITY : YEAR_MINUS_INFINITY};
    return datetime_from_days((int64_t)days + PG_EPOCH_DAYS);
}

static enum decoded decode_bits(struct batch *batch, size_t index, size_t row, enum type type, struct bytes data)
{
    if (data.size < 4 || ((size_t)get_32(data.data) + 7) / 8 != data.size - 4 || (type == TYPE_BOOL && data.size != 5))
        return MALFORMED;
    const unsigned char *octets = (const unsigned char *)data.data + 4;
    if (type == TYPE_BITS)
        return wire_bits_read(batch, index, row, octets, 0, get_32(data.data)) ? DECODED : NO_MEMORY;
    batch->columns[index].cells[row].integer = octets[0] >> 7;
    return DECODED;
}

static inline bool decode_fixed(enum pg_type native, struct bytes data, union cell *cell)
{
    if (data.size == 8) {
        uint64_t word = get_64(data.data);
        if (native == PG_TIMESTAMP || native == PG_TIMESTAMPTZ)
            cell->datetime = decode_timestamp((int64_t)word);
        else
            cell->natural = native == PG_TIME ? word * 1000 : word;
        return native == PG_INT8 || native == PG_FLOAT8 || native >= PG_TIME;
    }
    if (data.size == 4) {
        uint32_t word = get_32(data.data);
        float narrow;
        memcpy(&narrow, &word, sizeof narrow);
        if (native == PG_DATE)
            cell->datetime = decode_date((int32_t)word);
        else if (native == PG_FLOAT4)
            cell->real = narrow;
        else
            cell->integer = native == PG_OID ? (int64_t)word : (int32_t)word;
        return native == PG_INT4 || native == PG_OID || native == PG_DATE || native == PG_FLOAT4;
    }
    cell->integer = data.size == 2 ? (int16_t)get_16(data.data) : data.size == 1 && data.data[0];
    return native == (data.size == 2 ? PG_INT2 : PG_BOOL);
}

static inline enum decoded decode_value(struct batch *batch, size_t index, size_t row, struct bytes data)
{
    const struct field *field = &batch->schema->fields[index];
    struct column *column = &batch->columns[index];
    char text[UUID_TEXT_SIZE];
    column->types[row] = (uint8_t)field->type;
    switch (field->native) {
    case PG_NUMERIC:
        return decode_numeric(batch, column, row, data);
    case PG_BIT:
    case PG_VARBIT:
        return decode_bits(batch, index, row, field->type, data);
    case PG_UUID:
        if (data.size != UUID_SIZE)
            return MALFORMED;
        uuid_format(text, data.data);
        return set_bytes(batch, column, row, TYPE_UUID, (struct bytes){text, sizeof text});
    case PG_JSONB:
        if (data.size == 0 || data.data[0] != 1)
            return MALFORMED;
        return set_bytes(batch, column, row, TYPE_JSON, (struct bytes){data.data + 1, data.size - 1});
    default:
        if (type_holds_bytes(field->type))
            return set_bytes(batch, column, row, field->type, data);
        return decode_fixed((enum pg_type)field->native, data, &column->cells[row]) ? DECODED : MALFORMED;
    }
}

bool pg_decode_row(struct batch *batch, size_t row, const char *at, const char *end, struct err *err)
{
    enum decoded outcome = end - at >= 2 && get_16(at) == batch->schema->count ? DECODED : MALFORMED;
    at += 2;
    for (size_t i = 0; outcome == DECODED && i < batch->schema->count; i++) {
        int32_t size = end - at >= 4 ? (int32_t)get_32(at) : INT32_MAX;
        if (size > end - at - 4) {
            outcome = MALFORMED;
        } else if (size < 0) {
            batch->columns[i].types[row] = TYPE_NULL;
            at += 4;
        } else {
            outcome = decode_value(batch, i, row, (struct bytes){at + 4, (size_t)size});
            at += 4 + size;
        }
    }
    if (outcome == NO_MEMORY)
        return err_no_memory(err);
    return (outcome == DECODED && at == end) ||
           err_set(err, ERR_FATAL, "a row does not have the columns that the query was described with");
}
