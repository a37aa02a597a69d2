/* place.h: a place in the server's log, as a position's member "log" keeps it. */
#ifndef SQL_DRIVERS_POSTGRESQL_WAL_PLACE_H
#define SQL_DRIVERS_POSTGRESQL_WAL_PLACE_H

#include "base/json/write.h"
#include "sql/conn.h"

/* For printf: an LSN as the server writes it. */
#define LSN_FORMAT "%X/%X"
#define LSN_ARGS(lsn) (unsigned)((lsn) >> 32), (unsigned)(lsn)

struct wal_place {
    uint64_t lsn;     /* The transactions whose commit starts below it are before the place. */
    int64_t system;   /* The identifier that the server got from initdb. */
    int64_t time;     /* On the server's clock, in microseconds since 1970. */
    bool of_snapshot; /* A stream that ends here must not go further. */
};

/* 0 for anything but an LSN. */
uint64_t wal_parse_lsn(const char *text);

MUST_USE bool wal_place_read(const struct json *position, struct wal_place *place, struct err *err);
void wal_place_write(struct json_writer *json, struct wal_place place);

/* Gives the server's identifier, its clock, and how far it has written its log. */
MUST_USE bool wal_place_ask(struct sql_conn *conn, struct wal_place *place, struct err *err);
/* The same, but all that has committed is before the place, and a stream is sure to reach it. */
MUST_USE bool wal_place_mark(struct sql_conn *conn, struct wal_place *place, struct err *err);

#endif
