/* scan.h: one statement that reads the rows of a table.
 *
 * This folder is the part of the reader that moves rows:
 *   task.h         reads one split, by a scan of its own or by a shared one, and checks its text
 *   shared_scan.h  one scan whose batches go to several channels
 *   snapshots.h    plans which tables are read in which snapshot.h
 *   ordering.h     the key order that lets a split be resumed
 * The locks are taken in this order: a shared scan's, a snapshot's, the pool's. The lock of a snapshot's spare
 * connection comes after a shared scan's and before the pool's. */
#ifndef SQL_READ_SCAN_SCAN_H
#define SQL_READ_SCAN_SCAN_H

#include "sql/read/scan/ordering.h"
#include "sql/read/scan/snapshot.h"

/* All that was planned for one table. Nothing in it changes while tasks run. */
struct scan_plan {
    struct read_plan *plan;
    const struct read_table *table;
    const struct ordering *ordering;
    const char *window; /* The condition on the rows of an incremental run, or NULL. */
    bool resumable;
    struct sql_snapshot *snapshot;                   /* NULL where the table needs none. */
    const struct sql_snapshot_table *snapshot_table; /* The table's entry in the snapshot, or NULL. */
    size_t snapshot_index;                           /* The number of that entry. */
};

/* A scan belongs to one thread at a time. A zeroed one is closed. */
struct table_scan {
    const struct scan_plan *planned;
    struct arena arena;
    struct sql_scan request;
    struct sql_conn *conn;
    struct sql_cursor *cursor;
    uint64_t rows;
    bool finished;
};

/* `planned` must outlive the scan, and `condition` may be NULL.
 * Follow it with table_scan_close, whatever it returns. */
MUST_USE bool table_scan_open(struct table_scan *scan, const struct scan_plan *planned, const char *condition,
                              struct err *err);
MUST_USE bool table_scan_fetch(struct table_scan *scan, struct batch *batch, bool *end, struct err *err);
void table_scan_close(struct table_scan *scan);

#endif
