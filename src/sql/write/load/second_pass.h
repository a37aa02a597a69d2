/* second_pass.h: writes the postponed rows, once all the others are in. Rows that have exchanged unique values still
 * block each other then. So one transaction first gives each a placeholder that no row has, and then its own values.
 * What the target still refuses is rejected. */
#ifndef SQL_WRITE_LOAD_SECOND_PASS_H
#define SQL_WRITE_LOAD_SECOND_PASS_H

#include "sql/write/load/load.h"

/* Any thread. Writes or rejects the rows of one list, and leaves it empty. */
MUST_USE bool second_pass_write(struct load *load, const struct route *route, struct postponed_rows **list,
                                struct err *err);
/* Once every task has ended: does so for the committed rows of every route. */
MUST_USE bool second_pass_write_all(struct load *load, struct err *err);

#endif
