/* describe.h: asks the server for the columns and keys of each of the plan's tables. Planning thread. */
#ifndef SQL_READ_SOURCE_DESCRIBE_H
#define SQL_READ_SOURCE_DESCRIBE_H

#include "sql/read/source/plan.h"

/* Follows read_find_tables, and may be repeated. A table that the job gives up is left with no columns. */
MUST_USE bool read_describe_tables(struct read_plan *plan, struct source *source, struct err *err);

#endif
