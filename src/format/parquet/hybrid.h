/* hybrid.h: Parquet's mix of runs and bit-packed groups, for levels, dictionary indexes and booleans. */
#ifndef FORMAT_PARQUET_HYBRID_H
#define FORMAT_PARQUET_HYBRID_H

#include "codec/wire.h"
#include "rowferry/err.h"

enum run_kind { RUN_REPEATED, RUN_PACKED, RUN_PACKED_HIGH_FIRST };

/* Eight bytes after the data must be readable. */
struct hybrid {
    struct wire in;
    int width; /* At most 32. */
    enum run_kind kind;
    uint64_t left; /* Of the run. */
    uint32_t value;
    const char *packed;
    uint64_t bit;
};

static inline struct hybrid hybrid_of(struct bytes data, int width)
{
    return (struct hybrid){.in = wire_of(data), .width = width};
}

/* One packed run with no header. `width` is not 0. */
static inline struct hybrid hybrid_of_run(struct bytes data, int width, enum run_kind kind)
{
    return (struct hybrid){.width = width, .kind = kind, .left = data.size * 8 / (size_t)width, .packed = data.data};
}

/* False if the data ends first. */
MUST_USE bool hybrid_take(struct hybrid *self, uint32_t *out, size_t count);
/* Takes `count` values if they are one run of `value`. */
bool hybrid_take_run(struct hybrid *self, uint32_t value, size_t count);

void hybrid_write(struct buf *out, const uint32_t *values, size_t count, int width);
/* With no header, and zeros up to a multiple of eight values. */
void hybrid_pack(struct buf *out, const uint32_t *values, size_t count, int width);

#endif
