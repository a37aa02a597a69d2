/* migrate.h: moves an application's database: its tables and rows, and all that the application relies on.
 *
 * The caller takes these steps in order, and runs the job in between, as any other:
 *
 *     migration_plan          reads both sides, and changes neither
 *     migration_begin         makes the tables, after clearing away what an earlier run left unfinished
 *     migration_build_job     gives the job that loads the rows, and that `verify` then compares
 *     migration_complete      adds indexes, constraints, views, routines and triggers
 *     migration_set_counters  may be called again at any later time, such as at a cut-over
 *     migration_end           forgets that a migration was under way
 *
 *   core/    what the others work with: the two sides, the source's catalog, the target's names, and the script
 *   plan/    turns the catalog into the script: the statements to run, and the things left to do
 *   target/  finds what the target has and what of it is ours, and runs the statements
 * Beside this file are load.h for the job, counters.h and todo_file.h.
 *
 * One thread calls these functions, except for migration_stop. */
#ifndef TOOLS_MIGRATE_MIGRATE_H
#define TOOLS_MIGRATE_MIGRATE_H

#include "job/job.h"
#include "tools/copy/copy.h"
#include "tools/migrate/core/options.h"
#include "tools/migrate/core/script.h"

struct migration;

/* `job` is that of the same `copy`, loaded; it tells how to reach the two sides. It and `options` must outlive the
 * migration. Connects to nothing. */
struct migration *migration_new(const struct job *job, const struct migrate_options *options, struct err *err);
void migration_free(struct migration *migration); /* Accepts NULL. */
/* Any thread, but not a signal handler. */
void migration_stop(struct migration *migration);

MUST_USE bool migration_plan(struct migration *migration, struct err *err);
/* For a dry run: refuses, as ERR_CONFIG, what stands in the way in the target. migration_begin does so too. */
MUST_USE bool migration_check(struct migration *migration, struct err *err);
/* After migration_plan. It changes as the target refuses statements. */
const struct script *migration_script(const struct migration *migration);

/* Takes the target's lock, which it holds until migration_free. `*has_rows` says that an earlier run has loaded them.
 */
MUST_USE bool migration_begin(struct migration *migration, bool *has_rows, struct err *err);
/* Turns the job of the same `copy` into the one for these tables. */
MUST_USE bool migration_build_job(struct migration *migration, struct copy_job *job, struct arena *arena,
                                  struct err *err);
/* After a load that failed: starts the triggers again that migration_begin has stopped. */
void migration_give_up(struct migration *migration);
MUST_USE bool migration_complete(struct migration *migration, struct err *err);
/* Moves each counter past the target's rows, and on to where the source's is now. It needs only migration_plan. */
MUST_USE bool migration_set_counters(struct migration *migration, struct err *err);
MUST_USE bool migration_end(struct migration *migration, struct err *err);

#endif
