/* events.h: takes the binary log's events apart, all but the rows' values. What is read points into the event. */
#ifndef SQL_DRIVERS_MYSQL_BINLOG_EVENTS_H
#define SQL_DRIVERS_MYSQL_BINLOG_EVENTS_H

#include "sql/drivers/mysql/binlog/gtids.h"

enum { BINLOG_HEADER_SIZE = 19 };

enum binlog_kind {
    BINLOG_OTHER, /* It changes no data. */
    BINLOG_ROTATE,
    BINLOG_FORMAT,
    BINLOG_HEARTBEAT,
    BINLOG_GTID, /* This and the following are parts of a transaction. */
    BINLOG_QUERY,
    BINLOG_COMMIT,
    BINLOG_PREPARE, /* Of an XA transaction. */
    BINLOG_MAP,
    BINLOG_ROWS,
    BINLOG_PAYLOAD, /* A transaction's events, compressed. */
};

enum binlog_action { BINLOG_INSERT, BINLOG_UPDATE, BINLOG_DELETE };

struct binlog_rows {
    enum binlog_action action;
    bool ends_statement, checks_keys;
    bool partial_json, compressed;
    uint64_t column_count;
    struct bytes present[2]; /* Bitmaps. Only an update has the second. */
    struct bytes images;
};

struct binlog_map {
    struct bytes schema, table;
    struct bytes layout; /* All after the names. */
};

struct binlog_query {
    struct bytes database, text;
    uint64_t sql_mode;
    unsigned client_collation; /* 0 is unknown. */
    bool compressed;
};

struct binlog_gtid {
    struct gtid_range id;
    bool anonymous;
    bool begins;    /* MariaDB: it stands for BEGIN. */
    bool prepares;  /* MariaDB: it stands for XA START. */
    bool tentative; /* MariaDB: an ALTER that has only started, or has failed. */
};

struct binlog_event {
    enum binlog_kind kind;
    uint32_t time, size;
    uint32_t end;      /* The low bits of the offset after it, or 0. */
    uint64_t table_id; /* Of a map, or of rows. */
    union {
        struct {
            struct bytes file;
            uint64_t offset;
        } rotate;
        struct binlog_gtid gtid;
        struct binlog_query query;
        struct binlog_map map;
        struct binlog_rows rows;
        struct {
            struct bytes data;
            bool compressed;
        } payload;
    } as;
};

/* `*checksums` says whether events end in a CRC32, which is then checked. A file's first event sets it. */
MUST_USE bool binlog_read_event(struct bytes whole, bool *checksums, struct binlog_event *event, struct err *err);
/* Replaces the content of `out` by what MariaDB has compressed: a statement, rows, or a column's value. */
MUST_USE bool binlog_inflate(struct bytes packed, struct buf *out, struct err *err);

#endif
