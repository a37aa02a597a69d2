#include "format/parquet/unfold.h"

#include "format/columnar/cells.h"

static inline uint64_t load_bits(const char *packed, uint64_t bit, unsigned width)
{
    const char *at = packed + bit / 8;
    unsigned __int128 window = word_load(at) | (unsigned __int128)(uint8_t)at[8] << 64;
    return (uint64_t)(window >> bit % 8) & (width < 64 ? (UINT64_C(1) << width) - 1 : UINT64_MAX);
}

static inline char *put_sized(char *out, uint64_t value, size_t size)
{
    return size == 4 ? put_le32(out, (uint32_t)value) : put_le64(out, value);
}

/* Appends integers of `size` bytes to the `*used` bytes of `room`. */
static bool take_deltas(const struct unfolding *job, struct wire *in, size_t size, struct room *room, size_t *used,
                        struct err *err)
{
    uint64_t block = wire_varint(in), minis = wire_varint(in), left = wire_varint(in);
    uint64_t value = (uint64_t)unzigzag(wire_varint(in));
    if (in->failed || minis == 0 || block == 0 || block > INT32_MAX || block % minis != 0 || block / minis % 8 != 0 ||
        left > job->max_values)
        return table_damaged(err, "a header of delta values is not valid");
    if (!room_reserve(room, *used + left * size, job->allowance, err))
        return false;
    char *out = room->data + *used;
    *used += left * size;
    if (left > 0) {
        out = put_sized(out, value, size);
        left--;
    }
    while (left > 0) {
        uint64_t least = (uint64_t)unzigzag(wire_varint(in));
        struct bytes widths = wire_take(in, minis);
        for (size_t mini = 0; mini < widths.size && left > 0 && !in->failed; mini++) {
            unsigned width = (uint8_t)widths.data[mini];
            uint64_t count = MIN_OF(left, block / minis);
            struct bytes packed = wire_take(in, MIN_OF(block / minis / 8 * width, wire_left(in)));
            if (width > 64 || packed.size * 8 < count * width)
                wire_fail(in);
            for (uint64_t i = 0; i < count && !in->failed; i++)
                out = put_sized(out, value += least + load_bits(packed.data, i * width, width), size);
            left -= count;
        }
        if (in->failed)
            return table_damaged(err, "delta values are cut short");
    }
    return true;
}

static bool unfold_bytes(const struct unfolding *job, struct wire *in, bool prefixed, size_t *size, struct err *err)
{
    size_t used = 0;
    if (prefixed && !take_deltas(job, in, 4, job->scratch, &used, err))
        return false;
    size_t first_length = used;
    if (!take_deltas(job, in, 4, job->scratch, &used, err))
        return false;
    if (prefixed && used != 2 * first_length)
        return table_damaged(err, "prefixes and suffixes differ in number");
    const char *prefixes = job->scratch->data, *lengths = prefixes + first_length;
    size_t count = (used - first_length) / 4, head = job->node->physical == PHYSICAL_BINARY ? 4 : 0;
    uint64_t previous = 0, own = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t prefix = prefixed ? load_le32(prefixes + 4 * i) : 0, length = load_le32(lengths + 4 * i);
        own += length;
        if (prefix > previous || own > wire_left(in) || (head == 0 && prefix + length != node_width(job->node)))
            return table_damaged(err, "a value's length is not valid");
        previous = prefix + length;
        *size += head + previous;
    }
    if (!room_reserve(job->out, *size, job->allowance, err))
        return false;
    char *out = job->out->data, *last = out;
    for (size_t i = 0; i < count; i++) {
        uint32_t prefix = prefixed ? load_le32(prefixes + 4 * i) : 0, length = load_le32(lengths + 4 * i);
        char *value = head > 0 ? put_le32(out, prefix + length) : out;
        out = mempcpy(mempcpy(value, last, prefix), wire_take(in, length).data, length);
        last = value;
    }
    return true;
}

static bool join_streams(const struct unfolding *job, struct bytes streams, struct err *err)
{
    size_t width = node_width(job->node), count = streams.size / width;
    if (streams.size % width != 0)
        return table_damaged(err, "split byte streams differ in length");
    if (!room_reserve(job->out, streams.size, job->allowance, err))
        return false;
    char *out = job->out->data;
    for (size_t i = 0; i < count; i++)
        for (size_t stream = 0; stream < width; stream++)
            *out++ = streams.data[stream * count + i];
    return true;
}

bool unfold_values(const struct unfolding *job, enum parquet_encoding encoding, struct bytes *values, struct err *err)
{
    enum physical physical = job->node->physical;
    struct wire in = wire_of(*values);
    size_t size = 0;
    bool unfolded;
    if (encoding == ENCODING_DELTA && (physical == PHYSICAL_INT32 || physical == PHYSICAL_INT64)) {
        unfolded = take_deltas(job, &in, node_width(job->node), job->out, &size, err);
    } else if ((encoding == ENCODING_DELTA_LENGTH || encoding == ENCODING_DELTA_BYTES) && physical >= PHYSICAL_BINARY) {
        unfolded = unfold_bytes(job, &in, encoding == ENCODING_DELTA_BYTES, &size, err);
    } else if (encoding == ENCODING_BYTE_STREAM_SPLIT && node_width(job->node) > 0) {
        unfolded = join_streams(job, *values, err);
        size = values->size;
    } else {
        return err_set(err, ERR_FATAL,
                       "encoding %d is not known for this type: the file is damaged, or newer than this program",
                       encoding);
    }
    *values = (struct bytes){job->out->data, size};
    return unfolded;
}
