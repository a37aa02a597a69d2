#include "change/decode/well_known_text.h"

#include "base/number/number.h"
#include "codec/wire.h"

enum { MAX_DEPTH = 32, LITTLE_ENDIAN_MARK = 1 };
enum shape { NO_SHAPE, POINT, LINE, POLYGON, POINTS, LINES, POLYGONS, COLLECTION };

static void skip_spaces(struct wire *in)
{
    while (in->at < in->end && is_space(*in->at))
        in->at++;
}

static bool take_mark(struct wire *in, char mark)
{
    skip_spaces(in);
    bool found = in->at < in->end && *in->at == mark;
    in->at += found;
    return found;
}

static struct bytes take_word(struct wire *in)
{
    skip_spaces(in);
    const char *start = in->at;
    while (in->at < in->end && !is_space(*in->at) && !strchr("(),", *in->at))
        in->at++;
    return bytes_between(start, in->at);
}

static enum shape take_shape(struct wire *in)
{
    static const char *const names[] = {"",           "POINT",           "LINESTRING",   "POLYGON",
                                        "MULTIPOINT", "MULTILINESTRING", "MULTIPOLYGON", "GEOMETRYCOLLECTION"};
    struct bytes word = take_word(in);
    for (enum shape shape = POINT; shape <= COLLECTION; shape++)
        if (bytes_is(word, names[shape]))
            return shape;
    return NO_SHAPE;
}

static bool add_coordinates(struct wire *in, struct buf *out)
{
    for (int i = 0; i < 2; i++) {
        union cell number;
        char octets[sizeof number.real];
        if (!double_parse(take_word(in), &number.real))
            return false;
        buf_add_bytes(out, bytes_between(octets, put_le64(octets, number.natural)));
    }
    return true;
}

static bool add_body(struct wire *in, struct buf *out, enum shape shape, int depth);

static bool add_shape(struct wire *in, struct buf *out, enum shape shape, int depth)
{
    buf_add_char(out, LITTLE_ENDIAN_MARK);
    buf_add_le32(out, shape);
    return shape != NO_SHAPE && depth <= MAX_DEPTH && add_body(in, out, shape, depth);
}

static bool add_item(struct wire *in, struct buf *out, enum shape whole, int depth)
{
    if (whole == LINE)
        return add_coordinates(in, out);
    if (whole == POLYGON)
        return add_body(in, out, LINE, depth);
    return add_shape(in, out, whole == COLLECTION ? take_shape(in) : whole - POINTS + POINT,
                     depth + (whole == COLLECTION));
}

static bool add_body(struct wire *in, struct buf *out, enum shape shape, int depth)
{
    bool opened = take_mark(in, '(');
    /* The points of a MULTIPOINT may stand without brackets. */
    if (shape == POINT)
        return add_coordinates(in, out) && (!opened || take_mark(in, ')'));
    size_t count_at = out->size;
    uint32_t count = 0;
    buf_add_le32(out, count);
    if (!opened)
        return bytes_is(take_word(in), "EMPTY");
    do {
        if (!add_item(in, out, shape, depth))
            return false;
        count++;
    } while (take_mark(in, ','));
    if (!out->failed)
        put_le32(out->data + count_at, count);
    return take_mark(in, ')');
}

bool wkt_is_likely(struct bytes text)
{
    struct wire in = wire_of((struct bytes){text.data, MIN_OF(text.size, sizeof "GEOMETRYCOLLECTION")});
    return take_shape(&in) != NO_SHAPE && wire_left(&in) > 0;
}

bool wkt_decode(struct bytes text, struct buf *out)
{
    struct wire in = wire_of(text);
    buf_add_le32(out, 0);
    return add_shape(&in, out, take_shape(&in), 1) && bytes_trim(bytes_between(in.at, in.end)).size == 0;
}
