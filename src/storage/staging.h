/* staging.h: a run's output files, written under hidden names and given their own only once all are whole.
 *
 * A run may have many destinations, which are all in or below one folder. That folder has the hidden files, so the run
 * needs one claim and one manifest however many tables it writes. publishing.h has the steps of staging_publish. */
#ifndef STORAGE_STAGING_H
#define STORAGE_STAGING_H

#include "storage/publishing.h"

struct staging;

/* The path of a claim that several runs compete for. The next staging_begin removes one that a killed run left. NULL
 * when memory runs out. */
const char *staging_lock_path(const char *folder, uint64_t name, struct arena *arena);

/* Makes the folder, and removes what killed runs left in it. It borrows the folder's name. */
struct staging *staging_begin(struct store *store, const char *folder, struct err *err);

/* Any thread. Adds a destination, which is copied. `id` is the caller's own number for it. */
struct staged_set *staging_add(struct staging *staging, const struct destination *destination, size_t id,
                               struct err *err);

/* Any thread. The caller finishes and closes the output. */
struct output *staging_create(struct staging *staging, struct staged_set *set, struct output_name name,
                              struct err *err);

/* Removes the set's hidden files. Its earlier files are then left alone. */
void staging_withdraw(struct staged_set *set);

/* Publishes all files that have been created, none of which may be open. The run may then create more and publish
 * again, which only adds files. */
MUST_USE bool staging_publish(struct staging *staging, const struct publish_request *request, struct err *err);

/* Removes the files that were not published. Accepts NULL. */
void staging_end(struct staging *staging);

#endif
