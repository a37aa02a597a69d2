/* publishing.h: gives staged files their names, and then removes the ones that they replace. Each destination succeeds
 * or fails on its own. Planning thread only. */
#ifndef STORAGE_PUBLISHING_H
#define STORAGE_PUBLISHING_H

#include "storage/destination.h"
#include "storage/manifest.h"

struct staged_file {
    const char *hidden, *final;
    bool renamed; /* It may have its final name. */
    struct staged_file *next;
};

/* One destination's files that are still to be published. */
struct staged_set {
    struct destination to;
    size_t id;
    struct staged_file *first, *last;
    struct file_list before; /* While it is published: the files that were in its way. */
    bool withdrawn;
    struct staged_set *next;
};

struct publish_request {
    /* NULL, or a manifest in the staging's folder. The files are first committed there together with `state`. */
    struct state_store *manifest;
    const char *state;
    /* Optional: hears that one destination has failed. If it returns true, the others go on. The caller must then save
     * progress that leaves the failed one out. */
    bool (*give_up)(void *context, size_t id, const struct err *why);
    void *context;
};

/* `folder` has the hidden files, and `run` is in the final names. Files that are no longer the run's to remove leave
 * their sets. */
MUST_USE bool publish_sets(struct staged_set *sets, const char *folder, const char *run,
                           const struct publish_request *request, struct err *err);

/* Removes the set's files, under whichever name they have. */
void staged_set_discard(struct staged_set *set);

#endif
