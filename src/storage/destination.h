/* destination.h: where one table's files go, how they are named, and which of the files there are the table's.
 * A file is called <prefix>__<UUID with _ for -><suffix>, as in DataX. Sorted names give run order, then file order. */
#ifndef STORAGE_DESTINATION_H
#define STORAGE_DESTINATION_H

#include "storage/store.h"

enum write_mode { WRITE_TRUNCATE, WRITE_APPEND, WRITE_NON_CONFLICT };

#define STAGING_NAME_EXTRA 38 /* The bytes of a name besides its prefix and suffix. */
#define STAGING_HIDDEN ".rowferry-"
#define STAGING_RUN_SHAPE "xxxxxxxx_xxxx_xxxx_xxxx" /* Each x is a hexadecimal digit. */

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

/* The strings are borrowed. */
struct destination {
    struct store *store;
    const char *folder, *prefix, *suffix;
    enum write_mode mode;
    enum naming naming;
    enum file_scope scope;
    /* Earlier output is just the file with the exact name, and those with the prefix, a unique part and the suffix. */
    bool with_parts;
    bool partitioned; /* Its files may also be in folders called name=value, at any depth. */
    /* Optional: whether the run concerns the files in `partition`, which is a path from `folder`, or "". */
    bool (*covers)(void *context, const char *partition, bool *covered, struct err *err);
    void *context;
};

/* One of a run's files. */
struct output_name {
    const char *partition; /* Its folder, from the destination's; may be NULL. */
    size_t number;
    const char *label; /* Goes before the suffix. */
};

/* The entries of the folder that was listed last, for the next destination in the same folder. It starts zeroed. */
struct folder_listing {
    const char *known; /* NULL, or a folder that is known to exist. */
    struct arena arena;
    const char *folder;
    struct file_list entries; /* By name. */
};

/* Whether a file of this name belongs to some run's staging. */
bool staging_owns(const char *name);

/* NULL when memory runs out. */
char *destination_path(const struct destination *to, const char *run, struct output_name name, struct arena *arena);
/* The folder of one of its files, from the destination's. NULL when memory runs out. */
char *destination_partition(const struct destination *to, const char *path, struct arena *arena);

/* What destination_find looks for. */
enum file_role {
    FILES_IN_THE_WAY,      /* All that conflicts, or that truncate removes or warns of. */
    FILES_WITH_ROWS,       /* What runs to this destination have published. */
    FILES_WITH_ANY_ENDING, /* Those that destination_ending knows, also with another suffix. */
};

/* What follows the prefix, and any UUID, in a file's name, if that starts with a dot. Otherwise NULL. */
const char *destination_ending(const struct destination *to, const char *path);

/* Finds at most `limit` files. A missing folder has none. */
MUST_USE bool destination_find(const struct destination *to, enum file_role role, size_t limit,
                               struct folder_listing *listing, struct arena *arena, struct file_list *found,
                               struct err *err);
/* Whether truncate removes one of the FILES_IN_THE_WAY. */
bool destination_replaces(const struct destination *to, const struct file_info *file);
/* With nonConflict, fails if there are any FILES_IN_THE_WAY. */
MUST_USE bool destination_refuse_conflicts(const struct destination *to, struct file_list found, struct err *err);

/* Gives the folder's entries whose names start with `prefix`. They last until the listing's next use. */
MUST_USE bool folder_listing_get(struct folder_listing *listing, struct store *store, const char *folder,
                                 const char *prefix, struct file_list *entries, struct err *err);
/* The listing can then be used again. */
void folder_listing_forget(struct folder_listing *listing);
#define AUTO_LISTING __attribute__((cleanup(folder_listing_forget))) struct folder_listing

#endif
