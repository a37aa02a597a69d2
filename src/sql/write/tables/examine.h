/* examine.h: describes a target table, chooses its columns and its key, and checks that the job can write it.
 *
 * This folder gets the target tables ready for their rows:
 *   match.h    how an upsert matches rows, and whether keys can repeat
 *   design.h   the definition of a table that is to be created
 *   create.h   creates tables and columns before the rows, and indexes after them
 *
 * Planning thread only. The results go into the plan's tables. */
#ifndef SQL_WRITE_TABLES_EXAMINE_H
#define SQL_WRITE_TABLES_EXAMINE_H

#include "sql/write/swap/swap.h"

/* A table that is missing or lacks columns, and may yet get them, is no failure: it only stays not `described`.
 * `conn` is NULL for a SQLite file that does not exist, and `err` then holds the failure to open it. */
MUST_USE bool table_examine(struct write_plan *plan, struct swap *swap, struct sql_conn *conn,
                            struct target_table *table, struct err *err);

#endif
