/* launch.h: what a command line says about loading and running a job: the options of DataX's launcher and of its Java
 * engine, and ours. Each command takes the tables of flags that apply to it. */
#ifndef CLI_RUN_LAUNCH_H
#define CLI_RUN_LAUNCH_H

#include "base/command/command.h"
#include "base/log.h"
#include "job/as_of.h"
#include "job/load/load.h"

/* A text is NULL where its flag is not given. */
struct launch {
    /* The flags fill these. */
    struct strings definitions, params, jvm_options; /* The values of -D, -p and -j. */
    const char *home, *encoding, *report, *rejects, *progress, *run_id, *log_level_name, *shard_text, *job_id_text;
    const char *reader, *writer; /* Together they ask for a template. */
    const char *ignored_mode, *as_of_text;
    int64_t triggered_ms; /* The time of all date variables; 0 is now. */
    bool dry_run, resume, literal_variables, ignored_debug;

    /* launch_complete works these out. */
    struct command_line *line;
    struct job_variables variables;
    int64_t job_id; /* 0 if there is none. */
    int shard, shards;
    struct as_of as_of;
    enum log_level log_level;

    /* The command sets these. */
    const char *job;      /* The job's file or URL. */
    const char *job_text; /* NULL, or the job itself. `job` is then only its name. */
    /* Optional, for a job that must be built anew for each time of its date variables. */
    struct job *(*rebuild)(const struct launch *launch, int64_t date_clock, struct err *err);
    bool takes_days; /* The command can go through a range of --as-of. */
};

/* Tables that fill a `struct launch`. */
extern const struct flag launch_job_flags[];     /* What loading a job file needs: its variables, home and encoding. */
extern const struct flag launch_as_of_flags[];   /* --as-of, which launch_job_flags includes. */
extern const struct flag launch_resume_flags[];  /* --resume, --shard, --run-id */
extern const struct flag launch_copying_flags[]; /* --dry-run, --rejects, --progress */
extern const struct flag launch_report_flags[], launch_log_flags[];
extern const struct flag launch_datax_flags[]; /* DataX's other options. */

/* For `translate` of a command that takes DataX's launch lines. */
size_t launch_translate(const char **word, struct arena *arena);

/* Gathers the variables, and overwrites the secret ones in the line's words. No message quotes a value. */
MUST_USE bool launch_complete(struct launch *launch, struct command_line *line, struct err *err);

/* The loader's input, with everything set but the job's text. */
struct job_input launch_job_input(const struct launch *launch);

/* Loads `job_text`, or else the job at `location`. With --as-of, it is as of the first day. */
struct job *launch_load_job(const struct launch *launch, const char *location, struct err *err);

#endif
