/* launch.h: the command line of `run`, `check` and datax.py: DataX's launcher options, its Java engine's, and ours. */
#ifndef CLI_RUN_LAUNCH_H
#define CLI_RUN_LAUNCH_H

#include "base/log.h"
#include "job/job.h"

/* Points into the words, in which it overwrites the values of secret variables. */
struct launch {
    struct arena arena;
    char **words;
    size_t word_count;
    const char **jobs;
    size_t job_count;
    const char *job_text; /* NULL, or the one job itself. Its location is then only a name. */
    struct job_variables variables;
    const char *home, *report, *rejects, *progress; /* Each may be NULL, */
    const char *reader, *writer;                    /* as may these, which ask for a template. */
    int64_t job_id;                                 /* 0 if there is none. */
    int shard, shards;
    const char *run_id;   /* As given; may be NULL. */
    int64_t triggered_ms; /* The time of all date variables; 0 is now. */
    const char *encoding; /* Of the job file; may be NULL. */
    enum log_level log_level;
    bool help, dry_run, resume, literal_variables;
    bool bad_option; /* The failure is an unknown option or a missing value, and not what a value holds. */
};

#define AUTO_LAUNCH __attribute__((cleanup(launch_free))) struct launch

/* Reads every word even after a failure, so that the report can still be written. No message quotes a value. */
MUST_USE bool launch_parse(struct launch *launch, int count, char **words, struct err *err);
void launch_free(struct launch *launch);

/* All but the text. */
struct job_input launch_job_input(const struct launch *launch);

/* Loads `job_text`, or else the job at `location`. */
struct job *launch_load_job(const struct launch *launch, const char *location, struct err *err);

#endif
