/* pushdown.h: filter push-down. Works the writer's readerWhereSql and readerParamSql into the reader's SQL, before
 * anything is split or read. Planning thread. */
#ifndef SQL_READ_SOURCE_PUSHDOWN_H
#define SQL_READ_SOURCE_PUSHDOWN_H

#include "sql/read/source/plan.h"

/* `filters` has one item for all tables, or one for each. A pattern's tables inherit its item. */
MUST_USE bool read_pushdown_assign(struct read_plan *plan, const struct json *filters, struct err *err);
/* Works `table->pushdown` into `table->select`. */
MUST_USE bool read_pushdown_apply(struct read_plan *plan, struct read_table *table, struct err *err);

/* Adds a condition to the filter of a table that has been described, and has the server check it. */
MUST_USE bool read_add_filter(struct read_plan *plan, struct read_table *table, const char *condition, struct err *err);

#endif
