/* columns.h: finding a target's columns by name, and naming them after the source's. Planning thread, but for the
 * two look-ups, which any thread may make. */
#ifndef SQL_WRITE_TARGET_COLUMNS_H
#define SQL_WRITE_TARGET_COLUMNS_H

#include "sql/write/target/plan.h"

/* Both give NULL if there is no such column. `name` has no quotes; `written` is as in a job, with or without them. */
const struct sql_column *target_find_column(const struct sql_table *table, const char *name);
const struct sql_column *target_find_written_column(const struct sql_table *table, const char *written);

/* The name that a source's column has in the target, where columns are paired by name. With createTable, a name that
 * the server would refuse, cut short or take for another is replaced by one that is the same in every run. */
const char *target_column_name(struct write_plan *plan, const struct schema *source, size_t index);

/* Whether the job's `column` is ["*"]. */
bool target_takes_all_columns(const struct write_plan *plan);
/* Whether columns are paired by name, and not by position. `source` may be NULL. */
bool target_pairs_by_name(const struct write_plan *plan, const struct schema *source);

#endif
