/* gather.h: a run of a batch's column without its NULLs, as the columnar writers take it. */
#ifndef FORMAT_COLUMNAR_GATHER_H
#define FORMAT_COLUMNAR_GATHER_H

#include "format/columnar/bounds.h"
#include "format/columnar/dictionary.h"
#include "rowferry/batch.h"

#define GATHER_STEP 1024

struct gathered {
    size_t count;
    const union cell *cells; /* `count` of them: the batch's own, or `spare`. */
    const uint8_t *types;    /* Of all the rows. */
    union cell spare[GATHER_STEP];
    /* For the writer's own use. */
    uint64_t words[GATHER_STEP], more_words[GATHER_STEP];
    struct bytes values[GATHER_STEP];
    uint32_t indexes[GATHER_STEP];
};

/* Fails on a value that is not of the field's type, which a cast would have converted or rejected. */
MUST_USE bool gather(struct gathered *step, const struct field *field, const struct column *column, size_t first,
                     size_t rows, struct err *err);

/* Looks `values` up in the dictionary, and sets `indexes`. It overwrites `values`, and widens the bounds by those that
 * are new. False when memory runs out. */
MUST_USE bool gather_indexes(struct gathered *step, struct dictionary *dictionary, struct bounds *bounds,
                             enum bounds_order order);

#endif
