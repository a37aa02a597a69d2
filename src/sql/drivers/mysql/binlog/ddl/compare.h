/* compare.h: what a change of a table's definition means for a copy of its rows. */
#ifndef SQL_DRIVERS_MYSQL_BINLOG_DDL_COMPARE_H
#define SQL_DRIVERS_MYSQL_BINLOG_DDL_COMPARE_H

#include "change/event.h"
#include "sql/drivers/mysql/binlog/table.h"

/* Goes by the columns' origins. It fills `sources`, by column of `after`, and may set `fills_values` and `moves_rows`.
 */
void ddl_compare(const struct binlog_table *before, const struct binlog_table *after, size_t *sources,
                 struct schema_change *change);

/* Whether `after` has a unique key that rows of `before` may break. */
bool ddl_adds_unique_key(const struct binlog_table *before, const struct binlog_table *after);

#endif
