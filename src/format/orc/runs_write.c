#include "format/orc/runs_write.h"

#include "codec/wire.h"
#include "format/orc/layout.h"

enum {
    MIN_REPEAT = 3,
    MAX_BYTE_REPEATS = 130,
    MAX_BYTE_LITERALS = 128,
    MAX_SHORT_REPEATS = 10,
    GAP_WIDTH = 8,
    WIDEST_GAP = 255,
    RUN_ROOM = ORC_LONGEST_RUN * 8 + 512,
};

void runs_write_bytes(struct buf *out, struct bytes bytes)
{
    const char *at = bytes.data, *end = at + bytes.size;
    while (at < end) {
        const char *start = at;
        while (at < end && at - start < MAX_BYTE_LITERALS &&
               !(end - at >= MIN_REPEAT && at[0] == at[1] && at[0] == at[2]))
            at++;
        if (at > start) {
            buf_add_char(out, (char)(start - at));
            buf_add_bytes(out, bytes_between(start, at));
            continue;
        }
        while (at < end && at - start < MAX_BYTE_REPEATS && *at == *start)
            at++;
        buf_add(out, (char[]){(char)(at - start - MIN_REPEAT), *start}, 2);
    }
}

static char *put_big_endian(char *out, uint64_t value, int size)
{
    put_le64(out, __builtin_bswap64(value << (64 - 8 * size)));
    return out + size;
}

/* The highest bit first. */
static char *pack(char *out, const uint64_t *values, size_t count, int width)
{
    if (width % 8 == 0) {
        for (size_t i = 0; i < count; i++)
            out = put_big_endian(out, values[i], width / 8);
        return out;
    }
    uint64_t pending = 0;
    int bits = 0;
    for (size_t i = 0; i < count; i++) {
        pending = pending << width | values[i];
        for (bits += width; bits >= 8; bits -= 8)
            *out++ = (char)(pending >> (bits - 8));
    }
    *out = (char)(pending << (8 - bits));
    return out + (bits > 0);
}

/* Values that keep to whole bytes, or to parts of one, compress far better. */
static int aligned_width(uint64_t all_bits)
{
    int bits = bits_needed(all_bits);
    return bits > 4 ? (bits + 7) / 8 * 8 : bits > 2 ? 4 : MAX_OF(bits, 1);
}

static char *put_head(char *out, enum run_type type, unsigned code, size_t count)
{
    return put_big_endian(out, (uint64_t)type << 14 | code << 9 | (count - 1), 2);
}

static uint64_t coded(uint64_t value, bool is_signed)
{
    return is_signed ? zigzag((int64_t)value) : value;
}

static char *put_repeat(char *out, uint64_t value, size_t count)
{
    if (count > MAX_SHORT_REPEATS)
        return put_varint(put_varint(put_head(out, RUN_DELTA, 0, count), value), 0);
    int size = MAX_OF((bits_needed(value) + 7) / 8, 1);
    *out = (char)((size_t)(size - 1) << 3 | (count - MIN_REPEAT));
    return put_big_endian(out + 1, value, size);
}

/* Writes a delta run. NULL unless the values only rise or only fall, in steps that are narrower than `width`. */
static char *put_deltas(char *out, const uint64_t *values, size_t count, bool is_signed, int width)
{
    uint64_t steps[ORC_LONGEST_RUN], all = 0;
    int64_t first, step;
    if (count < MIN_REPEAT || __builtin_sub_overflow((int64_t)values[1], (int64_t)values[0], &first) || first == 0)
        return NULL;
    bool fixed = true;
    for (size_t i = 2; i < count; i++) {
        if (__builtin_sub_overflow((int64_t)values[i], (int64_t)values[i - 1], &step) || step == INT64_MIN ||
            (first < 0 ? step > 0 : step < 0))
            return NULL;
        fixed = fixed && step == first;
        all |= steps[i - 2] = (uint64_t)(step < 0 ? -step : step);
    }
    int step_width = MAX_OF(aligned_width(all), 2); /* The code of one bit means a fixed step. */
    if (!fixed && step_width >= width)
        return NULL;
    out = put_head(out, RUN_DELTA, fixed ? 0 : code_of_width(step_width), count);
    out = put_varint(put_varint(out, coded(values[0], is_signed)), zigzag(first));
    return fixed ? out : pack(out, steps, count - 2, step_width);
}

