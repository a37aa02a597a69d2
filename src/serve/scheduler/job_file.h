/* job_file.h: what the service needs to know of a job file. The full check runs as `rowferry check` in a child process,
 * so that a bad job cannot harm the service. These functions read files and may be slow, so call them with no lock
 * held. */
#ifndef SERVE_SCHEDULER_JOB_FILE_H
#define SERVE_SCHEDULER_JOB_FILE_H

#include <sys/stat.h>

#include "job/schedule.h"
#include "serve/config/config.h"
#include "serve/runs/request.h"

/* One version of a job file. It is read-only once it has been read. */
struct job_file {
    struct arena arena;
    struct stat status;
    const char *own_name, *reader, *writer; /* job.name, and the first entry's plugins. Each may be NULL. */
    const char *problem;                    /* Why the job cannot run as it stands, or NULL. */
    struct strings variables;               /* The names that the job leaves to -D. */
    struct strings secret_variables;        /* The variables that stand where a secret does. */
    struct schedule schedule;
    bool has_schedule; /* Whether `schedule` could be read. It may still be empty. */
};

/* NULL when memory runs out. */
struct job_file *job_file_read(const struct serve_config *config, const char *path, const struct stat *status);
void job_file_free(struct job_file *file); /* Accepts NULL. */

/* Checks a request's variables against the job at its `path`, and sets its `shown_variables`. ERR_CONFIG if a variable
 * could change the job itself. */
MUST_USE bool job_file_admit_variables(const struct serve_config *config, struct run_request *request,
                                       struct arena *arena, struct err *err);

#endif
