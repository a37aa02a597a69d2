/* snapshot.h: connections to one database that all see it at the same instant, and on which its splits take turns. A
 * snapshot opens when a split first needs it, so it shows what the writer's preSql did, and closes with the last split.
 * The planning thread makes and frees it. Any thread may make the other calls, which take its lock. The calls that
 * drivers make are in sql/snapshot_dialect.h. */
#ifndef SQL_READ_SCAN_SNAPSHOT_H
#define SQL_READ_SCAN_SNAPSHOT_H

#include "sql/pool.h"
#include "sql/snapshot_dialect.h"

struct sql_snapshot;

struct sql_snapshot_plan {
    struct sql_snapshot_table *tables; /* They must outlive the snapshot. */
    size_t table_count;
    size_t splits, connections;
    size_t connection_limit; /* Its share of `maxConnections`, or 0. */
    bool may_add_spare;      /* One further connection may be opened, outside the snapshot. */
    bool small;              /* Its splits are over so soon that they can take turns on one connection. */
    bool across_tables;      /* All its tables must show one instant, and not only each by itself. */
    bool resumable;          /* The run goes on after a crash, so it also goes on after the snapshot is lost. */
};

/* How a split ended. */
enum sql_split_end {
    SQL_SPLIT_FINISHED,
    SQL_SPLIT_RETRIED, /* It will be read again, and has given no rows or goes on from a position. */
    SQL_SPLIT_FAILED,
};

struct sql_snapshot *sql_snapshot_new(struct sql_pool *pool, struct sql_login *login, struct sql_snapshot_plan plan,
                                      struct err *err);
void sql_snapshot_free(struct sql_snapshot *snapshot); /* Accepts NULL. */

/* Opens it if need be. Sets `*one_scan` if the table's splits cannot be read side by side at one instant. */
MUST_USE bool sql_snapshot_enter(struct sql_snapshot *snapshot, size_t table, bool *one_scan, struct err *err);
/* Waits for a free connection, on which to read the table. */
struct sql_conn *sql_snapshot_take(struct sql_snapshot *snapshot, size_t table, struct err *err);
/* Says that rows of the table were passed on, which ties the rest of it to the same instant. */
void sql_snapshot_note_rows(struct sql_snapshot *snapshot, size_t table);
void sql_snapshot_give(struct sql_snapshot *snapshot, struct sql_conn *conn); /* Accepts NULL. */
void sql_snapshot_end_split(struct sql_snapshot *snapshot, enum sql_split_end end);

#endif
