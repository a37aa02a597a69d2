/* runs.h: the queue of runs. It takes requests, starts them as slots come free, stops them, and records how they ended.
 *
 * A request (request.h) becomes a run (run.h), which has a child process (process.h), its progress (progress.h) and its
 * files (files.h). When the run ends, result.h judges it by its report (report_summary.h).
 *
 * The queue's lock guards the queue and every run in it. Any thread may submit or stop a run. Only the main thread,
 * which made the queue, starts and ends them. */
#ifndef SERVE_RUNS_RUNS_H
#define SERVE_RUNS_RUNS_H

#include "serve/alerts/alerts.h"
#include "serve/history/history.h"
#include "serve/runs/run.h"

struct runs;

/* How the queue reaches the parts above it. It calls these on the main thread, with its own lock and the history's
 * held. */
struct runs_hooks {
    void *context;
    /* True keeps a run queued for now. Otherwise the run starts, unless `*skip_reason` is set to a literal. */
    bool (*must_wait)(void *context, const struct run_request *request, const char **skip_reason);
    /* A run's result has been stored. Called again if it had to be stored again. It may submit runs. */
    void (*ended)(void *context, const struct run_request *request);
};

struct runs_counters {
    int64_t queued, running;       /* At present. */
    int64_t done, failed, refused; /* Since the service started. */
};

/* Records as failed the runs that a crash left unfinished. */
struct runs *runs_open(const struct serve_config *config, struct history *history, struct alerts *alerts,
                       struct runs_hooks hooks, struct err *err);
void runs_close(struct runs *runs); /* No process is running by then. Accepts NULL. */

/* Main thread, with no lock. Waits until the queue has work, `descriptor` can be read, or the time is up. */
void runs_await_work(struct runs *runs, int descriptor, int timeout_ms);

void runs_lock(struct runs *runs);
void runs_unlock(struct runs *runs);

/* The caller of these holds the queue's lock. A run stays valid until that is released. */

struct active_run *runs_oldest(const struct runs *runs); /* The others follow through `next`. */
struct active_run *runs_find(const struct runs *runs, int64_t id);
bool runs_has_job(const struct runs *runs, const char *name);
struct runs_counters runs_count(const struct runs *runs);
/* Asks for the run to end with `status`, a literal. `reason` must outlive the run. The first request wins. */
void runs_stop(struct runs *runs, struct active_run *run, const char *status, const char *reason);
/* Stops every run, and refuses new ones from now on. */
void runs_shut_down(struct runs *runs);
bool runs_is_shutting_down(const struct runs *runs);

/* The caller of these holds the queue's lock and the history's. */

/* Returns the run's id, or 0. The error is ERR_HELD if the queue is full or shutting down. */
int64_t runs_submit(struct runs *runs, const struct run_request *request, struct err *err);
/* Main thread. Reaps, times out and starts runs. */
void runs_tick(struct runs *runs);
/* Main thread. Commits the history, and now and then stores again the results that a failure has lost. */
void runs_save(struct runs *runs, bool last_chance);

#endif
