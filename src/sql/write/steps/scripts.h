/* scripts.h: the job's own statements, preSql and postSql. Planning thread only. */
#ifndef SQL_WRITE_STEPS_SCRIPTS_H
#define SQL_WRITE_STEPS_SCRIPTS_H

#include "sql/write/steps/locks.h"
#include "sql/write/steps/steps.h"

/* Has the server check the syntax of both scripts, as they are for this table. Runs nothing. */
MUST_USE bool scripts_check(const struct write_plan *plan, struct sql_conn *conn, const struct target_table *table,
                            struct err *err);
/* Runs the script for each table. `key` is its name in the job. */
MUST_USE bool script_run(struct steps *steps, const struct run_locks *locks, struct strings script, const char *key,
                         struct err *err);

#endif
