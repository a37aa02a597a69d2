/* Values as PostgreSQL takes them. They have already been coerced to their fields. */
#include "base/number/decimal.h"
#include "base/time/datetime.h"
#include "data/uuid.h"
#include "sql/drivers/postgresql/binary.h"
#include "sql/drivers/postgresql/pg.h"
#include "sql/wire_text.h"

static inline unsigned digit_at(const struct decimal *decimal, int64_t power)
{
    power -= decimal->exponent;
    if (power >= 0)
        return (uint64_t)power < decimal->whole.size
                   ? (unsigned)decimal->whole.data[decimal->whole.size - 1 - (size_t)power] - '0'
                   : 0;
    return (uint64_t)-power <= decimal->fraction.size ? (unsigned)decimal->fraction.data[-power - 1] - '0' : 0;
}

static inline int64_t group_of(int64_t power)
{
    return power >= 0 ? power / 4 : (power - 3) / 4;
}

static bool encode_numeric(struct buf *out, struct bytes text, struct err *err)
{
    struct decimal decimal;
    if (!decimal_parse(text, &decimal))
        return err_set(err, ERR_DIRTY_ROW, "the value is not a number");
    bool finite = decimal.class == DECIMAL_FINITE;
    int64_t lowest = decimal.exponent - (int64_t)decimal.fraction.size;
    int64_t scale = finite ? MAX_OF(-lowest, 0) : 0;
    int64_t weight = finite ? group_of(decimal.exponent + (int64_t)decimal.whole.size - 1) : 0;
    int64_t groups = finite ? MAX_OF(weight - group_of(lowest) + 1, 0) : 0;
    if (scale > NUMERIC_MAX_SCALE || weight > INT16_MAX)
        return err_set(err, ERR_DIRTY_ROW, "the value has more digits than numeric holds");
    unsigned sign = finite                         ? (decimal.negative ? NUMERIC_MINUS : NUMERIC_PLUS)
                    : decimal.class == DECIMAL_NAN ? NUMERIC_NAN
                                                   : (decimal.negative ? NUMERIC_MINUS_INFINITY : NUMERIC_INFINITY);
    size_t size = NUMERIC_HEADER + 2 * (size_t)groups;
    char *at = buf_reserve(out, 4 + size);
    if (!at)
        return buf_ok(out, err);
    at = put_16(put_16(put_32(at, (uint32_t)size), (uint16_t)groups), (uint16_t)weight);
    at = put_16(put_16(at, (uint16_t)sign), (uint16_t)scale);
    /* The server drops groups of zeros at either end. */
    for (int64_t power = weight * 4; groups-- > 0; power -= 4)
        at = put_16(at, (uint16_t)(digit_at(&decimal, power + 3) * 1000 + digit_at(&decimal, power + 2) * 100 +
                                   digit_at(&decimal, power + 1) * 10 + digit_at(&decimal, power)));
    buf_end_at(out, at);
    return true;
}

static char *encode_bits(char *at, enum type type, const union cell *cell)
{
    struct bytes bits = type == TYPE_BOOL ? bytes_of(cell->integer ? "1" : "0") : cell->bytes;
    size_t size = (bits.size + 7) / 8;
    at = put_32(put_32(at, (uint32_t)size + 4), (uint32_t)bits.size);
    memset(at, 0, size);
    for (size_t i = 0; i < bits.size; i++)
        at[i / 8] = (char)(at[i / 8] | (bits.data[i] == '1') << (7 - i % 8));
    return at + size;
}

static int64_t timestamp_micros(const struct datetime *when)
{
    if (datetime_is_infinite(when))
        return when->year > 0 ? INT64_MAX : INT64_MIN;
    return (datetime_seconds(when) - PG_EPOCH_DAYS * SECONDS_PER_DAY) * MICROS_PER_SECOND + when->nanos / 1000;
}

