/* engine.h: runs a job. It logs what it does, and the rejected rows, but not the outcome: that is in the report. */
#ifndef ENGINE_ENGINE_H
#define ENGINE_ENGINE_H

#include "engine/report/report.h"
#include "job/job.h"

struct rejected_row {
    const struct batch *batch;
    size_t row;
    const struct value *values; /* As they were read, except in the columns that transformers mask. */
    size_t width;
    const char *reason;
    const char *stage;   /* "reader", "transformer" or "writer". */
    const char *column;  /* May be NULL. */
    const char *summary; /* Place, key, column and reason; not yet masked. */
};

struct run_options {
    bool dry_run;            /* Also true if the job says so. */
    bool resume;             /* Likewise. */
    bool verifying;          /* For the hosts of its plugins. */
    int shard, shards;       /* With two or more, processes share the run. */
    const char *run_id;      /* A run that has finished under this id is not done again. May be NULL. */
    const char *reject_file; /* Made when the first row is rejected. */
    /* Optional. Called every `progress_interval_ms` while rows move, on the engine's watching thread. */
    void (*on_progress)(void *context, const struct run_progress *progress);
    /* Optional. Shows a rejected row in place of the engine's own log line. Calls come one at a time. */
    void (*on_reject)(void *context, const struct rejected_row *row);
    /* Optional. Gets each count of changed values as a plugin gives it, on that plugin's thread. */
    void (*on_adjustment)(void *context, const struct host *host, const struct adjustment_report *change);
    void *context;
    int64_t progress_interval_ms;
};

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

enum state_action {
    STATE_SHOW,
    STATE_FORGET,
    STATE_FORGET_RUN, /* The unfinished one. The cursors stay. */
    STATE_MOVE,       /* Sets every cursor to `value`. */
    STATE_ACCEPT,     /* Keeps the cursors for a job that has changed. */
};

struct state_request {
    enum state_action action;
    const char *value;
};

/* For STATE_SHOW, `out` gets a JSON list with an object for each entry. The rest fail with ERR_HELD during a run. */
MUST_USE bool engine_state(const struct job *job, const struct state_request *request, struct buf *out,
                           struct err *err);

/* Calls `work` with a host, for what must reach a server or a store before there is a job. */
typedef bool engine_work_fn(void *context, struct host *host, struct err *err);
MUST_USE bool engine_lend_host(const char *side, const char *path, engine_work_fn *work, void *context,
                               struct err *err);

/* The `look_up` of a job's input. */
bool engine_look_up_settings(const struct side_databases *databases, const struct settings_query *query,
                             struct job_variables *found, struct arena *arena, struct err *err);

#endif
