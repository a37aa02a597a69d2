/* scheduler.h: submits the runs that fall due, by their time or once the jobs that they come after have succeeded. The
 * jobs and their times are in the catalog (catalog.h), which reads each file through job_file.h.
 *
 * The scheduler needs no lock of its own: it works on the main thread, and its one counter is atomic. */
#ifndef SERVE_SCHEDULER_SCHEDULER_H
#define SERVE_SCHEDULER_SCHEDULER_H

#include "serve/runs/runs.h"
#include "serve/scheduler/catalog.h"

struct scheduler;

/* NULL when memory runs out. */
struct scheduler *scheduler_new(struct catalog *catalog, struct runs *runs, struct history *history,
                                struct alerts *alerts);
void scheduler_free(struct scheduler *scheduler); /* Accepts NULL. */

/* Main thread. The caller of these three holds the queue's lock and the history's; they take the catalog's. */

/* Submits the jobs whose time has come. */
void scheduler_tick(struct scheduler *scheduler);
/* Whether a queued run must wait for the jobs that it comes after. If not, `*skip_reason` is NULL or says why it must
 * not run. */
bool scheduler_must_wait(struct scheduler *scheduler, const struct run_request *request, const char **skip_reason);
/* A run of the job `name` has ended: submits the jobs that come after it and are now ready. */
void scheduler_submit_followers(struct scheduler *scheduler, const char *name);

/* Any thread. Gives the request the time-out and the retries of its job's schedule. Takes the catalog's lock. */
void scheduler_set_limits(struct scheduler *scheduler, struct run_request *request);
/* Any thread. How often a job was due while its last run had not ended. */
int64_t scheduler_overlap_count(const struct scheduler *scheduler);

#endif
