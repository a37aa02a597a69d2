/* source.h: the stream of a slot's changes as a source of events. */
#ifndef SQL_DRIVERS_POSTGRESQL_WAL_SOURCE_H
#define SQL_DRIVERS_POSTGRESQL_WAL_SOURCE_H

#include "sql/capture/log.h"

/* These are `open` and `confirm` of `struct sql_log_dialect`. */
struct event_source *wal_source_open(const struct log_job *job, const struct json *position, const struct json *until,
                                     struct err *err);
void wal_source_confirm(struct event_source *source, const struct json *position);

#endif
