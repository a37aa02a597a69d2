#include <endian.h>

#include "base/number/number.h"
#include "data/coerce/coerce.h"

/* A byte for the order, four for the kind of shape, and two doubles. */
enum { SRID_SIZE = 4, POINT_SIZE = 21, KIND_OFFSET = 1, X_OFFSET = 5, KIND_POINT = 1 };

static void add_coordinate(struct buf *out, const char *at, bool little_endian)
{
    uint64_t bits;
    double real;
    char digits[NUMBER_TEXT_MAX];
    memcpy(&bits, at, sizeof bits);
    bits = little_endian ? le64toh(bits) : be64toh(bits);
    memcpy(&real, &bits, sizeof real);
    buf_add_bytes(out, bytes_between(digits, double_format(digits, real)));
}

bool coerce_point(struct coercion *coercion, struct value *value)
{
    struct bytes bytes = value->as.bytes;
    if (bytes.size != POINT_SIZE && bytes.size != SRID_SIZE + POINT_SIZE)
        return true;
    const char *point = bytes.data + bytes.size - POINT_SIZE;
    bool little_endian = *point == 1;
    uint32_t kind, srid = 0;
    memcpy(&kind, point + KIND_OFFSET, sizeof kind);
    memcpy(&srid, bytes.data, bytes.size - POINT_SIZE);
    if ((unsigned char)*point > 1 || (little_endian ? le32toh(kind) : be32toh(kind)) != KIND_POINT)
        return true;
    buf_add_char(&coercion->scratch, '(');
    add_coordinate(&coercion->scratch, point + X_OFFSET, little_endian);
    buf_add_char(&coercion->scratch, ',');
    add_coordinate(&coercion->scratch, point + X_OFFSET + sizeof(double), little_endian);
    buf_add_char(&coercion->scratch, ')');
    if (srid != 0)
        coercion->adjustment = ADJUSTMENT_SRID_DROPPED;
    return coerce_keep_scratch(coercion, TYPE_NAMED, value);
}
