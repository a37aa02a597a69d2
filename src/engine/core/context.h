/* context.h: what all parts of one run can reach: the job, the options, and the run's thread-safe services.
 *
 * This folder is what the plan, the saved progress and the channels have in common:
 *
 *     context.h      the run: read-only, with pointers to supervisor.h, throttle.h and the parts of report/
 *     transfer.h     the plan of one entry of the job: read-only while its rows move
 *     pipeline.h     the plan of one table within a transfer
 *     failures.h     the tables that were given up
 *     accounting.h   counts each row's fate, and checks that none is missing */
#ifndef ENGINE_CORE_CONTEXT_H
#define ENGINE_CORE_CONTEXT_H

#include <pthread.h>

#include "engine/core/supervisor.h"
#include "engine/core/throttle.h"
#include "engine/report/builder.h"
#include "engine/report/counters.h"
#include "engine/report/rejects.h"
#include "job/as_of.h"
#include "job/job.h"

/* Saved progress keeps the ids of so many finished runs, and besides them those of a backfill's days, which start with
 * this mark. */
#define SAVED_MAX_IDS 100
#define BACKFILL_RUN_MARK "backfill:"

/* One day of a run with --as-of. */
struct backfill_day {
    struct job *job;    /* The engine frees it. */
    const char *run_id; /* May be NULL. It must last until the next day is opened. */
};

/* Makes a run go through days, in turn. */
struct backfill {
    struct as_of as_of;
    bool (*open_day)(void *context, size_t day, struct backfill_day *opened, struct err *err);
    void *context;
};

struct run_options {
    bool dry_run;                    /* The job's own setting turns it on too. */
    bool resume;                     /* The job's own setting, shards and a run id turn it on too. */
    bool verifying;                  /* Passed on to the plugins, as `host->verifying`. */
    bool repairing;                  /* Likewise, as `host->repairing`. */
    int shard, shards;               /* With two or more shards, processes share the run. */
    const char *run_id;              /* A run that has finished under this id is not done again. May be NULL. */
    const struct backfill *backfill; /* May be NULL. */
    const char *reject_file;         /* Created when the first row is rejected. */
    /* Optional. Called every `progress_interval_ms` while rows move, on the supervisor's thread. */
    void (*on_progress)(void *context, const struct run_progress *progress);
    /* Optional. Shows a rejected row in place of the engine's own log line. Calls come one at a time. */
    void (*on_reject)(void *context, const struct rejected_row *row);
    /* Optional. Gets each count of adjusted values as a plugin gives it, on that plugin's thread. */
    void (*on_adjustment)(void *context, const struct host *host, const struct adjustment_report *adjustment);
    void *context;
    int64_t progress_interval_ms;
};

/* Read-only once started. A pass that needs another `job` works on a copy, which shares the services. */
struct run_context {
    const struct job *job;
    bool redated; /* `job` has the dates of an unfinished run, and not those that were asked for. */
    struct run_options options;
    pthread_t planning_thread; /* The thread that called run_context_start. */

    struct supervisor *supervisor;
    struct speed_limits *speed;
    struct run_counters *totals;
    struct report_builder *report;
    struct rejects *rejects;
};

/* `job` and what `options` points to must outlive the context. A failure leaves nothing to destroy. */
MUST_USE bool run_context_init(struct run_context *run, const struct job *job, const struct run_options *options,
                               struct err *err);
/* Starts the supervisor, and makes the calling thread the planning thread. */
MUST_USE bool run_context_start(struct run_context *run, struct err *err);
void run_context_destroy(struct run_context *run);

static inline bool run_is_sharded(const struct run_context *run)
{
    return run->options.shards > 1;
}

#endif
