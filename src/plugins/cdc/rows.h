/* rows.h: a change as a row of a batch of changes. */
#ifndef PLUGINS_CDC_ROWS_H
#define PLUGINS_CDC_ROWS_H

#include "plugins/cdc/router.h"

struct row_options {
    bool absent_is_null; /* Maxwell's output_nulls=false. */
};

/* Fills a new row, or rejects it. `source` is bound for this change. Fails only when memory runs out. */
MUST_USE bool change_fill_row(const struct router *router, struct row_options options, struct source_table *source,
                              const struct change *change, struct batch *batch, size_t row, struct arena *scratch,
                              struct err *err);

#endif
