/* load.h: the ordinary job that loads a migration's rows: that of `copy`, with each table named on both sides. */
#ifndef TOOLS_MIGRATE_LOAD_H
#define TOOLS_MIGRATE_LOAD_H

#include "tools/copy/copy.h"
#include "tools/migrate/core/names.h"

struct load_settings {
    const char *zone;    /* Where instants become wall-clock times; NULL leaves the job's. */
    const char *session; /* A statement for the writer's connections, or NULL. */
    bool upserts;        /* Some of the rows may be there already. */
};

/* `job` is that of a copy between two databases. What is added to it lives in `arena`. */
MUST_USE bool load_adapt_job(struct copy_job *job, const struct catalog *catalog, const struct names *names,
                             const struct load_settings *settings, struct arena *arena, struct err *err);

#endif
