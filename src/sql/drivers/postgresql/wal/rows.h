/* rows.h: turns the messages about a tracked table into events. Reader thread only. */
#ifndef SQL_DRIVERS_POSTGRESQL_WAL_ROWS_H
#define SQL_DRIVERS_POSTGRESQL_WAL_ROWS_H

#include "sql/drivers/postgresql/wal/pgoutput.h"
#include "sql/drivers/postgresql/wal/tracked.h"

struct rows_context {
    struct sql_conn *conn;
    const char *publication;
    struct tracked *tracked;
    struct arena *arena; /* For what an event points to. */
};

/* Takes a RELATION message. Unless the table has changed, `event` has no `schema_change`. */
MUST_USE bool rows_take_relation(const struct rows_context *context, struct tracked_table *table,
                                 const struct pgoutput_message *message, struct change_event *event, struct err *err);
/* Takes an INSERT, an UPDATE or a DELETE. If the row shows that a column may now be NULL, the event is that schema
 * change, and the message must be given again. */
MUST_USE bool rows_take_change(const struct rows_context *context, struct tracked_table *table,
                               const struct pgoutput_message *message, struct change_event *event, struct err *err);

#endif
