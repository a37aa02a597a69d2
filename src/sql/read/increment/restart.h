/* restart.h: tells whether a table's ids have started again, so that its new rows lie behind the cursor.
 *
 * Deleting the newest rows must not look like that, and nor must updating some. So each run notes the two lowest and
 * the two highest rows, as an id and one byte of hash for each column, and the next one looks at those ids again.
 * Planning thread. */
#ifndef SQL_READ_INCREMENT_RESTART_H
#define SQL_READ_INCREMENT_RESTART_H

#include "sql/read/increment/advance.h"

/* Fails if the ids have started again. It needs `advance->newest`, and adds "samples" to the next cursor. */
MUST_USE bool guard_restarted_ids(const struct advance *advance, struct err *err);

#endif
