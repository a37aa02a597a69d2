/* bounds.h: the least and the greatest of a column's values, for a file's statistics. Zeroed bounds are empty. */
#ifndef FORMAT_COLUMNAR_BOUNDS_H
#define FORMAT_COLUMNAR_BOUNDS_H

#include "base/buf.h"

#define BOUNDS_LONGEST 1024

enum bounds_order {
    ORDER_NONE,
    ORDER_SIGNED,       /* Words. */
    ORDER_UNSIGNED,     /* Words. */
    ORDER_FLOAT,        /* Words that hold a float's bits. */
    ORDER_DOUBLE,       /* Words that hold a double's bits. */
    ORDER_BYTES,        /* Bytes. */
    ORDER_SIGNED_BYTES, /* Two's complement numbers of one length. */
};

struct bounds {
    bool any;
    /* There was a NaN, or a bound longer than BOUNDS_LONGEST. No bounds are written then, since readers skip data by
     * them. */
    bool unknown;
    uint64_t least, most;
    struct buf min_bytes, max_bytes;
};

void bounds_add_words(struct bounds *bounds, enum bounds_order order, const uint64_t *words, size_t count);
void bounds_add_bytes(struct bounds *bounds, enum bounds_order order, const struct bytes *values, size_t count);
void bounds_merge(struct bounds *bounds, enum bounds_order order, const struct bounds *other);

static inline bool bounds_known(const struct bounds *bounds)
{
    return bounds->any && !bounds->unknown;
}

/* Frees the memory, and leaves the bounds empty. */
void bounds_free(struct bounds *bounds);

#endif
