/* inheritance.h: in PostgreSQL, a statement on a table also covers the tables that inherit from it. Where the job
 * writes such a child table too, the parent's statements must leave its rows alone. Planning thread only. */
#ifndef SQL_WRITE_TARGET_INHERITANCE_H
#define SQL_WRITE_TARGET_INHERITANCE_H

#include "sql/write/target/plan.h"

/* The table's name for FROM or DELETE, after ONLY where that is needed. `conn` may be NULL. NULL on failure. */
const char *target_own_rows(struct write_plan *plan, const struct target_table *table, struct sql_conn *conn,
                            struct err *err);

#endif
