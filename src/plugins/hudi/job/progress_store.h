/* progress_store.h: offers the progress in a table's commits to the engine, as a state store. No row of a run is
 * visible before its commit, so nothing is saved before that either. The job owns the store, and the thread that drives
 * the job calls it. */
#ifndef PLUGINS_HUDI_JOB_PROGRESS_STORE_H
#define PLUGINS_HUDI_JOB_PROGRESS_STORE_H

#include "plugins/hudi/write/commit.h"
#include "rowferry/state.h"

struct hudi_progress_store {
    struct state_store base;
    const struct committer *committer;
    bool has_committed;
    const char *committed; /* The document of that commit. */
};

/* `name` is the job's. */
struct state_store *hudi_progress_store_open(struct hudi_progress_store *store, const struct committer *committer,
                                             const char *name);
/* Tells the store that the job's commit has saved this document. */
void hudi_progress_store_note_commit(struct hudi_progress_store *store, const char *document);

#endif
