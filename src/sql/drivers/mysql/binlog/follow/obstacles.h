/* obstacles.h: the settings, privileges and tables that keep a job from following the binary log. */
#ifndef SQL_DRIVERS_MYSQL_BINLOG_FOLLOW_OBSTACLES_H
#define SQL_DRIVERS_MYSQL_BINLOG_FOLLOW_OBSTACLES_H

#include "sql/capture/log.h"

MUST_USE bool binlog_list_obstacles(struct sql_conn *conn, const struct log_table *tables, size_t count,
                                    struct log_faults *faults, struct arena *arena, struct err *err);

#endif
