/* transactions.h: gathers the log's events into transactions, and keeps the position between them.
 *
 * An XA transaction's rows are logged when it is prepared, and others may commit before it does. So a position has two
 * places: all that committed before its own place is done, and its member "from" says where to start reading, which is
 * before the oldest XA transaction that is still open. Between the two, only XA transactions are read again. */
#ifndef SQL_DRIVERS_MYSQL_BINLOG_FOLLOW_TRANSACTIONS_H
#define SQL_DRIVERS_MYSQL_BINLOG_FOLLOW_TRANSACTIONS_H

#include "sql/drivers/mysql/binlog/follow/spool.h"
#include "sql/drivers/mysql/binlog/follow/tracker.h"
#include "sql/drivers/mysql/binlog/place.h"

struct open_transaction {
    bool started; /* Its GTID or its BEGIN has come. */
    bool begun;   /* It is more than one statement. */
    bool old;     /* It lies before `done`. */
    bool is_xa;
    bool unreadable; /* It is old, and its rows do not fit today's definitions. */
    struct binlog_gtid gtid;
    struct buf xid;
    struct buf maps;       /* The present statement's tables. */
    struct buf savepoints; /* Each is the spool's size, then a name and a zero byte. */
    struct row_spool spool;
};

struct transactions {
    struct tracker *tracker;
    struct binlog_place read, done;
    bool rereading; /* `read` is still before `done`. */
    bool moved;     /* `done` has changed. The owner clears it. */
    bool committed; /* The open transaction has ended, and has events for the owner to give. */
    struct open_transaction open;
    struct prepared_transaction *prepared; /* The oldest first. */
    struct prepared_transaction *decided;  /* One of those, which the open transaction ends. */
    struct buf inflated;
};

/* Fills a zeroed struct from the position's member "log". */
MUST_USE bool transactions_open(struct transactions *all, const struct json *log, struct err *err);
/* `offset` is where the event ends. Once `committed` is set, call transactions_finish before any other event. */
MUST_USE bool transactions_take(struct transactions *all, const struct binlog_event *event,
                                const struct binlog_offset *offset, struct err *err);
/* Moves the position past the open transaction. */
MUST_USE bool transactions_finish(struct transactions *all, const struct binlog_offset *offset, struct err *err);
/* Writes the member "log". */
void transactions_write(const struct transactions *all, struct json_writer *json);
void transactions_free(struct transactions *all);

#endif
