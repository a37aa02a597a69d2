/* values.h: from Parquet's plain encoding to cells. */
#ifndef FORMAT_PARQUET_VALUES_H
#define FORMAT_PARQUET_VALUES_H

#include "format/parquet/footer.h"

struct value_rules {
    const struct parquet_node *node;
    enum type type;
    const struct time_rules *times;
};

/* The field that the node's values are read as. It also drops an annotation that does not suit the node. */
struct field values_field(struct parquet_node *node, const struct time_rules *times);

/* Takes `count` values of any type but boolean. With `borrow`, bytes may point into the input. */
MUST_USE bool values_take(const struct value_rules *rules, struct wire *in, size_t count, bool borrow,
                          struct cells *out, struct err *err);

/* At most what `values_take` allocates for each value, besides a copy of its bytes. */
size_t values_growth(const struct value_rules *rules);

#endif
