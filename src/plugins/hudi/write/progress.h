/* progress.h: saved progress in the commits' extraMetadata, as {"version": 1, "jobs": {NAME: DOCUMENT}}. Each commit of
 * ours carries the progress of all jobs, so only the newest matters.
 *
 * The job owns the struct, and only the thread that drives the job uses it. */
#ifndef PLUGINS_HUDI_WRITE_PROGRESS_H
#define PLUGINS_HUDI_WRITE_PROGRESS_H

#include "plugins/hudi/table/table.h"

struct hudi_progress {
    const struct hudi_table *table;
    const char *name; /* The job's; NULL unless its progress is kept in the table. */
    struct arena arena;
    bool is_loaded;     /* The run started from saved progress, and has not committed since. */
    const char *loaded; /* The document that it started from; NULL if there was none. */
};

/* Reads the job's document from the loaded table into `loaded`. */
MUST_USE bool hudi_progress_load(struct hudi_progress *progress, struct err *err);

/* The text for the next commit: that of the last one, with the job's own document replaced. ERR_HELD if that document
 * is no longer the one that the run started from. */
MUST_USE bool hudi_progress_for_commit(struct hudi_progress *progress, const char *document, const char **text,
                                       bool *changed, struct err *err);

void hudi_progress_free(struct hudi_progress *progress);

/* Either may be NULL. */
bool hudi_progress_is_same(const char *a, const char *b);

#endif
