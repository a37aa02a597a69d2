/* leftovers.h: the unfinished splits of a table that has failed in an increment. They are saved beside its cursor, so
 * the run can end and the other tables move on. The table's next run does just those splits, from their records, and so
 * doubles no row. Planning thread only.
 *
 * A leftover is {"cursor", "splits": [{"size", "rows", "split", "record"}]}, where the cursor holds once they are done.
 */
#ifndef ENGINE_PROGRESS_LEFTOVERS_H
#define ENGINE_PROGRESS_LEFTOVERS_H

#include "engine/progress/saved.h"

/* Whether this run can keep leftovers, and take them up. */
bool leftovers_are_possible(const struct saved *saved);

/* After the reader's `split`: adds the splits of each pipeline's `leftover`, and makes `records`. */
MUST_USE bool leftovers_add_splits(struct saved *saved, struct err *err);

struct leftover {
    const char *text; /* NULL if the table has committed nothing. */
    bool has_rows;
};

/* Gives one for each source table. `cursors` are those that the run was to save. */
const struct leftover *leftovers_collect(struct saved *saved, const struct json *cursors, struct err *err);

#endif
