/* sync.h: a new database file of many tables is synced to disk once, since a sync for each table would take longer
 * than its rows. Planning thread only. */
#ifndef SQL_WRITE_STEPS_SYNC_H
#define SQL_WRITE_STEPS_SYNC_H

#include "sql/write/target/plan.h"

/* Once the tables are created: whether the tasks may commit without syncing. */
bool sync_may_wait(struct write_plan *plan);
/* If they did so, this follows their last commit. */
MUST_USE bool sync_database(struct write_plan *plan, struct err *err);

#endif
