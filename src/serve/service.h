/* service.h: the state that the service's files share. One lock guards it all, and the history.
 *
 * The main thread keeps the schedules and starts, stops and reaps the runs. Others read the job folder, answer HTTP,
 * call XXL-JOB's admin, and send alerts. */
#ifndef SERVE_SERVICE_H
#define SERVE_SERVICE_H

#include <pthread.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "job/schedule.h"
#include "serve/config.h"
#include "serve/history.h"

/* What a version of a job file says. */
struct job_file {
    struct arena arena;
    struct stat status;
    const char *own_name, *reader, *writer; /* Each may be NULL. */
    const char *problem;                    /* Why it cannot run as it stands, or NULL. */
    struct buf variables;                   /* A JSON list's items: the names that it leaves to -D. */
    struct buf secret_variables;            /* Likewise, those of them that stand where a secret does. */
    struct schedule schedule;
    bool has_schedule; /* It could be read. */
};

struct listed_job {
    char *name, *path;
    struct job_file *file;
    struct job_file *scheduled; /* The newest version whose schedule could be read; may be `file` or NULL. */
    const char *order_problem;  /* With its `after`. */
    int64_t next_due;           /* In seconds since 1970. */
    bool seen;                  /* By the scan in hand. */
    struct listed_job *next;
};

#define MAX_SAMPLES 240

/* Rows read against time. When it is full, every other sample goes. */
struct samples {
    struct {
        int64_t milliseconds, rows;
    } items[MAX_SAMPLES];
    size_t count;
    int64_t spacing_ms;
};

struct xxl_trigger {
    int64_t job, log, time;
    uint64_t definition; /* A hash of what the job runs. */
    bool wrapped;        /* Its callback goes in an object. */
};

/* What to run. Its texts are copied. */
struct run_request {
    const char *job, *path;      /* `path` is a job file, or a script for `interpreter`. */
    const char *cause;           /* A literal: schedule, after, manual or xxl. */
    const char *variables;       /* A JSON object, or NULL. */
    const char *shown_variables; /* The same without its secrets; set by job_file_admit_variables. */
    const char *interpreter;     /* A literal, or NULL. */
    const char *argument;        /* The script's. */
    const char *run_id;          /* May be NULL. */
    int64_t shard, shards;       /* With fewer than 2 shards it is no shard. */
    bool resume, dry_run;
    int64_t timeout_ms, retries, retry_delay_ms;
    int64_t attempt, not_before;
    int64_t triggered_ms;          /* When it was first asked for; runs_submit sets it. */
    const struct xxl_trigger *xxl; /* May be NULL. */
};

/* A run that is queued or running. */
struct active_run {
    struct arena arena;
    struct run_request request;
    struct xxl_trigger xxl;
    int64_t id;
    pid_t pid;                             /* 0 while it is queued. */
    int64_t started, kill_at, noted_at;    /* On the steady clock. */
    const char *stop_status, *stop_reason; /* Literals, once it is being stopped. */
    bool exited;
    int wait_status;
    int64_t history_failures; /* Their count before its result was last stored. */

    int progress_pipe;
    struct buf partial, progress; /* What has come of the next line, and the last whole one. */
    struct samples *samples;
    struct active_run *next;
};

struct service {
    const struct serve_config *config;
    pthread_mutex_t lock;
    pthread_cond_t changed; /* For the threads that wait for work, or for the end. */
    int wake;               /* An eventfd of the main thread. */
    bool stopping, stopped;
    int64_t started_ms;
    const char *token; /* The console's: the one that was given, or else the service's own. NULL with --no-token. */
    const char *jobs_folder; /* Its real path. */
    struct history history;
    struct listed_job *jobs; /* By name. */
    bool scanned;
    struct active_run *runs; /* Oldest first. */
    size_t queued, running;
    struct active_run *unsaved; /* Ended, and kept until the history has their results for good. */
    int64_t last_id, save_again_at;

    struct alert *alerts; /* Waiting to be sent, oldest first. */
    size_t alert_count;
    bool results_owed, registered;
    const char *xxl_url;
    struct {
        int64_t done, failed, overlaps, refused, alerts_failed;
    } totals;
};

static inline int64_t wall_ms(void)
{
    return clock_wall_micros() / 1000;
}

/* service.c */
void service_wake(const struct service *service);
/* With the lock held: waits for a change, until clock_nanos() reaches `deadline` at most. */
void service_wait(struct service *service, int64_t deadline);

/* catalog.c. The thread takes the lock itself. */
void *catalog_watch(void *argument);
void catalog_free(struct service *service);
struct listed_job *catalog_find(const struct service *service, const char *name);
/* Sets the request's job and path, also for a file that no scan has seen yet. ERR_CONFIG if there is none. */
MUST_USE bool catalog_resolve(const struct service *service, const char *name, struct run_request *request,
                              struct arena *arena, struct err *err);

/* job_file.c. Needs no lock. NULL when memory runs out. */
struct job_file *job_file_read(const struct serve_config *config, const char *path, const struct stat *status);
void job_file_free(struct job_file *file); /* Accepts NULL. */
/* For a request whose path is set. ERR_CONFIG if one of its variables could change the job. */
MUST_USE bool job_file_admit_variables(const struct serve_config *config, struct run_request *request,
                                       struct arena *arena, struct err *err);

/* scheduler.c */
void scheduler_adopt(struct service *service, struct listed_job *job);
void scheduler_check_order(struct service *service);
void scheduler_tick(struct service *service);
/* Gives the request the job's time-out and retries. */
void scheduler_complete(const struct listed_job *job, struct run_request *request);
/* Whether a queued run must wait for the jobs that it comes after. `*failed` names one that did not succeed. */
bool scheduler_holds(struct service *service, const struct active_run *run, const char **failed);
void scheduler_release_followers(struct service *service, const char *name);

/* runs.c */
/* Gives the run's id, or 0: with ERR_HELD when the queue is full. */
int64_t runs_submit(struct service *service, const struct run_request *request, struct err *err);
struct active_run *runs_find(const struct service *service, int64_t id);
bool runs_has_job(const struct service *service, const char *name);
void runs_stop(struct active_run *run, const char *status, const char *reason);
/* Reaps, times out and starts runs. */
void runs_tick(struct service *service);
/* Commits the history, and now and then stores again the results that a failure has lost. */
void runs_save(struct service *service, bool last_chance);

/* run_process.c */
MUST_USE bool run_start(struct service *service, struct active_run *run, struct err *err);
void run_read_progress(struct active_run *run);
/* Signals the process as its stop requires, and says whether it has ended. */
bool run_has_ended(struct active_run *run);
void run_put_samples(struct buf *out, const struct active_run *run);

/* run_files.c. `ending` is log, report or rejects. */
const char *run_file(const struct service *service, int64_t id, const char *ending, struct buf *path);
void run_log(const struct service *service, int64_t id, const char *fmt, ...) PRINTF_LIKE(3);
/* Appends at most `most` bytes from `offset` on; a negative one counts from the end. Gives the file's size, or -1. */
int64_t run_file_read(const struct service *service, int64_t id, const char *ending, int64_t offset, size_t most,
                      struct buf *out);
/* Removes some of the runs that are past keeping, and says whether more are left. */
bool runs_purge(struct service *service);

/* results.c */
void results_record(struct service *service, struct active_run *run);
void results_store_again(struct service *service, struct active_run *run);
/* Ends the runs that a crash left unfinished. */
void results_recover(struct service *service);

/* alerts.c */
void alerts_raise(struct service *service, const char *job, int64_t run, const char *status, const char *message);
void *alerts_send(void *argument);

#endif
