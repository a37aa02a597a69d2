/* Decodes ORC's run-length codings: of bytes, of booleans, and both versions for integers. */
#include "codec/wire.h"
#include "format/orc/stream.h"

enum { MIN_REPEAT = 3, MAX_PATCHES = 31 };

void byte_runs_take(struct byte_runs *runs, uint8_t *out, size_t count)
{
    while (count > 0) {
        if (runs->left == 0) {
            uint8_t head = stream_byte(runs->stream);
            runs->repeats = head < 0x80;
            runs->left = runs->repeats ? head + (size_t)MIN_REPEAT : 256U - head;
            runs->value = runs->repeats ? stream_byte(runs->stream) : 0;
        }
        size_t step = MIN_OF(count, runs->left);
        if (runs->repeats)
            memset(out, runs->value, step);
        else
            stream_copy(runs->stream, (char *)out, step);
        runs->left -= step;
        out += step;
        count -= step;
    }
}

size_t byte_runs_take_bits(struct byte_runs *runs, uint8_t *out, size_t count)
{
    size_t ones = 0;
    for (size_t i = 0; i < count; i++) {
        if (runs->bits_left == 0) {
            byte_runs_take(runs, &runs->bits, 1);
            runs->bits_left = 8;
        }
        ones += out[i] = runs->bits >> --runs->bits_left & 1;
    }
    return ones;
}

static uint64_t with_sign(const struct integer_runs *runs, uint64_t value)
{
    return runs->is_signed ? (uint64_t)unzigzag(value) : value;
}

static uint64_t take_varint(struct integer_runs *runs)
{
    return with_sign(runs, (uint64_t)stream_varint(runs->stream));
}

static uint64_t take_big_endian(struct stream *stream, int size)
{
    uint64_t value = 0;
    for (int i = 0; i < size; i++)
        value = value << 8 | stream_byte(stream);
    return value;
}

/* The highest bit first. Widths above 56 start on a byte. */
static void unpack(struct stream *stream, uint64_t *out, size_t count, int width)
{
    char packed[ORC_LONGEST_RUN * 8 + 8];
    size_t size = (count * (size_t)width + 7) / 8;
    stream_copy(stream, packed, size);
    memset(packed + size, 0, 8);
    for (size_t i = 0, bit = 0; i < count; i++, bit += (size_t)width)
        out[i] = load_be64(packed + bit / 8) << bit % 8 >> (64 - width);
}

static size_t decode_first_version(struct integer_runs *runs, uint64_t *out)
{
    uint8_t head = stream_byte(runs->stream);
    size_t count = head < 0x80 ? head + (size_t)MIN_REPEAT : 256U - head;
    uint64_t step = head < 0x80 ? (uint64_t)(int8_t)stream_byte(runs->stream) : 0;
    for (size_t i = 0; i < count; i++)
        out[i] = i > 0 && head < 0x80 ? out[i - 1] + step : take_varint(runs);
    return count;
}

static void decode_patched(struct stream *stream, uint64_t *out, size_t count, int width)
{
    uint8_t third = stream_byte(stream), fourth = stream_byte(stream);
    int base_size = (third >> 5) + 1, patch_width = width_of_code(third & 31), gap_width = (fourth >> 5) + 1;
    uint64_t base = take_big_endian(stream, base_size), sign = UINT64_C(1) << (8 * base_size - 1);
    uint64_t patches[MAX_PATCHES];
    size_t patch_count = fourth & MAX_PATCHES, place = 0;
    unpack(stream, out, count, width);
    bool valid = patch_width + gap_width <= 64 && width < 64;
    if (valid)
        unpack(stream, patches, patch_count, width_of_code(code_of_width(patch_width + gap_width)));
    for (size_t i = 0; valid && i < patch_count; i++)
        if ((valid = (place += patches[i] >> patch_width) < count))
            out[place] |= (patches[i] & ((UINT64_C(1) << patch_width) - 1)) << width;
    if (!valid)
        source_damaged(stream->source, "a patched run of integers is not valid");
    for (size_t i = 0; i < count; i++)
        out[i] += base & sign ? -(base ^ sign) : base;
}

static void decode_deltas(struct integer_runs *runs, uint64_t *out, size_t count, unsigned code)
{
    out[0] = take_varint(runs);
    int64_t step = unzigzag((uint64_t)stream_varint(runs->stream));
    if (code > 0 && count > 2)
        unpack(runs->stream, out + 2, count - 2, width_of_code(code));
    for (size_t i = 1; i < count; i++)
        out[i] = out[i - 1] + (code == 0 || i == 1 ? (uint64_t)step : step < 0 ? -out[i] : out[i]);
}

static size_t decode_second_version(struct integer_runs *runs, uint64_t *out)
{
    uint8_t head = stream_byte(runs->stream);
    enum run_type type = (enum run_type)(head >> 6);
    if (type == RUN_SHORT_REPEAT) {
        uint64_t value = with_sign(runs, take_big_endian(runs->stream, (head >> 3) + 1));
        size_t count = (head & 7U) + MIN_REPEAT;
        for (size_t i = 0; i < count; i++)
            out[i] = value;
        return count;
    }
    size_t count = ((head & 1U) << 8 | stream_byte(runs->stream)) + 1;
    unsigned code = head >> 1 & 31;
    if (type == RUN_DELTA) {
        decode_deltas(runs, out, count, code);
    } else if (type == RUN_PATCHED) {
        decode_patched(runs->stream, out, count, width_of_code(code));
    } else {
        unpack(runs->stream, out, count, width_of_code(code));
        for (size_t i = 0; runs->is_signed && i < count; i++)
            out[i] = (uint64_t)unzigzag(out[i]);
    }
    return count;
}

size_t integer_runs_fill(struct integer_runs *runs, size_t count)
{
    if (runs->end - runs->first >= count)
        return runs->end - runs->first;
    memmove(runs->values, runs->values + runs->first, (runs->end - runs->first) * sizeof runs->values[0]);
    runs->end -= runs->first;
    runs->first = 0;
    while (runs->end < count && stream_more(runs->stream))
        runs->end +=
            (runs->second_version ? decode_second_version : decode_first_version)(runs, runs->values + runs->end);
    return runs->end;
}

const uint64_t *integer_runs_take(struct integer_runs *runs, size_t count)
{
    if (integer_runs_fill(runs, count) < count) {
        source_damaged(runs->stream->source, "a stream has fewer values than there are rows");
        memset(runs->values, 0, count * sizeof runs->values[0]);
        runs->end = count;
    }
    runs->first += count;
    return runs->values + runs->first - count;
}
