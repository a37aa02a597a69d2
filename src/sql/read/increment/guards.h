/* guards.h: looks for rows that no window would bring, since they lie behind the cursor or have no value in its column.
 * Each guard adds to the next cursor what it needs in the next run. Planning thread. */
#ifndef SQL_READ_INCREMENT_GUARDS_H
#define SQL_READ_INCREMENT_GUARDS_H

#include "sql/read/increment/aggregate.h"

/* Starts zeroed. The caller frees `also`. */
struct guards {
    /* The caller queries these two along with the newest row, to save a scan. */
    struct aggregate without_cursor; /* The rows with NULL or no real time in the column. */
    struct aggregate behind;         /* The rows just behind the saved cursor. */
    struct buf also;                 /* Conditions on rows to read besides the window's, joined with OR. */
};

/* Sets up the two aggregates. */
MUST_USE bool guards_prepare(struct guards *guards, const struct advance *advance, struct err *err);

/* Call it once the aggregates and the window are known.
 * - Rows without a cursor value are read again for a target with a key. For any other, new ones stop the run.
 * - Rows that were copied before a column was added are read again, if they have a value in it.
 * - Rows that have turned up just behind the cursor stop the run, if the target has no key. */
MUST_USE bool guards_check(struct guards *guards, const struct advance *advance, struct err *err);

#endif
