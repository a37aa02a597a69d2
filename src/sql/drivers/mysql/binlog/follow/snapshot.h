/* snapshot.h: opens a snapshot at an exact place in the binary log, without a global lock.
 *
 * MariaDB tells a snapshot's place. MySQL does not, and its log moves on before a commit can be seen. There the tables
 * are kept from being written for the moment in which the snapshot opens and the place is read. Of many tables only the
 * busy ones are locked, and the log itself then shows whether the others stood still. */
#ifndef SQL_DRIVERS_MYSQL_BINLOG_FOLLOW_SNAPSHOT_H
#define SQL_DRIVERS_MYSQL_BINLOG_FOLLOW_SNAPSHOT_H

#include "sql/capture/log.h"

/* The member `open_snapshot` of `struct sql_log_dialect`. */
MUST_USE bool binlog_open_snapshot(const struct log_job *job, const struct log_table *tables,
                                   struct sql_snapshot_opening *opening, struct json_writer *json, struct err *err);

#endif
