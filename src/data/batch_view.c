#include "data/batch_view.h"

bool batch_view_begin(struct batch_view *view, struct batch *batch, const struct schema *part, const size_t *positions,
                      struct err *err)
{
    struct column *columns = ARENA_NEW(&batch->storage, struct column, 2 * part->count + 1);
    if (!columns)
        return err_no_memory(err);
    *view = (struct batch_view){batch->schema, batch->columns, batch->as_read, positions};
    batch->schema = part;
    batch->columns = columns;
    batch->as_read = columns + part->count;
    for (size_t i = 0; i < part->count; i++) {
        batch->columns[i] = view->columns[positions[i]];
        batch->as_read[i] = view->as_read[positions[i]];
    }
    return true;
}

void batch_view_end(const struct batch_view *view, struct batch *batch)
{
    for (size_t i = 0; i < batch->schema->count; i++)
        view->columns[view->positions[i]] = batch->columns[i];
    for (size_t row = 0; batch->marked > 0 && row < batch->rows; row++)
        if (batch->fates[row] == ROW_REJECTED && batch->rejections[row].column != NO_COLUMN)
            batch->rejections[row].column = (int)view->positions[batch->rejections[row].column];
    batch->schema = view->schema;
    batch->columns = view->columns;
    batch->as_read = view->as_read;
}
