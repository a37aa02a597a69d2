/* window.h: works out where a table's window ends, and where the next one starts.
 *
 * A window is half open: from the cursor up to just past the newest row. A target with a key gets all of it, and the
 * cursor stays behind by the overlap, so late rows are read next time. Any other target gets only the rows before
 * which none can still be committed. Planning thread. */
#ifndef SQL_READ_INCREMENT_WINDOW_H
#define SQL_READ_INCREMENT_WINDOW_H

#include "sql/read/increment/guards.h"

/* A window with no more rows than this is not worth splitting, nor worth skipping when it looks unchanged. */
enum { SMALL_WINDOW_ROWS = 10000 };

/* Sets the members of `advance` that name this file, and queries the guards' aggregates. `*observed` says whether this
 * run has looked at the database's open transactions before: only the first look waits for them, or warns. */
MUST_USE bool window_find(struct advance *advance, struct guards *guards, bool *observed, struct err *err);

#endif
