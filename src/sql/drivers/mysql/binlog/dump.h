/* dump.h: a connection on which the server sends its binary log. */
#ifndef SQL_DRIVERS_MYSQL_BINLOG_DUMP_H
#define SQL_DRIVERS_MYSQL_BINLOG_DUMP_H

#include "sql/drivers/mysql/binlog/events.h"
#include "sql/drivers/mysql/binlog/payload.h"
#include "sql/drivers/mysql/binlog/place.h"

/* While it has nothing else to send, the server sends a heartbeat this often. */
enum { DUMP_HEARTBEAT_MS = 25 };

struct dump {
    struct sql_conn *conn;
    struct binlog_offset offset; /* After the last event. It is exact only between transactions. */
    struct binlog_offset start;
    bool checksums;
    bool idle; /* The last event was a heartbeat. */
    int64_t idle_since;
    struct payload payload;
};

/* Connects, and asks for all after `place`: by its GTIDs if the server can, and otherwise by its offset. A place that
 * the server cannot go on from is a gap. `place` loses GTIDs that the server no longer keeps up. */
MUST_USE bool dump_open(struct dump *dump, struct sql_login *login, struct binlog_place *place, struct err *err);
/* Waits up to `wait_ms` for an idle server. After `*ready`, dump_next waits for one heartbeat at most. */
MUST_USE bool dump_wait(struct dump *dump, int wait_ms, bool *ready, struct err *err);
/* Call it between sql_enter and sql_leave. The event lasts until the next call, and is never a BINLOG_PAYLOAD. */
MUST_USE bool dump_next(struct dump *dump, struct binlog_event *event, struct err *err);
void dump_close(struct dump *dump); /* Accepts a zeroed one. */

#endif
