/* source.h: the binary log as a source of change events. */
#ifndef SQL_DRIVERS_MYSQL_BINLOG_FOLLOW_SOURCE_H
#define SQL_DRIVERS_MYSQL_BINLOG_FOLLOW_SOURCE_H

#include "sql/capture/log.h"

/* The member `open` of `struct sql_log_dialect`. */
struct event_source *binlog_open_source(const struct log_job *job, const struct json *position,
                                        const struct json *until, struct err *err);

#endif