static int32_t date_days(const struct datetime *when)
{
    if (datetime_is_infinite(when))
        return when->year > 0 ? INT32_MAX : INT32_MIN;
    return (int32_t)(datetime_days(when) - PG_EPOCH_DAYS);
}

static uint32_t float_bits(double real)
{
    float narrow = (float)real;
    uint32_t word;
    memcpy(&word, &narrow, sizeof word);
    return word;
}

static inline char *encode_plain(char *at, enum pg_type native, enum type type, const union cell *cell)
{
    switch (native) {
    case PG_BOOL:
        at = put_32(at, 1);
        *at = (char)cell->integer;
        return at + 1;
    case PG_INT2:
        return put_16(put_32(at, 2), (uint16_t)cell->integer);
    case PG_INT4:
    case PG_OID:
        return put_32(put_32(at, 4), (uint32_t)cell->integer);
    case PG_INT8:
    case PG_FLOAT8:
        return put_64(put_32(at, 8), cell->natural);
    case PG_FLOAT4:
        return put_32(put_32(at, 4), float_bits(cell->real));
    case PG_DATE:
        return put_32(put_32(at, 4), (uint32_t)date_days(&cell->datetime));
    case PG_TIME:
        return put_64(put_32(at, 8), cell->natural / 1000);
    case PG_TIMESTAMP:
    case PG_TIMESTAMPTZ:
        return put_64(put_32(at, 8), (uint64_t)timestamp_micros(&cell->datetime));
    case PG_BIT:
    case PG_VARBIT:
        return encode_bits(at, type, cell);
    case PG_UUID:
        at = put_32(at, UUID_SIZE);
        return uuid_parse(cell->bytes, at) ? at + UUID_SIZE : NULL;
    case PG_JSONB:
        at = put_32(at, (uint32_t)cell->bytes.size + 1);
        *at++ = 1; /* The format's version. */
        return mempcpy(at, cell->bytes.data, cell->bytes.size);
    default:
        return mempcpy(put_32(at, (uint32_t)cell->bytes.size), cell->bytes.data, cell->bytes.size);
    }
}

bool pg_encode_binary(struct buf *out, const struct field *field, enum type type, const union cell *cell,
                      struct err *err)
{
    enum { FIXED_ROOM = 32 };
    /* Binary COPY carries no types, so the wrong one would load as another value. */
    if (type != field->type)
        return err_set(err, ERR_FATAL, "column %s was handed a %s; this is a fault in Rowferry", field->name,
                       type_name(type));
    if (field->native == PG_NUMERIC)
        return encode_numeric(out, cell->bytes, err);
    char *at = buf_reserve(out, FIXED_ROOM + (type_holds_bytes(type) ? cell->bytes.size : 0));
    if (!at)
        return buf_ok(out, err);
    at = encode_plain(at, (enum pg_type)field->native, type, cell);
    if (!at)
        return err_set(err, ERR_DIRTY_ROW, "the value is not a UUID");
    buf_end_at(out, at);
    return true;
}

void pg_encode_text(struct buf *out, struct value value)
{
    if (value.type == TYPE_BYTES) {
        buf_add_text(out, "\\x");
        buf_add_hex(out, value.as.bytes);
        return;
    }
    if (type_holds_bytes(value.type)) {
        buf_add_bytes(out, value.as.bytes);
        return;
    }
    bool dated = type_holds_datetime(value.type) && !datetime_is_infinite(&value.as.datetime);
    bool before_christ = dated && value.as.datetime.year <= 0;
    if (before_christ)
        value.as.datetime.year = 1 - value.as.datetime.year;
    char text[WIRE_TEXT_MAX];
    buf_add_bytes(out, bytes_between(text, wire_text_write(text, value.type, &value.as)));
    if (dated && value.type == TYPE_INSTANT)
        buf_add_text(out, "+00");
    if (before_christ)
        buf_add_text(out, " BC");
}