/* Writes a patched run. NULL unless nineteen values in twenty are much closer to the least than `width` allows for. */
static char *put_patched(char *out, const uint64_t *values, size_t count, int width)
{
    int64_t base = INT64_MAX;
    for (size_t i = 0; i < count; i++)
        base = MIN_OF(base, (int64_t)values[i]);
    uint64_t rests[ORC_LONGEST_RUN], patches[31], magnitude = base < 0 ? -(uint64_t)base : (uint64_t)base, all = 0;
    for (size_t i = 0; i < count; i++)
        all |= rests[i] = values[i] - (uint64_t)base;
    int widest = bits_needed(all), narrow = widest;
    size_t wider = 0, allowed = count / 20;
    for (size_t i = 0; widest > 2 && i < count; i++)
        wider += rests[i] >> (widest - 2) != 0;
    if (widest <= 2 || widest > 56 || bits_needed(magnitude) > 55 || wider > allowed)
        return NULL;
    size_t by_bits[65] = {0};
    for (size_t i = 0; i < count; i++)
        by_bits[bits_needed(rests[i])]++;
    for (wider = 0; narrow > 1 && wider + by_bits[narrow] <= allowed; narrow--)
        wider += by_bits[narrow];
    narrow = width_of_code(code_of_width(narrow));
    if (narrow >= widest || narrow + 2 > width)
        return NULL;
    int patch_width = width_of_code(code_of_width(widest - narrow)), base_size = bits_needed(magnitude) / 8 + 1;
    size_t patch_count = 0;
    for (size_t i = 0, last = 0; i < count; i++) {
        if (rests[i] >> narrow == 0)
            continue;
        for (; i - last > WIDEST_GAP; last += WIDEST_GAP)
            patches[patch_count++] = (uint64_t)WIDEST_GAP << patch_width;
        patches[patch_count++] = (i - last) << patch_width | rests[i] >> narrow;
        rests[i] &= (UINT64_C(1) << narrow) - 1;
        last = i;
    }
    out = put_head(out, RUN_PATCHED, code_of_width(narrow), count);
    *out++ = (char)((unsigned)(base_size - 1) << 5 | code_of_width(patch_width));
    *out++ = (char)((GAP_WIDTH - 1U) << 5 | patch_count);
    out = put_big_endian(out, magnitude | (uint64_t)(base < 0) << (8 * base_size - 1), base_size);
    return pack(pack(out, rests, count, narrow), patches, patch_count,
                width_of_code(code_of_width(patch_width + GAP_WIDTH)));
}

static char *put_literals(char *out, const uint64_t *values, size_t count, bool is_signed)
{
    uint64_t plain[ORC_LONGEST_RUN], all = 0;
    for (size_t i = 0; i < count; i++)
        all |= plain[i] = coded(values[i], is_signed);
    int width = aligned_width(all);
    char *end = put_deltas(out, values, count, is_signed, width);
    if (!end)
        end = put_patched(out, values, count, width);
    return end ? end : pack(put_head(out, RUN_DIRECT, code_of_width(width), count), plain, count, width);
}

/* Whether a repeat here would save more than the two headers that it costs. */
static inline bool repeat_pays(const uint64_t *at, const uint64_t *end)
{
    if (end - at < MIN_REPEAT || ((at[0] ^ at[1]) | (at[0] ^ at[2])))
        return false;
    ptrdiff_t needed = *at < 8 ? 16 : *at < 256 ? 6 : MIN_REPEAT, count = MIN_REPEAT;
    while (count < needed && at + count < end && at[count] == *at)
        count++;
    return count == needed;
}

void runs_write_integers(struct buf *out, const uint64_t *values, size_t count, bool is_signed)
{
    const uint64_t *at = values, *end = values + count;
    for (char *room; at < end && (room = buf_reserve(out, RUN_ROOM));) {
        const uint64_t *start = at, *limit = at + MIN_OF(end - at, ORC_LONGEST_RUN);
        while (at < limit && !repeat_pays(at, end))
            at++;
        if (at > start) {
            buf_end_at(out, put_literals(room, start, (size_t)(at - start), is_signed));
            continue;
        }
        while (at < limit && *at == *start)
            at++;
        buf_end_at(out, put_repeat(room, coded(*start, is_signed), (size_t)(at - start)));
    }
}
