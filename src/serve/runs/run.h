/* run.h: a run that is queued or running. The queue owns it, and the queue's lock guards it. Other parts only read
 * it. */
#ifndef SERVE_RUNS_RUN_H
#define SERVE_RUNS_RUN_H

#include "serve/runs/process.h"
#include "serve/runs/progress.h"

struct active_run {
    struct arena arena;
    int64_t id;
    struct run_request request;
    struct xxl_trigger xxl; /* What `request.xxl` points to. */
    struct run_process process;
    struct progress_feed progress;
    const char *stop_status, *stop_reason; /* NULL unless the run is being stopped. The status is a literal. */
    int64_t noted_at;                      /* When its log last showed that it is alive, as a value of clock_nanos(). */
    int64_t history_failures;              /* The history's count of failures just before the result was last stored. */
    struct active_run *next;
};

#endif
