/* follow.h: "createTable": works out how a table that exists must change to follow its source, and changes it.
 *
 * A column is widened, renamed or allowed to be NULL here; create.h adds the new ones. None is ever narrowed or
 * dropped. Planning thread only. The steps live in the plan's arena. */
#ifndef SQL_WRITE_TABLES_FOLLOW_H
#define SQL_WRITE_TABLES_FOLLOW_H

#include "sql/write/target/plan.h"

/* Sets the table's `steps`, and gives its description the columns' new names. It fails where only the user can tell
 * what has become of a column. */
MUST_USE bool follow_plan(struct write_plan *plan, struct sql_conn *conn, struct target_table *table, struct err *err);

/* For a table that is to get the new column: fails if this run would leave its old rows without their values. */
MUST_USE bool follow_check_old_rows(struct write_plan *plan, struct sql_conn *conn, struct target_table *table,
                                    const char *column, struct err *err);

/* For a new column, an increment reads again only the rows that have a value in it. If the table has values there
 * already, as from an earlier column of that name, this marks it as `fresh`, so that all rows are read. */
MUST_USE bool follow_check_stale_values(struct write_plan *plan, struct sql_conn *conn, struct target_table *table,
                                        struct err *err);

MUST_USE bool follow_alter(struct sql_conn *conn, struct target_table *table, struct err *err);

#endif
