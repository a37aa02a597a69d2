/* column.h: finds out what the cursor column holds, and reads the overlap and the saved cursor in its terms. Planning
 * thread. */
#ifndef SQL_READ_INCREMENT_COLUMN_H
#define SQL_READ_INCREMENT_COLUMN_H

#include "sql/read/increment/advance.h"

MUST_USE bool cursor_column_examine(struct advance *advance, struct err *err);

#endif
