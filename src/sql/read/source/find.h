/* find.h: replaces the patterns in `table`, such as order*, by the tables that they match. Planning thread. */
#ifndef SQL_READ_SOURCE_FIND_H
#define SQL_READ_SOURCE_FIND_H

#include "sql/read/source/plan.h"

/* Once it has succeeded, the plan's list of tables is final, and further calls do nothing. */
MUST_USE bool read_find_tables(struct read_plan *plan, struct err *err);

#endif
