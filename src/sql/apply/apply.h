/* apply.h: applies a batch of changes (inserts, updates and deletes) to a database.
 *
 * The result is always that of one statement for each change, in order. Where nothing could tell the difference,
 * many changes go together as a set, which is much faster.
 *   table.h     finds a table, and decides how freely its changes may be grouped
 *   row.h       applies one change by one statement
 *   plan.h      merges a run of changes into a set, with one entry for each key
 *   set.h       loads a set into a temporary table, and applies it by joins
 *   triggers.h  keeps sets away from triggers that this user is not shown
 *   session.h   the connection and its savepoints
 *   misses.h    counts the changes that find no row
 * apply.c chooses between sets and single changes, and searches for the changes that the server refuses.
 *
 * The one task that applies changes owns the applier, so nothing here has a lock. */
#ifndef SQL_APPLY_APPLY_H
#define SQL_APPLY_APPLY_H

#include "sql/apply/set.h"

/* Starts all zero, and must not move once it has begun. */
struct sql_applier {
    struct change_session session;
    struct statement_cache statements;
    struct stage_cache stages;
    struct miss_counters *counters;
};

/* At the start of each transaction. Until the applier is closed, `conn` must be the same connection. */
void sql_applier_begin(struct sql_applier *applier, struct sql_conn *conn, struct miss_counters *counters);
/* Marks the changes that the server refuses, and adds those that find no row to `batch->skipped`. */
MUST_USE bool sql_applier_apply(struct sql_applier *applier, struct batch *batch, struct err *err);
/* Before the connection is closed. Leaves the applier all zero. */
void sql_applier_close(struct sql_applier *applier);

#endif
