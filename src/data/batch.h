/* batch.h: what only the program itself does with a batch. The rest is in rowferry/batch.h. */
#ifndef DATA_BATCH_H
#define DATA_BATCH_H

#include "rowferry/batch.h"

/* Gives a batch of rows a schema that starts with its own fields. The caller sets every row of the new columns. False
 * when memory runs out. */
MUST_USE bool batch_widen(struct batch *batch, const struct schema *wider);

#endif
