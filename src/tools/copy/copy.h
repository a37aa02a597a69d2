/* copy.h: builds the ordinary job that copies SOURCE to TARGET, on the calling thread.
 *
 * address.h finds the plugin of each side. entries.h has those plugins write their own parameters, as
 * rowferry/endpoint.h describes, so nothing here names a plugin. rule_flags.h makes the rules for single tables.
 * abilities.h refuses the flags that a side would not honour. wording.h turns the job's keys in later messages back
 * into options. */
#ifndef TOOLS_COPY_COPY_H
#define TOOLS_COPY_COPY_H

#include "base/buf.h"
#include "job/load/load.h"
#include "tools/copy/rule_flags.h"

/* The values of --mode, in the order of `enum copy_mode` from COPY_APPEND on. */
#define COPY_MODE_NAMES "append upsert replace"

/* As the user typed it. NULL is the default. The command line has checked the mode, `epoch_unit`, and that some plugin
 * has the two formats. */
struct copy_request {
    const char *source, *target;
    const struct plugin *const *plugins; /* Those that may be a side. Ends with NULL. */
    struct copy_flags flags;             /* What the sides see. */
    struct rule_flags rules;             /* They fill `where` and `incremental` in a copy of those. */
    int64_t channels;                    /* 0 is the default. */
    const char *zone, *name, *error_limit, *epoch_unit;
    bool staging;
    int64_t date_clock; /* For the date variables in the path of source files, in microseconds since 1970; 0 is now. */
};

struct copy_job {
    const char *text; /* JSON, for job_load. It holds no secret. */
    /* The environment variables that the job refers to and that were set for this process alone; "" if none. */
    const char *variables;
    bool source_is_dated;      /* The job holds the files of one day, so another day needs another job. */
    struct json entries_apart; /* For copy_take_up_saved_run. */
    struct json root;          /* What `text` was written from, before its dollar signs were escaped. */
};

/* Connects to no database, but lists and reads the source's files. A wrong request is ERR_CONFIG.
 * A database is one entry of `content`, whose reader finds the tables and whose writer names them "@table";
 * their `describe` gives the names. Files are one entry for each table, unless they go to a database. */
MUST_USE bool copy_build_job(const struct copy_request *request, struct copy_job *job, struct arena *arena,
                             struct err *err);

/* The same for a source alone, as `rowferry tables` needs it. Each entry's writer is `writer_name`, without parameters.
 * `*entries` has one for each of the job's. With `names_only`, no file is read to find its columns. */
MUST_USE bool copy_build_reading(const struct copy_request *request, const char *writer_name, bool names_only,
                                 struct copy_job *job, const struct copy_entry **entries, struct arena *arena,
                                 struct err *err);

/* Release 0.1 gave each table of a folder an entry, and saved its progress so. If the target has such a run unfinished,
 * this turns the job into the one that finishes it. `input` is for the job's loader, and needs no text. */
MUST_USE bool copy_take_up_saved_run(struct copy_job *job, struct job_input input, struct arena *arena,
                                     struct err *err);

/* The zone of a copy's date variables. */
const struct zone *copy_date_zone(const struct copy_request *request, struct arena *arena, struct err *err);

/* Writes `job->text` again, for a caller that has changed `job->root`. */
MUST_USE bool copy_write_job(struct copy_job *job, struct arena *arena, struct err *err);

#endif
