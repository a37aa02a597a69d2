/* process.h: a run's child process: `rowferry run`, or a script of XXL-JOB. Only the main thread starts, signals and
 * reaps it. */
#ifndef SERVE_RUNS_PROCESS_H
#define SERVE_RUNS_PROCESS_H

#include <sys/types.h>

#include "serve/config/config.h"
#include "serve/runs/request.h"

struct run_process {
    pid_t pid;       /* 0 until it has started. */
    int64_t started; /* A value of clock_nanos(). */
    int64_t kill_at; /* When SIGKILL follows SIGTERM. 0 until SIGTERM has been sent. */
    bool exited;
    int wait_status;
};

/* Starts the run `id`, with its output going to its log. For a job, sets `*progress_pipe` to a descriptor that the
 * caller closes, even after a failure. */
MUST_USE bool run_process_start(struct run_process *process, const struct serve_config *config, int64_t id,
                                const struct run_request *request, int *progress_pipe, struct err *err);
/* Collects the exit status if there is one, without waiting. */
void run_process_reap(struct run_process *process);
/* Sends SIGTERM to the process group, and on a later call SIGKILL if the grace period is over. True once all has ended.
 */
bool run_process_terminate(struct run_process *process);

#endif
