/* triggers.h: learns about triggers that the user may not list.
 *
 * Changes can be merged and reordered only if no trigger would notice, but MySQL hides a table's triggers from a user
 * without the TRIGGER privilege. The probe infers what it can from the session's own statements:
 *   1. SHOW GRANTS tells whether triggers could be hidden at all.
 *   2. The count of tables that an EXPLAIN opens tells whether a hidden trigger uses any table.
 *   3. The optimizer trace of a real statement tells whether that statement fired a trigger. */
#ifndef SQL_DRIVERS_MYSQL_TRIGGERS_H
#define SQL_DRIVERS_MYSQL_TRIGGERS_H

#include "sql/change_dialect.h"

extern const struct sql_trigger_probe my_trigger_probe;

#endif
