/* steps.h: what a writer does before and after its rows, as numbered steps that a resumed run does not repeat.
 *
 * This folder holds the work around the rows:
 *   locks.h    keeps a second run out of the target
 *   scripts.h  runs preSql and postSql, a step for each statement
 *   sync.h     syncs a new SQLite file once, and not for each table
 *
 * Planning thread only. A `struct steps` lives on the stack of `prepare` or `finish`. */
#ifndef SQL_WRITE_STEPS_STEPS_H
#define SQL_WRITE_STEPS_STEPS_H

#include "sql/write/target/plan.h"

struct steps {
    struct write_plan *plan;
    enum state_item item; /* STATE_STEPS_BEFORE or STATE_STEPS_AFTER. */
    int64_t done;         /* How many steps earlier runs have recorded. */
    int64_t current;      /* The step in hand, counted from 1. */
};

struct steps steps_start(struct write_plan *plan, enum state_item item);
/* Moves on to the next step, and says whether an earlier run has done it. */
bool steps_skip(struct steps *steps);
/* Whether a transaction on this connection can record its own step. */
bool steps_are_atomic_on(const struct steps *steps, const struct sql_conn *conn);
/* Records that the current step is done. */
MUST_USE bool steps_record(const struct steps *steps, struct err *err);
/* Commits the connection's transaction, and records the current step: within that transaction where it can. */
MUST_USE bool steps_commit(const struct steps *steps, struct sql_conn *conn, struct err *err);

#endif
