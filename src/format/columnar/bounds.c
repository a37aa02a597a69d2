#include "format/columnar/bounds.h"

#define SIGN_64 (UINT64_C(1) << 63)
#define SIGN_32 (UINT64_C(1) << 31)
#define DOUBLE_INFINITY UINT64_C(0x7FF0000000000000)
#define FLOAT_INFINITY UINT64_C(0x7F800000)

/* Maps a word to an unsigned number that sorts as the word does in that order. */
static inline uint64_t rank(enum bounds_order order, uint64_t word)
{
    if (order == ORDER_FLOAT)
        word <<= 32;
    if (order == ORDER_FLOAT || order == ORDER_DOUBLE)
        return word ^ (-(word >> 63) | SIGN_64);
    return order == ORDER_SIGNED ? word ^ SIGN_64 : word;
}

static inline void widen(struct bounds *bounds, enum bounds_order order, const uint64_t *words, size_t count)
{
    uint64_t least = bounds->any ? bounds->least : words[0], most = bounds->any ? bounds->most : words[0];
    uint64_t low = rank(order, least), high = rank(order, most);
    for (size_t i = 0; i < count; i++) {
        uint64_t here = rank(order, words[i]);
        if (here < low) {
            low = here;
            least = words[i];
        } else if (here > high) {
            high = here;
            most = words[i];
        }
    }
    bounds->least = least;
    bounds->most = most;
    bounds->any = true;
}

void bounds_add_words(struct bounds *bounds, enum bounds_order order, const uint64_t *words, size_t count)
{
    if (count == 0 || order == ORDER_NONE)
        return;
    if (order == ORDER_SIGNED) /* Signed integers are the commonest, so they get a loop of their own. */
        widen(bounds, ORDER_SIGNED, words, count);
    else
        widen(bounds, order, words, count);
    /* NaN sorts outside the infinities. */
    uint64_t sign = order == ORDER_FLOAT ? SIGN_32 : SIGN_64;
    uint64_t infinity = order == ORDER_FLOAT ? FLOAT_INFINITY : DOUBLE_INFINITY;
    if (order == ORDER_FLOAT || order == ORDER_DOUBLE)
        bounds->unknown |= (bounds->least & ~sign) > infinity || (bounds->most & ~sign) > infinity;
}

static inline bool is_before(struct bytes a, struct bytes b, uint8_t sign)
{
    if (a.size > 0 && b.size > 0 && *a.data != *b.data)
        return (uint8_t)(*a.data ^ sign) < (uint8_t)(*b.data ^ sign);
    int order = memcmp(a.data, b.data, MIN_OF(a.size, b.size));
    return order < 0 || (order == 0 && a.size < b.size);
}

static void keep_bound(struct bounds *bounds, struct buf *kept, struct bytes value)
{
    bounds->unknown |= value.size > BOUNDS_LONGEST;
    if (bounds->unknown || value.data == kept->data)
        return;
    kept->size = 0;
    buf_add_bytes(kept, value);
    bounds->unknown = kept->failed;
}

void bounds_add_bytes(struct bounds *bounds, enum bounds_order order, const struct bytes *values, size_t count)
{
    if (count == 0 || order == ORDER_NONE || bounds->unknown)
        return;
    uint8_t sign = order == ORDER_SIGNED_BYTES ? 0x80 : 0;
    struct bytes least = bounds->any ? buf_bytes(&bounds->min_bytes) : values[0];
    struct bytes most = bounds->any ? buf_bytes(&bounds->max_bytes) : values[0];
    for (size_t i = 0; i < count; i++) {
        if (is_before(values[i], least, sign))
            least = values[i];
        else if (is_before(most, values[i], sign))
            most = values[i];
    }
    keep_bound(bounds, &bounds->min_bytes, least);
    keep_bound(bounds, &bounds->max_bytes, most);
    bounds->any = true;
}

void bounds_merge(struct bounds *bounds, enum bounds_order order, const struct bounds *other)
{
    bounds->unknown |= other->unknown;
    if (other->any && order >= ORDER_BYTES)
        bounds_add_bytes(bounds, order, (struct bytes[]){buf_bytes(&other->min_bytes), buf_bytes(&other->max_bytes)},
                         2);
    else if (other->any)
        bounds_add_words(bounds, order, (uint64_t[]){other->least, other->most}, 2);
}

void bounds_free(struct bounds *bounds)
{
    buf_free(&bounds->min_bytes);
    buf_free(&bounds->max_bytes);
    *bounds = (struct bounds){0};
}
