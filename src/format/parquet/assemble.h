/* assemble.h: a nested Parquet column's value, from the levels and values of its leaves, as JSON text. */
#ifndef FORMAT_PARQUET_ASSEMBLE_H
#define FORMAT_PARQUET_ASSEMBLE_H

#include "format/parquet/leaf.h"

/* One of the schema's columns. */
struct parquet_column {
    const struct parquet_node *node;
    struct leaf *leaves;
    bool is_nested;
    struct nested_text nested;
};

nested_add_fn assemble_row;

#endif
