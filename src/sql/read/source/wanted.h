/* wanted.h: narrows a table's selection to the rows that have certain ids. Planning thread. */
#ifndef SQL_READ_SOURCE_WANTED_H
#define SQL_READ_SOURCE_WANTED_H

#include "sql/read/source/plan.h"

/* As `want_rows` in `struct reader_plugin`. It does nothing unless the field is a table's own column of integers. */
MUST_USE bool read_want_rows(struct read_plan *plan, struct read_table *table, const struct wanted_rows *wanted,
                             struct err *err);

#endif
