/* protobuf.h: the wire format of Protocol Buffers. ORC's footers use it. */
#ifndef CODEC_PROTOBUF_H
#define CODEC_PROTOBUF_H

#include "codec/wire.h"

enum proto_kind { PROTO_VARINT, PROTO_FIXED_64, PROTO_BYTES, PROTO_FIXED_32 = 5 };

/* A field has either a `number` or `bytes`, by its kind. The other is 0 or empty. */
struct proto_field {
    uint64_t id, number;
    enum proto_kind kind;
    struct bytes bytes;
};

/* False after the last field, or once the wire has failed. */
static inline bool proto_next(struct wire *in, struct proto_field *field)
{
    if (wire_left(in) == 0)
        return false;
    uint64_t head = wire_varint(in);
    *field = (struct proto_field){.id = head >> 3, .kind = (enum proto_kind)(head & 7), .bytes = {"", 0}};
    if (field->kind == PROTO_VARINT)
        field->number = wire_varint(in);
    else if (field->kind == PROTO_BYTES)
        field->bytes = wire_take(in, wire_varint(in));
    else if (field->kind == PROTO_FIXED_64 || field->kind == PROTO_FIXED_32)
        wire_take(in, field->kind == PROTO_FIXED_64 ? 8 : 4);
    else
        wire_fail(in);
    return !in->failed;
}

/* Sets `numbers[id]` for each field whose id is below `count`. False if the message is not valid. */
static inline bool proto_numbers(struct bytes message, uint64_t *numbers, size_t count)
{
    struct wire in = wire_of(message);
    for (struct proto_field field; proto_next(&in, &field);)
        if (field.id < count)
            numbers[field.id] = field.number;
    return !in.failed;
}

/* Moves on to the next field with this id. */
static inline bool proto_find(struct wire *in, uint64_t id, struct proto_field *field)
{
    while (proto_next(in, field))
        if (field->id == id)
            return true;
    return false;
}

static inline size_t proto_count(struct bytes message, uint64_t id)
{
    struct wire in = wire_of(message);
    size_t count = 0;
    for (struct proto_field field; proto_find(&in, id, &field);)
        count++;
    return count;
}

/* The content of the first field with this id; empty if there is none. */
static inline struct bytes proto_bytes(struct bytes message, uint64_t id)
{
    struct wire in = wire_of(message);
    struct proto_field field;
    return proto_find(&in, id, &field) ? field.bytes : bytes_of("");
}

static inline void proto_put_number(struct buf *out, unsigned id, uint64_t number)
{
    buf_add_varint(out, id << 3 | PROTO_VARINT);
    buf_add_varint(out, number);
}

static inline void proto_put_fixed(struct buf *out, unsigned id, uint64_t bits)
{
    bits = htole64(bits);
    buf_add_varint(out, id << 3 | PROTO_FIXED_64);
    buf_add(out, &bits, sizeof bits);
}

static inline void proto_put_bytes(struct buf *out, unsigned id, struct bytes bytes)
{
    buf_add_varint(out, id << 3 | PROTO_BYTES);
    buf_add_varint(out, bytes.size);
    buf_add_bytes(out, bytes);
}

/* Leaves `message` empty. */
static inline void proto_put_message(struct buf *out, unsigned id, struct buf *message)
{
    proto_put_bytes(out, id, buf_bytes(message));
    out->failed |= message->failed;
    message->size = 0;
}

#endif
