/* batch_view.h: lets a batch show only some of its columns for a while, without copying a value. */
#ifndef DATA_BATCH_VIEW_H
#define DATA_BATCH_VIEW_H

#include "rowferry/batch.h"

/* What the batch was before. */
struct batch_view {
    const struct schema *schema;
    struct column *columns, *as_read;
    const size_t *positions;
};

/* Gives the batch the schema `part`, whose fields are at `positions` in the present one. No row may be marked. */
MUST_USE bool batch_view_begin(struct batch_view *view, struct batch *batch, const struct schema *part,
                               const size_t *positions, struct err *err);
/* Shows all the columns again. A rejection keeps its column. */
void batch_view_end(const struct batch_view *view, struct batch *batch);

#endif
