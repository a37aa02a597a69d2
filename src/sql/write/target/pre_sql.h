/* pre_sql.h: what the job's preSql does, as far as its text shows. Nothing here asks a server or keeps state. */
#ifndef SQL_WRITE_TARGET_PRE_SQL_H
#define SQL_WRITE_TARGET_PRE_SQL_H

#include "sql/write/target/plan.h"
#include "sql/write/target/removals.h"

bool sql_is_one_statement(const char *sql);
/* False if every entry is blank. */
bool sql_script_has_statement(struct strings script);
/* Whether the script is sure to leave the rows that are there as they are. */
bool sql_script_keeps_rows(struct strings script);
/* Whether it only inserts, updates, deletes and truncates, and so leaves definitions and the session as they are. */
bool sql_script_is_only_dml(struct strings script);

bool pre_sql_exists(const struct write_plan *plan);
/* Whether preSql has yet to run, and may create a table that is missing. */
bool pre_sql_may_create(const struct write_plan *plan);
/* Adds what preSql removes when it runs for this table. */
MUST_USE bool pre_sql_find_removals(const struct write_plan *plan, const struct target_table *table,
                                    struct sql_removals *removals, struct arena *arena, struct err *err);
/* Whether preSql removes all the table's rows. `statement` is NULL, or gets the index of the one that does. */
bool pre_sql_empties(const struct write_plan *plan, const struct target_table *table, size_t *statement);
/* Whether preSql removes the table's rows, or some of them. */
bool pre_sql_removes_from(const struct write_plan *plan, const struct target_table *table);
/* Refuses an increment whose preSql would remove the rows of the runs before it. */
MUST_USE bool pre_sql_check_emptying(const struct write_plan *plan, struct err *err);

#endif
