/* triggers.h: triggers that this user cannot list. A trigger fires for every row of its event, so one real insert,
 * update or delete that fires none clears that event for the run. Until then, a change that would cause the event is
 * applied alone. What is learned goes into the table's `evidence`. */
#ifndef SQL_APPLY_TRIGGERS_H
#define SQL_APPLY_TRIGGERS_H

#include "sql/apply/session.h"
#include "sql/apply/table.h"

/* Starts the trace that sql_check_event needs, or stops it if the table has nothing left to check. */
MUST_USE bool sql_trace_triggers(struct change_session *session, const struct sql_change_table *table, struct err *err);
/* After a statement that did `event` to a row of the table: finds out whether it fired a trigger. */
MUST_USE bool sql_check_event(struct change_session *session, const struct sql_change_table *table,
                              enum sql_event event, struct err *err);

#endif
