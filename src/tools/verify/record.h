/* record.h: a row as bytes that are equal exactly when its values are, whichever system gave them.
 * A long value is cut to its start, its size and its hash, unless it is part of the key. */
#ifndef TOOLS_VERIFY_RECORD_H
#define TOOLS_VERIFY_RECORD_H

#include "base/buf.h"
#include "rowferry/batch.h"

/* Which of a batch's columns make the record, the key first. */
struct record_layout {
    const struct schema *schema;
    const size_t *fields;
    size_t count, key_count;
};

/* Belongs to one thread. It starts zeroed but for the seed. */
struct record_maker {
    uint64_t seed;
    struct buf scratch;
    struct arena arena;
};

/* Appends the record, and gives the size of its key. Running out of memory shows in `out`. */
size_t record_add(struct record_maker *maker, const struct record_layout *layout, const struct batch *batch, size_t row,
                  struct buf *out);
void record_maker_free(struct record_maker *maker);

/* Two different texts have the same hash for about one seed in 2^64. */
uint64_t record_hash(struct bytes text, uint64_t seed);

struct recorded_value {
    struct bytes encoded; /* Equal for equal values. */
    struct value value;   /* For a long value, only its start. It may point into `digits`. */
    uint64_t size;        /* The full size of a value that was cut; otherwise 0. */
    char digits[96];
};

/* Takes the next value off a record. A row with too few or too many fields has one more value, which describes them. */
void record_take(struct bytes *record, bool key, struct recorded_value *out);

#endif
