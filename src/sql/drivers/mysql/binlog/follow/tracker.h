/* tracker.h: the tracked tables, and what the log's statements do to them.
 *
 * gh-ost and pt-online-schema-change alter an empty shadow of a table, fill it, and swap the two by one RENAME. A
 * shadow's rows are dropped here, but its definition is followed, so that the swap comes as one change of the table. */
#ifndef SQL_DRIVERS_MYSQL_BINLOG_FOLLOW_TRACKER_H
#define SQL_DRIVERS_MYSQL_BINLOG_FOLLOW_TRACKER_H

#include "sql/capture/log.h"
#include "sql/drivers/mysql/binlog/rows.h"

struct tracker;

/* Unless it `announces`, no SCHEMA_CREATED comes. */
struct tracker *tracker_open(const struct log_job *job, const struct json *position, bool announces, struct err *err);
/* A login of the reader thread's own. */
struct sql_login *tracker_login(struct tracker *tracker);

/* `*plan` is NULL for a table that is not tracked. It lives as long as the tracker. */
MUST_USE bool tracker_map(struct tracker *tracker, const struct binlog_map *map, const struct row_plan **plan,
                          struct err *err);
/* Fails on a statement that changes a tracked table in a way that cannot be followed. */
MUST_USE bool tracker_apply(struct tracker *tracker, const struct binlog_query *query, struct err *err);

/* The two calls above queue schema changes and truncations. */
bool tracker_has_events(const struct tracker *tracker);
struct change_event tracker_take_event(struct tracker *tracker);

/* Makes the changes so far part of the position. */
void tracker_commit(struct tracker *tracker);
/* Writes the position's members for the tables that have changed. */
void tracker_write(const struct tracker *tracker, struct json_writer *json);
/* Writes one table's member. `shadow` may be NULL, and so may `table` if it is no longer tracked. */
void tracker_write_member(struct json_writer *json, const char *name, const struct binlog_table *table,
                          const struct binlog_table *shadow);
void tracker_close(struct tracker *tracker); /* Accepts NULL. */

#endif
