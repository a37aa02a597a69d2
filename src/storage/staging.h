/* staging.h: a run's output files, written under hidden names and given their own only once all are whole.
 * A file is called <prefix>__<UUID with _ for -><suffix>, as in DataX. Sorted names give run order, then file order. */
#ifndef STORAGE_STAGING_H
#define STORAGE_STAGING_H

#include "storage/manifest.h"

enum write_mode { WRITE_TRUNCATE, WRITE_APPEND, WRITE_NON_CONFLICT };

#define STAGING_NAME_EXTRA 38 /* The bytes of a name besides its prefix and suffix. */

/* What stands between a name's prefix and its suffix. */
enum naming {
    NAMING_UUID,      /* Two underscores and a UUID. */
    NAMING_HEX,       /* Two underscores and 32 digits, as in DataX's osswriter. */
    NAMING_SHORT_HEX, /* One underscore and 32 digits, as in Addax's s3writer. */
    NAMING_EXACT,     /* Nothing, for a run of one file. */
};

/* Which of the folder's files are in the way of nonConflict, or removed by truncate. */
enum file_scope {
    SCOPE_PREFIX,    /* Any file that starts with the prefix conflicts, but only earlier output is removed. */
    SCOPE_OWN_FILES, /* Only earlier output. */
    SCOPE_FOLDER,    /* Every file in the folder. */
};

/* Where a run's files go, and how they are named. The strings are borrowed. */
struct destination {
    struct store *store;
    const char *folder, *prefix, *suffix;
    enum write_mode mode;
    enum naming naming;
    enum file_scope scope;
    bool with_parts; /* Beside an exact name, files with its prefix and a unique part are earlier output too. */
    /* NULL, or several prefixes, of which each file has one. They take the place of `prefix`. */
    const char **prefixes;
    size_t prefix_count;
};

struct staging;

/* Whether a file of this name belongs to some run's staging. */
bool staging_owns(const char *name);

/* Checks that the folder can be written, and holds no conflict. It changes nothing. */
MUST_USE bool staging_check(const struct destination *destination, struct err *err);

/* The two halves of staging_check. `entries` stays empty where nothing can conflict. */
MUST_USE bool staging_look(const struct destination *destination, struct arena *arena, struct file_list *entries,
                           struct err *err);
MUST_USE bool staging_check_conflicts(const struct destination *to, struct file_list entries, struct err *err);

/* The files that runs to this destination have published. */
MUST_USE bool staging_list_output(const struct destination *destination, struct arena *arena, struct file_list *files,
                                  struct err *err);

/* The path of a claim that several runs compete for. The next staging_begin removes one that a killed run left. NULL
 * when memory runs out. */
const char *staging_lock_path(const struct destination *destination, uint64_t name, struct arena *arena);

/* Makes the folder, and removes what killed runs left in it. */
struct staging *staging_begin(const struct destination *destination, struct err *err);

/* Any thread, before staging_create: the file is named as number `number` would be, with `label` before the suffix.
 * `prefix` is its index among the destination's `prefixes`, if there are any. */
MUST_USE bool staging_label(struct staging *staging, size_t index, size_t prefix, size_t number, const char *label,
                            struct err *err);

/* Any thread. Removes the file of this index, if there is one. */
MUST_USE bool staging_drop(struct staging *staging, size_t index, bool *dropped, struct err *err);

/* Removes this run's files that have the prefix of this index. Earlier files with that prefix are then left alone. */
MUST_USE bool staging_spare(struct staging *staging, size_t prefix, struct err *err);

/* Any thread. The caller finishes and closes the output. Creating an index again starts that file afresh. */
struct output *staging_create(struct staging *staging, size_t index, struct err *err);

/* Gives the files their names, then removes the ones that they replace. With a manifest, it first commits them
 * there together with `state`; after that they are never taken back. */
MUST_USE bool staging_publish(struct staging *staging, struct state_store *manifest, const char *state,
                              struct err *err);

/* Removes the run's files, unless they were published. Accepts NULL. */
void staging_end(struct staging *staging);

#endif
