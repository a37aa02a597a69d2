/* run.h: the state that the engine's files share. */
#ifndef ENGINE_RUN_H
#define ENGINE_RUN_H

#include "engine/channel.h"
#include "engine/rejects.h"
#include "engine/saved.h"
#include "engine/supervisor.h"
#include "engine/throttle.h"

struct run {
    const struct job *job;
    struct run_options options;
    struct supervisor supervisor;
    struct rejects rejects;
    struct throttle row_throttle, byte_throttle;
    int64_t wanted_date_clock; /* Not 0 once an unfinished run is found that began at another time. */
    bool resuming;             /* `job` has that time. */
    bool endless;              /* The entry in hand runs until it is stopped. */
    bool behind;               /* An unfinished run was completed, and the one that was asked for is still to do. */
    bool doubles_rows;         /* Running the job once more might. */
    bool repeated;             /* Its id is that of a finished run. */

    pthread_mutex_t lock; /* Guards the rest, and every pipeline's counters. */
    struct arena arena;
    struct run_progress progress;
    int64_t moving_since; /* 0 until rows can move. */
    bool touched;         /* A writer's `prepare` has been called. */
    struct table_report *tables;
    struct adjustment_report *changes;
    struct omission_report *omissions;
    struct err first_failure; /* Of the first entry that failed while the run went on. */
    struct report report;
};

struct plugin_host {
    struct host host; /* First, so that a host leads here. */
    struct run *run;
    struct transfer *transfer; /* Of a reader or a writer. */
};

/* One source table on its way to its target. */
struct pipeline {
    const struct table *source, *target; /* `target` is NULL where the writer takes any schema. */
    const struct schema *schemas;        /* As read, then after each transformer. */
    const struct masks *masks;           /* May be NULL. */
    struct counters counters;
    uint64_t deferred;              /* Rows among those written that count only once the writer has finished. */
    size_t splits, finished_splits; /* In this process. */
    uint64_t rejected;              /* Guarded by the lock of the rejects. */
    /* Of a table of changes, which only one lane writes: its share of the open transaction. */
    uint64_t open_rows, open_skipped;
    struct pipeline *_Atomic next;
};

/* The source tables that were given up. Guarded by the run's lock. */
struct failures {
    const char **reasons; /* By table; NULL for one that goes on. */
    size_t room;
    atomic_size_t count;
    struct err first;
};

struct shards {
    pthread_mutex_t lock;
    struct arena arena;
    size_t left; /* The first so many in the queue are neither this process's nor finished. */
    size_t next, claimed;
};

/* One entry of the job's `content`. */
struct transfer {
    struct run *run;
    const struct job_entry *entry;
    size_t index;
    struct arena arena;
    const struct reader_plugin *reader;
    const struct writer_plugin *writer;
    struct plugin_host reader_host, writer_host, state_host, *transformer_hosts;
    void *reader_job, *writer_job;

    struct saved saved;
    const char *narrowing; /* What the writer asked the reader to read; may be NULL. */
    struct source source, transformed;
    struct target target;
    struct pipeline *pipelines; /* By source table. Their list goes on with the tables of changes. */
    struct arena change_arena;  /* For those, on the reader's thread. */
    struct splits splits;
    struct failures failures;
    bool reported;     /* Its tables are in the report, */
    size_t first_line; /* from this line on. */

    size_t *queue; /* The splits, in the order in which they are taken. */
    size_t queued;
    atomic_size_t taken;
    struct shards shards;
    pthread_mutex_t ack_lock;        /* While lanes run it also guards `arena`. */
    const char **deferred_positions; /* By split. */
    const char **last_positions;     /* Likewise: those with which the splits ended, durable or not. */
    /* Guarded by the supervisor's lock. */
    int open_transactions, waiting_alone;
    bool transaction_alone;
};

/* A reader thread, a writer thread, and the queue between them. */
struct lane {
    struct transfer *transfer;
    struct channel channel;
    struct throttle row_throttle, byte_throttle;
};

/* entries.c */
MUST_USE bool run_entries(struct run *run, struct err *err);

/* plan.c. Follow transfer_open with transfer_close, whatever it returns; closing a zeroed or closed one does nothing.
 */
MUST_USE bool transfer_open(struct transfer *transfer, struct run *run, size_t index, struct err *err);
MUST_USE bool transfer_describe_source(struct transfer *transfer, struct err *err);
MUST_USE bool transfer_describe_target(struct transfer *transfer, struct err *err);
MUST_USE bool transfer_split(struct transfer *transfer, struct err *err);
MUST_USE bool transfer_find_table(struct transfer *transfer, const struct table_request *request,
                                  const struct change_table **table, struct err *err);
