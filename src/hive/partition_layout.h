/* partition_layout.h: which of a table's columns name its folders, and which go into its files. A layout never changes
 * once it is made. */
#ifndef HIVE_PARTITION_LAYOUT_H
#define HIVE_PARTITION_LAYOUT_H

#include "base/buf.h"
#include "rowferry/batch.h"

struct partition_layout {
    struct strings names; /* Of the partition columns, the outermost first. Empty for a table with no partitions. */
    size_t *columns;      /* Their positions in the table. */
    size_t *data_columns; /* The positions of the others. */
    size_t data_count;
    bool empty_as_null; /* Empty text goes to the default partition. Otherwise it has no folder. */
};

/* Takes those of the `wanted` columns that the schema has, in any letter case. An item may hold several, with commas.
 * `*missing` is the first that it lacks, or NULL. */
MUST_USE bool partition_layout_make(struct partition_layout *layout, const struct schema *schema, struct strings wanted,
                                    const char **missing, struct arena *arena, struct err *err);

/* Sets `*data` to the part of the table's schema that the files have. */
MUST_USE bool partition_layout_data(const struct partition_layout *layout, const struct schema *whole,
                                    struct schema *data, struct arena *arena, struct err *err);

/* Appends the row's folders, such as "dt=2024-01-31/city=杭州". False if a value cannot name a folder; the row is then
 * marked as rejected. */
bool partition_layout_add_path(const struct partition_layout *layout, struct batch *batch, size_t row, struct buf *out);

/* Replaces the values of the partition columns by the text that is read from their folders. */
MUST_USE bool partition_layout_to_text(const struct partition_layout *layout, struct batch *batch, struct err *err);

#endif
