/* snapshots.h: decides which tables are read in which snapshot, and owns the snapshots and shared scans.
 *
 * Tables that patterns found, as those of `copy` are, share one snapshot. Any other table needs one only if it is
 * split, since a single statement sees one instant by itself. The planning thread plans and closes them while no task
 * runs, and tasks only look theirs up. */
#ifndef SQL_READ_SCAN_SNAPSHOTS_H
#define SQL_READ_SCAN_SNAPSHOTS_H

#include "sql/read/scan/shared_scan.h"
#include "sql/read/split/splitter.h"

/* A table's part in a snapshot. It is zeroed for a table that has none. */
struct snapshot_member {
    struct sql_snapshot *snapshot;
    const struct sql_snapshot_table *entry; /* NULL if the table has no split. */
    size_t index;                           /* Of `entry` among the snapshot's tables. */
    struct shared_scan *shared_scan;        /* NULL unless the table has several splits. */
};

struct snapshots;

/* It lives in the plan's arena. NULL when memory runs out. */
struct snapshots *snapshots_new(struct read_plan *plan, const struct splitter *splitter);
/* Follows splitter_split, and replaces any earlier snapshots. It rewrites the sizes of the splits, which decide their
 * order. */
MUST_USE bool snapshots_plan(struct snapshots *snapshots, const struct splits *splits, bool resumable, struct err *err);
const struct snapshot_member *snapshots_member(const struct snapshots *snapshots, size_t table);
void snapshots_close(struct snapshots *snapshots); /* Accepts NULL. */

#endif
