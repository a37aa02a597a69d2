/* rows.h: decodes a change's values into a row of a batch, and rejects the changes that cannot be applied. */
#ifndef CHANGE_ROWS_H
#define CHANGE_ROWS_H

#include "change/routing.h"
#include "change/source.h"

/* Fills a new row, or rejects it. `source` is bound for this change. An ambiguous value fails the job, since every
 * change of its table will have such values. */
MUST_USE bool change_fill_row(const struct routing *routing, struct change_source *source, const struct change *change,
                              struct batch *batch, size_t row, struct arena *scratch, struct err *err);

/* Whether Debezium's placeholder stands for a value that the target would get. */
bool change_has_placeholder(const struct routing *routing, struct change_source *source, const struct change *change);

#endif
