/* snapshot_dialect.h: what a driver provides so that several statements, on several connections, read one instant.
 * sql/read/scan/snapshot.c calls the dialect with the snapshot's lock held, and defines the functions below. */
#ifndef SQL_SNAPSHOT_DIALECT_H
#define SQL_SNAPSHOT_DIALECT_H

#include "sql/conn.h"

/* A table or a query that is read in a snapshot. */
struct sql_snapshot_table {
    struct sql_snapshot *snapshot;
    const char *name;        /* Fit for SQL. NULL for a query, a subquery or a join. */
    const char *source;      /* What follows FROM. NULL for a query. */
    const void *fingerprint; /* The driver's note of which table had that name when the snapshot opened; may be NULL. */
    bool alone;              /* The snapshot has no other table, and so ends with this one. */
    bool unversioned;        /* Its engine keeps no old rows, so only a single statement sees it at one instant. */
};

/* One attempt to open a snapshot. */
struct sql_snapshot_opening {
    struct sql_snapshot_table *tables;
    size_t table_count;
    struct sql_conn **conns;
    size_t conn_count;
    size_t connection_limit; /* The limit on `conns` plus any that `open` makes for a moment; 0 is none. */
    bool wants_several;      /* More connections will be offered to `open` than to `prepare`. */
    struct arena *arena;     /* Lives as long as the snapshot. */
    void *notes;             /* The driver's own, which `prepare` leaves for `open`. */
    bool wants_spare;        /* Set by `prepare`: its checks will need sql_snapshot_take_spare. */
    struct sql_conn **spare; /* Where the spare connection is, if any. `open` may close it to make room. */
    const char *lack;        /* Why fewer connections have the snapshot than were offered, or NULL. */
};

struct sql_snapshot_dialect {
    /* The server hands a snapshot from one connection to another, so sharing one costs the source nothing. */
    bool exported;
    /* Optional: runs on the first connection, before the others are made. */
    bool (*prepare)(struct sql_snapshot_opening *opening, struct err *err);
    /* Leaves connections in transactions that see the same rows, and sets their `in_snapshot`. That may be none of
     * them. A cursor on such a connection lets go of its table's lock when it is closed, and keeps the snapshot.
     * It may keep the lock of a table that is `alone`. */
    bool (*open)(struct sql_snapshot_opening *opening, struct err *err);
};

/* Takes the one connection that is outside the snapshot, and so sees the present. Other threads wait for it meanwhile.
 * `*spare` is NULL where the job or the server allows no further connection. Give it back even then, or on failure. */
MUST_USE bool sql_snapshot_take_spare(struct sql_snapshot *snapshot, struct sql_conn **spare, struct err *err);
void sql_snapshot_give_spare(struct sql_snapshot *snapshot);

/* The error of a scan whose table is no longer the one that the snapshot saw. `table` may be NULL. Gives false. */
bool sql_snapshot_refuse_changed(const char *table, struct err *err);

/* Each exists only in a build with its library. */
extern const struct sql_snapshot_dialect mysql_snapshots, postgresql_snapshots, sqlite_snapshots;

#endif
