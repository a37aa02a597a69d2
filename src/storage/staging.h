/* staging.h: a run's output files, written under hidden names and given their own only once all are whole.
 * A file is called <prefix>__<UUID with _ for -><suffix>, as in DataX. Sorted names give run order, then file order. */
#ifndef STORAGE_STAGING_H
#define STORAGE_STAGING_H

#include "storage/manifest.h"

enum write_mode { WRITE_TRUNCATE, WRITE_APPEND, WRITE_NON_CONFLICT };

#define STAGING_NAME_EXTRA 38 /* The bytes of a name besides its prefix and suffix. */

/* The strings are borrowed. */
struct destination {
    struct store *store;
    const char *folder, *prefix, *suffix;
    enum write_mode mode;
};

struct staging;

/* Whether a file of this name belongs to some run's staging. */
bool staging_owns(const char *name);

/* Changes nothing: the folder can be written, and holds no conflict. */
MUST_USE bool staging_check(const struct destination *destination, struct err *err);

/* Makes the folder, and removes what killed runs left in it. */
struct staging *staging_begin(const struct destination *destination, struct err *err);

/* Any thread. The caller finishes and closes the output. Creating an index again starts that file afresh. */
struct output *staging_create(struct staging *staging, size_t index, struct err *err);

/* Gives the files their names, then removes the ones that they replace. With a manifest, it first commits them
 * there together with `state`; after that they are never taken back. */
MUST_USE bool staging_publish(struct staging *staging, struct state_store *manifest, const char *state,
                              struct err *err);

/* Removes the run's files, unless they were published. Accepts NULL. */
void staging_end(struct staging *staging);

#endif
