/* request.h: what the scheduler, the console or XXL-JOB asks the service to run. */
#ifndef SERVE_RUNS_REQUEST_H
#define SERVE_RUNS_REQUEST_H

#include <stdbool.h>
#include <stdint.h>

/* The XXL-JOB request behind a run. */
struct xxl_trigger {
    int64_t job, log, time; /* The admin's jobId, logId and logDateTime. */
    uint64_t definition;    /* A hash of what the job runs. */
    bool wrapped;           /* The admin wants the list of results inside an object. */
};

/* The queue copies a request, along with its texts and its trigger. */
struct run_request {
    const char *job, *path;      /* `path` is a job file, or a script for `interpreter`. */
    const char *cause;           /* A literal: schedule, after, manual or xxl. */
    const char *variables;       /* A JSON object, or NULL. */
    const char *shown_variables; /* The variables with their secrets masked, for the history. */
    const char *interpreter;     /* A literal, or NULL. */
    const char *argument;        /* The script's first argument. */
    const char *run_id;          /* For --run-id. May be NULL. */
    const char *as_of;           /* For --as-of. May be NULL. */
    int64_t shard, shards;       /* With fewer than 2 shards the job runs whole. */
    bool resume, dry_run;
    int64_t timeout_ms, retries, retry_delay_ms;
    int64_t attempt;               /* From 1; runs_submit takes 0 as 1. */
    int64_t not_before;            /* The earliest start, as a value of clock_nanos(). */
    int64_t triggered_ms;          /* When the first attempt was asked for; runs_submit sets it. */
    const struct xxl_trigger *xxl; /* May be NULL. */
};

#endif
