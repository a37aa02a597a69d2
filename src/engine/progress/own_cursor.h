/* own_cursor.h: a job whose writer works out from the target's own rows what is still to be read. Planning thread only.
 *
 * Rows do not arrive in the order of such a cursor, so a run that is cut short leaves gaps behind it. The job therefore
 * saves its plan without being asked to, and the next run finishes that plan. If no store can be had, each table is
 * loaded in one transaction. In a table without transactions, only a key lets the plan be finished; without one, the
 * next run stops. */
#ifndef ENGINE_PROGRESS_OWN_CURSOR_H
#define ENGINE_PROGRESS_OWN_CURSOR_H

#include "engine/progress/saved.h"

/* The name under which the job saves its plan, or NULL if its writer has no such cursor. */
const char *own_cursor_name(struct transfer *transfer);
/* Follows a failure to use the store. True if the job goes on without one. */
MUST_USE bool own_cursor_do_without_store(struct saved *saved, struct err *err);
/* Once the document is loaded under the lock: forgets an unfinished run that has left no gap. */
MUST_USE bool own_cursor_forget_harmless_run(struct saved *saved, struct err *err);
/* Once the target is described: finds out whether the store can be written, and gives it to the writer. */
MUST_USE bool own_cursor_attach(struct saved *saved, struct err *err);
/* Fails if the splits of a job without a store need several transactions for one target. */
MUST_USE bool own_cursor_check_splits(const struct saved *saved, struct err *err);

#endif
