/* place.h: a place between two transactions in a server's binary log, and its form in a position. */
#ifndef SQL_DRIVERS_MYSQL_BINLOG_PLACE_H
#define SQL_DRIVERS_MYSQL_BINLOG_PLACE_H

#include "base/json/write.h"
#include "sql/drivers/mysql/binlog/gtids.h"
#include "sql/drivers/mysql/my.h"

/* Offsets hold on one server alone. */
struct binlog_offset {
    char server[40]; /* MySQL's server_uuid, or MariaDB's server_id. */
    char file[256];
    uint64_t bytes;
    uint32_t created; /* When the file was begun, which tells it from a later one of its name. 0 is unknown. */
};

/* A zeroed place is ready for use. */
struct binlog_place {
    struct binlog_offset offset;
    bool has_gtids;
    struct gtid_set gtids;
};

#define AUTO_PLACE __attribute__((cleanup(place_free))) struct binlog_place

bool offset_shares_server(const struct binlog_offset *a, const struct binlog_offset *b);
/* Whether both are on one server, and `a` is at `b` or beyond. */
bool offset_reaches(const struct binlog_offset *a, const struct binlog_offset *b);

/* SHOW MASTER STATUS, by whichever name the server has for it. */
MUST_USE bool place_read_status(struct sql_conn *conn, struct sql_rows *rows, struct err *err);
/* All that has committed lies before it. */
MUST_USE bool place_read_present(struct sql_conn *conn, struct binlog_place *place, struct err *err);
/* MariaDB: where the connection's snapshot lies, without its GTIDs; and those. */
MUST_USE bool place_read_snapshot(struct sql_conn *conn, struct binlog_offset *offset, struct err *err);
MUST_USE bool place_find_gtids(struct sql_conn *conn, struct binlog_place *place, struct err *err);

/* Writes members of the object that `json` has open. */
void place_write(struct json_writer *json, const struct binlog_place *place);
MUST_USE bool place_read(const struct json *saved, struct binlog_place *place, struct err *err);
void place_free(struct binlog_place *place);

#endif
