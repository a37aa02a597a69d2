#include "format/parquet/hybrid.h"

enum { GROUP = 8 };

static bool start_run(struct hybrid *self)
{
    if (self->in.at == self->in.end)
        return false;
    uint64_t head = wire_varint(&self->in), width = (uint64_t)self->width;
    self->left = MIN_OF(head >> 1, UINT32_MAX);
    self->kind = head & 1 ? RUN_PACKED : RUN_REPEATED;
    if (self->kind == RUN_REPEATED) {
        struct bytes value = wire_take(&self->in, (width + 7) / 8);
        self->value = (uint32_t)(load_le32(value.data) & ((UINT64_C(1) << 8 * value.size) - 1));
    } else {
        /* Some writers leave out the padding of the last group. */
        struct bytes packed = wire_take(&self->in, MIN_OF(self->left * width, wire_left(&self->in)));
        self->left = width > 0 ? packed.size * 8 / width : self->left * GROUP;
        self->packed = packed.data;
        self->bit = 0;
    }
    return !self->in.failed;
}

static void unpack(struct hybrid *self, uint32_t *out, size_t count)
{
    const char *packed = self->packed;
    uint64_t width = (uint64_t)self->width, mask = (UINT64_C(1) << width) - 1, bit = self->bit;
    if (self->kind == RUN_PACKED)
        for (size_t i = 0; i < count; i++, bit += width)
            out[i] = (uint32_t)(word_load(packed + bit / 8) >> bit % 8 & mask);
    else
        for (size_t i = 0; i < count; i++, bit += width)
            out[i] = (uint32_t)(load_be64(packed + bit / 8) >> (64 - width - bit % 8) & mask);
    self->bit = bit;
}

bool hybrid_take(struct hybrid *self, uint32_t *out, size_t count)
{
    while (count > 0) {
        if (self->left == 0 && !start_run(self))
            return false;
        size_t step = MIN_OF(count, self->left);
        uint32_t value = self->value;
        if (self->kind != RUN_REPEATED)
            unpack(self, out, step);
        else
            for (size_t i = 0; i < step; i++)
                out[i] = value;
        self->left -= step;
        out += step;
        count -= step;
    }
    return true;
}

bool hybrid_take_run(struct hybrid *self, uint32_t value, size_t count)
{
    if (self->left == 0 && !start_run(self))
        self->left = 0;
    bool whole = self->kind == RUN_REPEATED && self->value == value && self->left >= count;
    self->left -= whole ? count : 0;
    return whole;
}

void hybrid_pack(struct buf *out, const uint32_t *values, size_t count, int width)
{
    size_t size = (count + GROUP - 1) / GROUP * (size_t)width;
    char *start = buf_reserve(out, size + sizeof(uint64_t)), *at = start;
    if (!start)
        return;
    uint64_t pending = 0;
    int bits = 0;
    for (size_t i = 0; i < count; i++) {
        pending |= (uint64_t)values[i] << bits;
        bits += width;
        put_le64(at, pending);
        at += bits / 8;
        pending >>= bits & ~7;
        bits %= 8;
    }
    at += bits > 0;
    memset(at, 0, size - (size_t)(at - start));
    out->size += size;
}

static void write_packed(struct buf *out, const uint32_t *values, size_t count, int width)
{
    if (count == 0)
        return;
    buf_add_varint(out, (count + GROUP - 1) / GROUP << 1 | 1);
    hybrid_pack(out, values, count, width);
}

void hybrid_write(struct buf *out, const uint32_t *values, size_t count, int width)
{
    /* A run must save more than the two headers that it costs. */
    size_t shortest = width >= 4 ? GROUP : 32 / (size_t)MAX_OF(width, 1), written = 0;
    for (size_t at = 0; at + shortest <= count;) {
        size_t end = at + 1;
        if (values[at + shortest - 1] == values[at])
            while (end < count && values[end] == values[at])
                end++;
        if (end - at < shortest) {
            at += GROUP;
            continue;
        }
        write_packed(out, values + written, at - written, width);
        buf_add_varint(out, (end - at) << 1);
        uint32_t value = htole32(values[at]);
        buf_add(out, &value, (size_t)(width + 7) / 8);
        written = at = end;
    }
    write_packed(out, values + written, count - written, width);
}
