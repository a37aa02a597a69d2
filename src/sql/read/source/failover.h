/* failover.h: chooses the first of a database's URLs that connects and passes the health checks. Planning thread. */
#ifndef SQL_READ_SOURCE_FAILOVER_H
#define SQL_READ_SOURCE_FAILOVER_H

#include "sql/read/source/plan.h"

/* Sets `database->login`, unless it is set. */
MUST_USE bool failover_choose(struct read_plan *plan, struct read_database *database, struct err *err);
/* Chooses, and connects. Give the connection back to the plan's pool. */
struct sql_conn *failover_connect(struct read_plan *plan, struct read_database *database, struct err *err);

#endif
