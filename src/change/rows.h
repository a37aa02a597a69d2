/* rows.h: a change as a row of a batch of changes. */
#ifndef CHANGE_ROWS_H
#define CHANGE_ROWS_H

#include "change/router.h"

/* Fills a new row, or rejects it. `source` is bound for this change. Fails for a value that has several
 * readings, since every change of its table will have such values. */
MUST_USE bool change_fill_row(const struct router *router, struct source_table *source, const struct change *change,
                              struct batch *batch, size_t row, struct arena *scratch, struct err *err);

/* Whether Debezium's placeholder stands for a value that the target would get. */
bool change_has_placeholder(const struct router *router, struct source_table *source, const struct change *change);

#endif
