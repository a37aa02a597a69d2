/* unfold.h: turns a page's values from the delta encodings and from split byte streams into the plain encoding. */
#ifndef FORMAT_PARQUET_UNFOLD_H
#define FORMAT_PARQUET_UNFOLD_H

#include "format/columnar/allowance.h"
#include "format/parquet/node.h"

struct unfolding {
    const struct parquet_node *node;
    size_t max_values;
    struct room *out, *scratch;
    struct allowance *allowance;
};

/* Points `*values` at the result. Sixteen bytes after the input must be readable. */
MUST_USE bool unfold_values(const struct unfolding *job, enum parquet_encoding encoding, struct bytes *values,
                            struct err *err);

#endif
