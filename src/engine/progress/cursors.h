/* cursors.h: the cursors of an incremental job, one for each source table. Planning thread only.
 *
 * The document keeps them as a list of {"table", "cursor", "filled", "accepted", "rules", "leftover", "columns"}. A
 * cursor is the reader's own JSON. */
#ifndef ENGINE_PROGRESS_CURSORS_H
#define ENGINE_PROGRESS_CURSORS_H

#include "engine/progress/saved.h"

/* Gives what the saved cursors say of each source table, or NULL if there are none. */
MUST_USE bool cursors_recall(const struct saved *saved, const struct earlier_run **earlier, struct err *err);
/* Limits the reader to what is new since `cursors`, which is such a list or NULL. Sets `next_cursors`. */
MUST_USE bool cursors_advance(struct saved *saved, const struct json *cursors, struct err *err);
/* After the rows are written: puts the old cursors of the tables that were given up back into `next_cursors`, and
 * notes which targets now have rows. */
MUST_USE bool cursors_close(struct saved *saved, struct err *err);
/* Sets `next_cursors` to `cursors`, marked as the user's own choice. The next run does not check them. */
MUST_USE bool cursors_accept(struct saved *saved, const struct json *cursors, struct err *err);

#endif
