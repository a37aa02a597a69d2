/* widen.h: finds the columns of a table that hold less than their source's. Private to follow.c. */
#ifndef SQL_WRITE_TABLES_WIDEN_H
#define SQL_WRITE_TABLES_WIDEN_H

#include "sql/write/target/plan.h"

/* Adds a step for each column that may be widened. */
MUST_USE bool widen_plan(struct write_plan *plan, struct sql_conn *conn, struct target_table *table, struct err *err);

#endif
