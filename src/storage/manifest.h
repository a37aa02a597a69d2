/* manifest.h: saved progress in a hidden file beside a job's output.
 *
 * Writing the manifest is the commit. It names the files that are about to be renamed and removed, so the next run
 * can finish that work after a crash. */
#ifndef STORAGE_MANIFEST_H
#define STORAGE_MANIFEST_H

#include "rowferry/state.h"
#include "storage/store.h"

/* Touches nothing. The store and the folder's name must outlive it. */
struct state_store *manifest_open(struct store *store, const char *folder, const char *job, struct err *err);

/* A file in or below the folder to rename, or with `to` NULL to remove. Both are paths. */
struct file_move {
    const char *from, *to;
};

/* Saves the document together with the moves, which the caller then makes. The store's `end_run` forgets them. */
MUST_USE bool manifest_commit(struct state_store *manifest, const char *document, const struct file_move *moves,
                              size_t count, struct err *err);

/* Whether some job's manifest in the folder may still need hidden files of the run whose name has `size` bytes. */
bool manifest_needs(struct store *store, const char *folder, const char *run, size_t size);

#endif
