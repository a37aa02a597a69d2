/* lake_progress.h: saved progress of a job that writes many Hudi tables, which no one commit can hold.
 *
 * A manifest above the tables has the job's document and its lock. Each table's commit has that table's cursor, and
 * loading puts those into the document. So rows and cursor go together whatever happens between two commits. A commit's
 * cursor counts only if it has the manifest's `epoch`, which changes when the user resets the progress.
 *
 * The struct starts with its `struct state_store`, whose `close` frees it. Planning thread only. */
#ifndef PLUGINS_HUDI_JOB_LAKE_PROGRESS_H
#define PLUGINS_HUDI_JOB_LAKE_PROGRESS_H

#include "plugins/hudi/write/progress.h"
#include "rowferry/plugin.h"

/* All is borrowed. */
struct lake_place {
    struct store *store;
    const struct hudi_storage *storage; /* Its URI has "@table". */
    const char *root, *below;           /* The path up to the name that has the mark, and the rest of it. */
};

struct lake_progress;

struct lake_progress *lake_progress_open(struct lake_place place, const char *job, const struct host *host,
                                         struct err *err);

/* Names the run's tables. It borrows `source`. */
void lake_progress_set_source(struct lake_progress *progress, const struct source *source);
/* Whether the unfinished run has committed the source table of this name. */
bool lake_progress_is_done(const struct lake_progress *progress, const char *table);

/* Before the first commit. `state` is the document that the run will end with, or NULL. */
MUST_USE bool lake_progress_begin_commits(struct lake_progress *progress, const char *state, struct err *err);
/* Gives what one source table's commit must hold, and names the job in `own`. */
MUST_USE bool lake_progress_for_table(const struct lake_progress *progress, size_t table, struct hudi_progress *own,
                                      const char **document, struct arena *arena, struct err *err);

#endif
