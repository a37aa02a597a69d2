/* own_cursor.h: a job whose writer works out from the target's own rows what is still to be read.
 *
 * Rows do not arrive in the order of such a cursor, so a run that is cut short leaves gaps behind it. The job therefore
 * saves its plan unasked, and the next run finishes that. Where it cannot, each table is loaded in one transaction.
 * In a table without transactions the plan can be finished only by key; otherwise it makes the next run stop. */
#ifndef ENGINE_OWN_CURSOR_H
#define ENGINE_OWN_CURSOR_H

#include "engine/saved.h"

/* The name under which the job saves its plan unasked, or NULL if it is no such job. */
const char *own_cursor_name(struct transfer *transfer);
/* Follows a failure to use the store. True if the job goes on without one. */
MUST_USE bool own_cursor_do_without_store(struct transfer *transfer, struct err *err);
/* Once the document is loaded under the lock: forgets an unfinished run that has left no gap. */
MUST_USE bool own_cursor_forget_harmless_run(struct transfer *transfer, struct err *err);
/* Once the target is described: finds out whether the store can be written, and gives it to the writer. */
MUST_USE bool own_cursor_attach(struct transfer *transfer, struct err *err);
/* Fails if the splits of a job without a store need several transactions for one target. */
MUST_USE bool own_cursor_check_splits(const struct transfer *transfer, struct err *err);

#endif
