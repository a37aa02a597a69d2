/* load.h: turns the text of a job file into a `struct job`. It fills the -D variables, parses the text, runs
 * `preHandler`, fills the other variables, decrypts values, and checks every option. */
#ifndef JOB_LOAD_LOAD_H
#define JOB_LOAD_LOAD_H

#include "job/job.h"

struct job_input {
    struct bytes text;
    struct job_variables variables;
    const struct side_databases *databases;
    /* Calls the `look_up` of `databases` with a host. Needed only with -Denv.conf.name. */
    bool (*look_up)(const struct side_databases *databases, const struct settings_query *query,
                    struct job_variables *found, struct arena *arena, struct err *err);
    const char *home; /* DataX's home folder, which holds conf/; may be NULL. */
    const struct plugin *const *plugins;
    const char *encoding; /* Of the job and the files under conf/; NULL is UTF-8. */
    /* If it is not NULL, a variable without a value is no error, and its name is appended here. */
    struct buf *undefined;
    struct buf *slip;       /* job_load sets this, to collect the first slip: see slips.h. */
    int64_t date_clock;     /* The time of the date variables, in microseconds since 1970; 0 is now. */
    bool literal_variables; /* Each variable must stay one value: see one_value.h. */
    bool yaml;
    bool only_checking; /* Environment variables, files and keys that this machine lacks are only warnings. */
};

#define JOB_MAX_SIZE ((size_t)16 << 20)

/* A mistake in the job is ERR_CONFIG and names its JSON path. Warnings go to the log. */
struct job *job_load(const struct job_input *input, struct err *err);

/* The same job with its date variables as of another time. `job` must outlive it. */
struct job *job_at_date(const struct job *job, int64_t date_clock, struct err *err);

/* The same, but the result takes the place of `job`, which is freed if this fails. */
struct job *job_move_to_date(struct job *job, int64_t date_clock, struct err *err);

#endif
