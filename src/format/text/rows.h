/* rows.h: makes a row of a batch from a record. */
#ifndef FORMAT_TEXT_ROWS_H
#define FORMAT_TEXT_ROWS_H

#include "format/text/columns.h"

/* Adds the record that was peeked at, and marks the row if it is bad. `trimmed` counts, by column, the text
 * that lost spaces. False only when memory runs out. */
MUST_USE bool text_add_row(struct records *records, const struct text_columns *columns, struct batch *batch,
                           uint64_t *trimmed);

/* For a record that was not cut into fields: the name of a common delimiter that it holds, or NULL. */
const char *text_likely_delimiter(const struct records *records);

#endif
