/* triggers.h: learns about triggers that the user may not list.
 *
 * Changes can be merged and reordered only if no trigger would notice, but MySQL hides a table's triggers from a user
 * without the TRIGGER privilege. The probe infers what it can from the session's own statements:
 *   1. SHOW GRANTS tells whether triggers could be hidden at all.
 *   2. The count of tables that an EXPLAIN opens tells whether a hidden trigger uses any table.
 *   3. The optimizer trace of an insert, an update and a delete, all rolled back, tells whether any fired a trigger. */
#ifndef SQL_DRIVERS_MYSQL_TRIGGERS_H
#define SQL_DRIVERS_MYSQL_TRIGGERS_H

#include "sql/change_dialect.h"

MUST_USE bool my_probe_triggers(struct sql_conn *conn, const char *name, const struct sql_table *table, bool *may_have,
                                struct err *err);

#endif
