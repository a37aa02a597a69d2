/* copy.h: builds the ordinary job that copies SOURCE to TARGET, on the calling thread.
 *
 * endpoint.h parses the two sides, and plan.h holds the job while it grows. The reader comes from database.h, or from
 * from_files.h, which makes tables of files with groups.h and formats.h. entry.h joins each reader with a writer from
 * database.h or to_files.h. wording.h turns the job's keys in later messages back into options. */
#ifndef TOOLS_COPY_COPY_H
#define TOOLS_COPY_COPY_H

#include "base/buf.h"
#include "rowferry/options.h"
#include "tools/sniff/sniff.h"

/* As the user typed it. NULL is the default. The command line has checked `mode`, `epoch_unit`
 * and the two formats. */
struct copy_request {
    const char *source, *target;
    struct strings tables, excluded;
    const char *to, *key, *format, *source_format, *compress, *where, *mode, *incremental, *channels, *zone, *name,
        *error_limit, *epoch_unit;
    bool resume, add_columns, staging;
    struct sniff_options text;
};

struct copy_job {
    const char *text; /* JSON, for job_load. It holds no secret. */
    /* The environment variables that the job refers to and that were set for this process alone; "" if none. */
    const char *variables;
};

/* Connects to no database, but lists and reads the source's files. A wrong request is ERR_CONFIG.
 * A database is one entry of `content`, whose reader finds the tables and whose writer names them "@table";
 * their `describe` gives the names. Files are one entry for each table. */
MUST_USE bool copy_build_job(const struct copy_request *request, struct copy_job *job, struct arena *arena,
                             struct err *err);

#endif
