/* A column's statistics in an ORC file. Some readers take missing bounds to mean that all values are NULL, and skip
 * the stripe. So where the true bounds cannot be given, the widest ones are. */
#include "codec/protobuf.h"
#include "format/columnar/scaled.h"
#include "format/orc/column_writer.h"

enum {
    VALUES = 1,
    OF_INTEGERS,
    OF_REALS,
    OF_STRINGS,
    OF_BOOLEANS,
    OF_DECIMALS,
    OF_DATES,
    OF_BINARY,
    OF_TIMESTAMPS,
    HAS_NULL
};
enum { LEAST = 1, MOST, SUM, MIN_UTC = 3, MAX_UTC };

static void put_reals(const struct bounds *bounds, struct buf *out)
{
    const uint64_t infinity = UINT64_C(0x7FF0000000000000), sign = UINT64_C(1) << 63,
                   not_a_number = infinity | sign >> 12;
    proto_put_fixed(out, LEAST, bounds->unknown ? infinity | sign : bounds->least);
    proto_put_fixed(out, MOST, bounds->unknown ? infinity : bounds->most);
    if (bounds->unknown) /* This is how Java tells that a NaN is among the values. */
        proto_put_fixed(out, SUM, not_a_number);
}

static void put_strings(const struct column_statistics *statistics, struct buf *out)
{
    const struct bounds *bounds = &statistics->bounds;
    proto_put_bytes(out, LEAST, bounds->unknown ? bytes_of("") : buf_bytes(&bounds->min_bytes));
    proto_put_bytes(out, MOST,
                    bounds->unknown ? bytes_of("\U0010FFFF\U0010FFFF\U0010FFFF\U0010FFFF")
                                    : buf_bytes(&bounds->max_bytes));
    proto_put_number(out, SUM, zigzag((int64_t)statistics->sum));
}

static void put_decimal(const struct column_writer *column, struct buf *out, unsigned id, uint64_t word,
                        const struct buf *bytes)
{
    char text[128];
    int scale = column->field->scale;
    proto_put_bytes(out, id,
                    bytes_between(text, column->order == ORDER_SIGNED
                                            ? scaled_format(text, (int64_t)word, scale)
                                            : scaled_format_bytes(text, buf_bytes(bytes), scale)));
}

/* Returns the id of the message that it has filled. */
static unsigned put_details(const struct column_writer *column, const struct column_statistics *statistics,
                            struct buf *out)
{
    const struct bounds *bounds = &statistics->bounds;
    char count[VARINT_MAX];
    bool timestamp = column->kind == KIND_TIMESTAMP || column->kind == KIND_INSTANT, any = statistics->values > 0;
    if (column->kind == KIND_BOOLEAN) {
        proto_put_bytes(out, 1, bytes_between(count, put_varint(count, statistics->sum)));
        return OF_BOOLEANS;
    }
    if (column->kind == KIND_BINARY) {
        proto_put_number(out, 1, zigzag((int64_t)statistics->sum));
        return OF_BINARY;
    }
    unsigned id = column->order == ORDER_DOUBLE  ? OF_REALS
                  : column->order == ORDER_BYTES ? OF_STRINGS
                  : column->kind == KIND_DECIMAL ? OF_DECIMALS
                  : column->kind == KIND_DATE    ? OF_DATES
                  : timestamp                    ? OF_TIMESTAMPS
                                                 : OF_INTEGERS;
    if (any && id == OF_REALS) {
        put_reals(bounds, out);
    } else if (any && id == OF_STRINGS) {
        put_strings(statistics, out);
    } else if (any && id == OF_DECIMALS) {
        put_decimal(column, out, LEAST, bounds->least, &bounds->min_bytes);
        put_decimal(column, out, MOST, bounds->most, &bounds->max_bytes);
    } else if (any) {
        for (unsigned field = LEAST; field <= (timestamp ? MAX_UTC : MOST); field++)
            proto_put_number(out, field,
                             zigzag((int64_t)(field == LEAST || field == MIN_UTC ? bounds->least : bounds->most)));
    }
    return id;
}

void orc_put_statistics(const struct column_writer *column, const struct column_statistics *statistics, struct buf *out)
{
    AUTO_BUF details = {0};
    proto_put_number(out, VALUES, statistics->values);
    if (column)
        proto_put_message(out, put_details(column, statistics, &details), &details);
    proto_put_number(out, HAS_NULL, statistics->nulls > 0);
}