void transfer_close(struct transfer *transfer);
/* A copy whose fields a transformer may change. */
MUST_USE bool schema_copy(struct schema *copy, const struct schema *schema, struct arena *arena, struct err *err);

/* failures.c */
bool run_keeps_going(const struct run *run);
/* Any thread. False if the fault must fail the run. */
MUST_USE bool transfer_give_up(struct transfer *transfer, size_t table, const struct err *why);
const char *transfer_failure_of(struct transfer *transfer, size_t table); /* NULL if it was not given up. */
/* Tables that share a target fall together. */
bool transfer_drops_rows_of(struct transfer *transfer, size_t table);
/* Both fail with the first table's error: if no table is left, or if saved progress must stay for a failed one. */
MUST_USE bool transfer_has_survivors(struct transfer *transfer, struct err *err);
MUST_USE bool transfer_may_end_run(struct transfer *transfer, struct err *err);
/* Whether the run goes on after the entry has failed. If so, the report has its error. */
MUST_USE bool transfer_outlives_failure(struct transfer *transfer, const struct err *why);
/* At the end: fails if any table did. */
MUST_USE bool run_check_tables(struct run *run, struct err *err);

/* preview.c: answers host_preview. */
MUST_USE bool transfer_preview(struct transfer *transfer, size_t table, host_preview_fn *visit, void *context,
                               struct err *err);

/* lanes.c: copies every split. The cause of a failure is the supervisor's error. */
MUST_USE bool transfer_copy(struct transfer *transfer, struct err *err);
/* Keeps the position of a last or deferred commit, and tells the reader of the deferred ones once the writer has
 * finished. */
MUST_USE bool transfer_keep_position(struct transfer *transfer, const struct progress *progress,
                                     enum durability durability, struct err *err);
MUST_USE bool transfer_ack_deferred(struct transfer *transfer, struct err *err);

/* shards.c, in the order of a run. Only `begin` and `claim` are for sharded runs alone. */
MUST_USE bool shards_lock(struct transfer *transfer, struct err *err);
MUST_USE bool shards_check(const struct transfer *transfer, struct err *err);
void shards_begin(struct transfer *transfer);
/* Waits while other shards have splits that they may yet leave. Nothing is found once all are finished. */
MUST_USE bool shards_claim(struct transfer *transfer, size_t *split, bool *found, struct err *err);
/* Takes the job's lock again, and says whether the run is still there to be finished. */
MUST_USE bool shards_rejoin(struct transfer *transfer, bool *finishes, struct err *err);

/* read_side.c and write_side.c: the work of a lane's two threads. */
MUST_USE bool lane_read(struct lane *lane, struct err *err);
MUST_USE bool lane_write(struct lane *lane, struct err *err);

/* host.c. `peer` may be NULL. */
void plugin_host_init(struct plugin_host *host, struct run *run, const char *side, const char *path,
                      const struct job_step *peer);
/* Waits before another attempt at work that failed with ERR_TRANSIENT. False for other errors, or after too many. */
MUST_USE bool run_retry(struct run *run, int *attempts, struct err *err);

/* ledger.c */
void ledger_add(struct run *run, struct pipeline *pipeline, const struct counters *counters);
/* The writer does not say whose rows they were, so they are taken from the first tables. */
void ledger_skip_deferred(struct transfer *transfer, uint64_t rows);
void ledger_add_time(struct run *run, double *seconds, int64_t since);
/* Counts and removes the marked rows of a parcel. `stage` is "reader", "transformer" or "writer". */
MUST_USE bool ledger_settle(struct run *run, struct pipeline *pipeline, struct parcel *parcel, const char *stage,
                            struct err *err);
/* Fails unless every row that was read is accounted for. */
MUST_USE bool ledger_check(struct transfer *transfer, struct err *err);
/* The count that the error limit applies to, or NULL for the whole job's. */
uint64_t *ledger_own_rejects(const struct run *run, struct pipeline *pipeline);
/* Under the run's lock. `error` is NULL, or lives in the run's arena. */
void ledger_add_line(struct run *run, const char *source, const char *target, struct counters counters,
                     const char *error);
/* Moves the transfer's figures into the report. */
void ledger_close(struct transfer *transfer, bool finished);
struct run_progress ledger_progress(struct run *run);

#endif
