/* copy.h: the job that copies SOURCE to TARGET. */
#ifndef TOOLS_COPY_COPY_H
#define TOOLS_COPY_COPY_H

#include "base/buf.h"
#include "rowferry/options.h"
#include "tools/sniff/sniff.h"

/* As the user typed it. NULL is the default. The command line has checked `mode` and `epoch_unit`. */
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
    /* The environment variables that it refers to and that were set for this process alone; "" if none. */
    const char *variables;
};

/* Connects to no database, but lists and reads the source's files. A wrong request is ERR_CONFIG.
 * A database is one entry of `content`, whose reader finds the tables and whose writer names them "@table";
 * their `describe` gives the names. Files are one entry for each table. */
MUST_USE bool copy_build_job(const struct copy_request *request, struct copy_job *job, struct arena *arena,
                             struct err *err);

/* For secret_mask_reword: messages then name the command's options in place of the keys of its job. */
size_t copy_reword(struct buf *out, const char *at);

#endif
