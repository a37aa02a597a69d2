/* together.h: statements that are sent on several connections before any reply is read, to open one snapshot. */
#ifndef SQL_DRIVERS_MYSQL_TOGETHER_H
#define SQL_DRIVERS_MYSQL_TOGETHER_H

#include "sql/drivers/mysql/my.h"

/* Opens a snapshot on each, within as short a time as can be. */
MUST_USE bool my_begin_snapshots(struct sql_conn **conns, size_t count, struct err *err);

/* Keeps the tables from being written, or fails after `limit_ms`, which is a second at most. It connects the `lockers`
 * that are NULL, one for each table. The caller unlocks and disconnects them. */
MUST_USE bool my_lock_tables(struct sql_conn **lockers, struct sql_login *login, const char *const *tables,
                             size_t count, int limit_ms, struct err *err);

#endif
