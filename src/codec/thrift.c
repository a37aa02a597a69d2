#include "codec/thrift.h"

enum { MAX_DEPTH = 32, LONG_LIST = 15 };

bool thrift_next(struct thrift_in *in)
{
    uint8_t head = wire_byte(in->wire);
    in->type = (enum thrift_type)(head & 15);
    if (in->type == THRIFT_STOP)
        return false;
    in->id = (int16_t)(head >> 4 ? in->id + (head >> 4) : unzigzag(wire_varint(in->wire)));
    return !in->wire->failed;
}

static size_t take_list_head(struct wire *wire, enum thrift_type *item)
{
    uint8_t head = wire_byte(wire);
    uint64_t count = head >> 4 == LONG_LIST ? wire_varint(wire) : head >> 4;
    *item = (enum thrift_type)(head & 15);
    if (count > wire_left(wire))
        wire_fail(wire);
    return wire->failed ? 0 : count;
}

/* In a container a boolean takes a byte. */
static enum thrift_type as_item(unsigned type)
{
    return type == THRIFT_TRUE || type == THRIFT_FALSE ? THRIFT_BYTE : (enum thrift_type)type;
}

static void skip_value(struct wire *wire, enum thrift_type type, int depth)
{
    if (depth > MAX_DEPTH || type == THRIFT_STOP || type > THRIFT_UUID) {
        wire_fail(wire);
    } else if (type == THRIFT_BYTE || type == THRIFT_DOUBLE || type == THRIFT_UUID) {
        wire_take(wire, type == THRIFT_BYTE ? 1 : type == THRIFT_DOUBLE ? 8 : 16);
    } else if (type >= THRIFT_I16 && type <= THRIFT_I64) {
        wire_varint(wire);
    } else if (type == THRIFT_BINARY) {
        wire_take(wire, wire_varint(wire));
    } else if (type == THRIFT_LIST || type == THRIFT_SET) {
        for (size_t count = take_list_head(wire, &type); count > 0 && !wire->failed; count--)
            skip_value(wire, as_item(type), depth + 1);
    } else if (type == THRIFT_MAP) {
        uint64_t count = wire_varint(wire);
        for (unsigned types = count > 0 ? wire_byte(wire) : 0; count > 0 && !wire->failed; count--) {
            skip_value(wire, as_item(types >> 4), depth + 1);
            skip_value(wire, as_item(types & 15), depth + 1);
        }
    } else if (type == THRIFT_STRUCT) {
        for (struct thrift_in in = thrift_start(wire); thrift_next(&in);)
            skip_value(wire, in.type, depth + 1);
    }
}

void thrift_skip(const struct thrift_in *in)
{
    skip_value(in->wire, in->type, 0);
}

static void expect(const struct thrift_in *in, enum thrift_type first, enum thrift_type last)
{
    if (in->type < first || in->type > last)
        wire_fail(in->wire);
}

int64_t thrift_int(const struct thrift_in *in)
{
    expect(in, THRIFT_BYTE, THRIFT_I64);
    return in->type == THRIFT_BYTE ? (int8_t)wire_byte(in->wire) : unzigzag(wire_varint(in->wire));
}

int thrift_count(const struct thrift_in *in)
{
    int64_t value = thrift_int(in);
    if (value < 0 || value > INT32_MAX)
        wire_fail(in->wire);
    return in->wire->failed ? 0 : (int)value;
}

bool thrift_bool(const struct thrift_in *in)
{
    expect(in, THRIFT_TRUE, THRIFT_FALSE);
    return in->type == THRIFT_TRUE;
}

struct bytes thrift_binary(const struct thrift_in *in)
{
    expect(in, THRIFT_BINARY, THRIFT_BINARY);
    return wire_take(in->wire, wire_varint(in->wire));
}

struct thrift_in thrift_struct(const struct thrift_in *in)
{
    expect(in, THRIFT_STRUCT, THRIFT_STRUCT);
    return thrift_start(in->wire);
}

size_t thrift_structs(const struct thrift_in *in)
{
    enum thrift_type item;
    expect(in, THRIFT_LIST, THRIFT_LIST);
    size_t count = take_list_head(in->wire, &item);
    if (count > 0 && item != THRIFT_STRUCT)
        wire_fail(in->wire);
    return in->wire->failed ? 0 : count;
}

static void put_head(struct thrift_out *out, int id, enum thrift_type type)
{
    bool near = id - out->id < 16;
    buf_add_char(out->buf, (char)((near ? id - out->id : 0) << 4 | (int)type));
    if (!near)
        buf_add_varint(out->buf, zigzag(id));
    out->id = id;
}

void thrift_put_int(struct thrift_out *out, int id, enum thrift_type type, int64_t value)
{
    put_head(out, id, type);
    if (type == THRIFT_BYTE)
        buf_add_char(out->buf, (char)value);
    else
        buf_add_varint(out->buf, zigzag(value));
}

void thrift_put_bool(struct thrift_out *out, int id, bool value)
{
    put_head(out, id, value ? THRIFT_TRUE : THRIFT_FALSE);
}

void thrift_put_binary(struct thrift_out *out, int id, struct bytes value)
{
    put_head(out, id, THRIFT_BINARY);
    buf_add_varint(out->buf, value.size);
    buf_add_bytes(out->buf, value);
}

struct thrift_out thrift_put_struct(struct thrift_out *out, int id)
{
    put_head(out, id, THRIFT_STRUCT);
    return (struct thrift_out){out->buf, 0};
}

void thrift_put_list(struct thrift_out *out, int id, enum thrift_type item, size_t count)
{
    put_head(out, id, THRIFT_LIST);
    buf_add_char(out->buf, (char)(MIN_OF(count, (size_t)LONG_LIST) << 4 | item));
    if (count >= LONG_LIST)
        buf_add_varint(out->buf, count);
}
