/* result.h: how a run ended, from its exit status and its report, and how the history records that. It keeps no
 * state. */
#ifndef SERVE_RUNS_RESULT_H
#define SERVE_RUNS_RESULT_H

#include "serve/history/history.h"
#include "serve/runs/run.h"

struct run_result {
    const char *status;         /* A literal: done, rejects, failed, held, timeout, stopped or skipped. */
    const char *message;        /* May be NULL. */
    int64_t exit;               /* -1 if the process never exited. */
    const struct json *summary; /* From the report, or else the last progress line. May be NULL. */
};

/* The result points into `arena` and into the run. */
struct run_result run_result_read(const struct serve_config *config, const struct active_run *run, struct arena *arena);

/* The caller of these two holds the history's lock, and commits. */
void run_result_store(struct history *history, const struct active_run *run, const struct run_result *result);
/* Adds a run to the totals of the current hour, which outlive the run's own row. */
void run_result_add_to_hour(struct history *history, bool done, bool failed, int64_t written);

#endif
