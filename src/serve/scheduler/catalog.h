/* catalog.h: the jobs in the job folder, each with its schedule and the time at which it is next due. A job's name is
 * its path in the folder, without the extension. The catalog's thread scans the folder every second, and the catalog's
 * lock guards the list and every job in it. */
#ifndef SERVE_SCHEDULER_CATALOG_H
#define SERVE_SCHEDULER_CATALOG_H

#include "serve/scheduler/job_file.h"

struct catalog;

/* Only the catalog writes to one. */
struct listed_job {
    char *name, *path;
    struct job_file *file;
    struct job_file *scheduled; /* The newest version whose schedule could be read; may be `file` or NULL. */
    const char *order_problem;  /* A literal that says what is wrong with job.schedule.after, or NULL. */
    int64_t next_due;           /* In seconds since 1970, or CRON_NEVER. */
    bool seen;                  /* Whether the current scan has found it. Only the catalog's thread reads this. */
    struct listed_job *next;
};

/* ERR_CONFIG if the job folder is no folder. */
struct catalog *catalog_open(const struct serve_config *config, struct err *err);
MUST_USE bool catalog_start(struct catalog *catalog, struct err *err);
void catalog_stop(struct catalog *catalog);  /* Accepts NULL. */
void catalog_close(struct catalog *catalog); /* After catalog_stop. Accepts NULL. */

/* Sets the request's job and path, in `arena`, from a file's name or a job.name. It also finds a file that no scan has
 * seen yet. ERR_CONFIG if there is no such job. Takes the lock itself. */
MUST_USE bool catalog_resolve(struct catalog *catalog, const char *name, struct run_request *request,
                              struct arena *arena, struct err *err);

void catalog_lock(struct catalog *catalog);
void catalog_unlock(struct catalog *catalog);

/* The caller of these holds the lock. A job stays valid until that is released. */

struct listed_job *catalog_first(const struct catalog *catalog); /* The others follow through `next`, by name. */
struct listed_job *catalog_find(const struct catalog *catalog, const char *name);
/* Whether the first scan is over. */
bool catalog_is_scanned(const struct catalog *catalog);
/* Moves `next_due` to the job's first time after `after`, in seconds since 1970. */
void catalog_reschedule(const struct catalog *catalog, struct listed_job *job, int64_t after);
/* An empty schedule if the job has none, or is NULL. */
const struct schedule *listed_job_schedule(const struct listed_job *job);
/* Why the job cannot run as it stands, or NULL. */
const char *listed_job_problem(const struct listed_job *job);

#endif
