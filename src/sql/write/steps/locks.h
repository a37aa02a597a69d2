/* locks.h: keeps a second run from doubling the rows of the first.
 *
 * A run that empties a table, or needs it empty, locks the table. A run that deletes some rows, or a copy that adds
 * some, locks it only against the very same job. The locks are the server's, and last as long as the connection that
 * holds them (the "holder"). Where a server cannot hold them, lock files keep the runs of this machine apart.
 *
 * The state lives in the plan's arena. Planning thread only. */
#ifndef SQL_WRITE_STEPS_LOCKS_H
#define SQL_WRITE_STEPS_LOCKS_H

#include "sql/write/target/plan.h"

struct run_locks;
struct run_locks *locks_new(struct write_plan *plan); /* NULL when memory runs out. */

/* These three fail with ERR_HELD while another run has the target, and do nothing once the locks are taken. */
MUST_USE bool locks_take(struct run_locks *locks, struct err *err);
/* For `describe`. It takes none in a dry run, in `verify`, among shards, or for a file that does not exist yet. */
MUST_USE bool locks_take_early(struct run_locks *locks, const struct source *source, struct err *err);
/* For `prepare`: creates the SQLite file that locks_take_early found missing, and locks it. */
MUST_USE bool locks_take_new_file(struct run_locks *locks, struct err *err);

bool locks_hold_any(const struct run_locks *locks);
/* Whether the table has a lock of its own. Of very many tables, only some have. */
bool locks_cover(const struct run_locks *locks, const struct target_table *table);
/* The same for two runs that want the same locks. */
uint64_t locks_hash_of_names(const struct run_locks *locks);

/* The holders, linked by `next`; and that of one database. Each may be NULL. The caller must not close them. */
struct sql_conn *locks_holders(const struct run_locks *locks);
struct sql_conn *locks_holder(const struct run_locks *locks, const struct sql_login *login);
/* A database's holder, but only if it is alive and was opened for this purpose. */
struct sql_conn *locks_lend_holder(const struct run_locks *locks, const struct sql_login *login,
                                   enum sql_purpose purpose);

/* After a success: releases the locks, or keeps them until locks_release to protect the job's later entries. */
void locks_finish(struct run_locks *locks);
void locks_release(struct run_locks *locks);

#endif
