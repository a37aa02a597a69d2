/* engine.h: runs a job. It logs what it does, and the rejected rows, but not the outcome: that is in the report.
 *
 * This folder plans a run and puts its steps in order, all on the thread that calls run_execute: the planning thread.
 *
 *     backfill.h     the days of --as-of, each of which has a life cycle
 *     life_cycle.h   the states of a run: how many passes it needs
 *     pass.h         one pass over the job's entries
 *     entry.h        the steps of one entry, whose tables table_lines.h puts into the report
 *     plan.h         creates an entry's plugins, and plans its tables and splits
 *     ruling.h       applies the job's rules to an entry's tables
 *     survey.h       questions the readers alone
 *     host.h         answers the plugins' calls, with define.h and preview.h; lent_host.h is a host without a job
 *     state_admin.h  `rowferry state`
 *
 * Each folder below uses only those after it: channel/ moves rows, progress/ saves how far they have come, core/ has
 * what they share, and report/ keeps the record.
 *
 * Threads: the planning thread, the supervisor's, and a reader and a writer thread for each channel. Each part has its
 * own lock. Only these are held while another is taken, in this order: the shards' claims or the commit positions (held
 * during calls into plugins), the supervisor, the transaction turns. */
#ifndef ENGINE_ENGINE_H
#define ENGINE_ENGINE_H

#include "engine/core/context.h"

struct run;

/* `job` and what `options` points to must outlive the run. */
struct run *run_new(const struct job *job, const struct run_options *options, struct err *err);

/* Runs the job to its end, once. The report lives until run_free. */
const struct report *run_execute(struct run *run);

/* Any thread, but not a signal handler: makes run_execute roll back what is open and return RUN_STOPPED. */
void run_stop(struct run *run);

void run_free(struct run *run); /* Accepts NULL. */

/* Checks every plugin's options without connecting, and warns of what this machine lacks. */
MUST_USE bool engine_check(const struct job *job, struct err *err);

/* Calls `work` with a host, for what must reach a server or a store before there is a job. */
typedef bool engine_work_fn(void *context, struct host *host, struct err *err);
MUST_USE bool engine_lend_host(const char *side, const char *path, engine_work_fn *work, void *context,
                               struct err *err);

/* Reads a job's settings from its configuration database. It is the `look_up` that the job loader takes. */
bool engine_look_up_settings(const struct side_databases *databases, const struct settings_query *query,
                             struct job_variables *found, struct arena *arena, struct err *err);

#endif
