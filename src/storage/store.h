/* store.h: the one interface to files, wherever they are: on this machine, HDFS, S3, FTP or SFTP. Many threads may use
 * a store at once, but each input and output belongs to one. Paths are joined with '/'. Every error names the path.
 *
 * The files of this folder work on any store: search.h finds input files, destination.h names output files, staging.h
 * publishes them, and manifest.h saves progress beside them. archive/ adds compression. Each store has a folder,
 * remote/ has what those on other machines share, and stores/ opens the one that a URI names. */
#ifndef STORAGE_STORE_H
#define STORAGE_STORE_H

#include "rowferry/host.h"

enum file_kind {
    FILE_MISSING,
    FILE_REGULAR,
    FILE_FOLDER,
    FILE_STREAM, /* A pipe or a device: it can be read once, from its start. */
};

struct file_info {
    const char *path;
    enum file_kind kind;
    uint64_t size;
    int64_t modified;       /* Nanoseconds since 1970. */
    uint64_t volume, inode; /* Equal for two names of one file; both 0 where the store cannot tell. */
    uint64_t version;       /* Differs once the file is replaced; 0 where the store cannot tell. */
};

struct file_list {
    struct file_info *items;
    size_t count;
};

struct input {
    const struct input_calls *calls;
    const char *name;
    bool local; /* Many small ranges cost no more than a large one. */
};

struct input_calls {
    /* Reads on from the last call. `*got` is 0 only at the end. */
    bool (*read)(struct input *input, char *out, size_t size, size_t *got, struct err *err);
    /* Reads from `offset`, and leaves the position of `read` alone. NULL for a stream. */
    bool (*read_at)(struct input *input, uint64_t offset, char *out, size_t size, size_t *got, struct err *err);
    void (*close)(struct input *input);
};

struct output {
    const struct output_calls *calls;
};

struct output_calls {
    bool (*write)(struct output *output, struct bytes data, struct err *err);
    /* True means that the file is whole and durable. Only `close` may follow. */
    bool (*finish)(struct output *output, struct err *err);
    void (*close)(struct output *output);
};

struct store;

/* A lock, as a hidden file that shows other processes that its holder is alive. */
struct claim;

struct store_calls {
    /* A path that does not exist is FILE_MISSING, not an error. `info->path` is `path`. */
    bool (*stat)(struct store *store, const char *path, struct file_info *info, struct err *err);
    /* The folder's own entries, in no order, as `folder/name`. One that cannot be reached is FILE_MISSING. */
    bool (*list)(struct store *store, const char *folder, struct arena *arena, struct file_list *list, struct err *err);
    struct input *(*open)(struct store *store, const char *path, uint64_t offset, struct err *err);
    /* Fails if the file exists, at the latest in `finish`. The file need not show before then. */
    struct output *(*create)(struct store *store, const char *path, struct err *err);
    /* Optional, for a store that cannot move data: as `create`, for a file that will only be removed or renamed to
     * `final`. Its name must start with a dot, and its content cannot be read. */
    struct output *(*create_for)(struct store *store, const char *path, const char *final, struct err *err);
    /* A small file that appears whole, or ERR_HELD if it exists. Of several callers exactly one succeeds, except on FTP
     * and on S3 servers without conditional writes, which can only look first. The folder must exist. */
    bool (*put_new)(struct store *store, const char *path, struct bytes content, struct err *err);
    /* Checks that files could be created in the folder, once it was made. It changes nothing. */
    bool (*check_writable)(struct store *store, const char *folder, struct err *err);
    bool (*make_folders)(struct store *store, const char *folder, struct err *err);
    /* Makes the folder's renames and removals durable. */
    bool (*sync_folder)(struct store *store, const char *folder, struct err *err);
    /* Replaces a file at `to`. */
    bool (*rename)(struct store *store, const char *from, const char *to, struct err *err);
    /* A file that is already gone is no error. It also takes an empty folder. */
    bool (*remove)(struct store *store, const char *path, struct err *err);
    /* Creates the file or takes it over from a holder that has died; ERR_HELD while its holder lives. */
    struct claim *(*claim)(struct store *store, const char *path, struct err *err);
    /* Optional, where a claim is a lease that can run out: ERR_HELD if another process has taken it over. */
    bool (*check_claim)(struct store *store, struct claim *claim, struct err *err);
    /* Gives up a claim, and removes its file. */
    void (*release)(struct store *store, struct claim *claim);
    /* Only a store on another machine has it: warns of what this machine lacks, without connecting. */
    void (*inspect)(struct store *store);
    void (*close)(struct store *store);
};

struct store {
    const struct store_calls *calls;
    const struct host *host;
    uint64_t
        identity; /* For a remote store: a hash of the server, and of the login if that decides what a path means. */
};

/* This machine's file system. Touches nothing. */
struct store *local_store_open(const struct host *host, struct err *err);
bool store_is_local(const struct store *store);

/* NULL when memory runs out. An empty folder is the current one. */
char *path_join(struct arena *arena, const char *folder, const char *name);
/* What follows the last '/'. */
const char *path_name(const char *path);
/* What comes before the last name, without the '/' unless it is the root. NULL when memory runs out. */
char *path_parent(struct arena *arena, const char *path);
/* A hidden name beside `path` that no other call gives. NULL when memory runs out. */
char *path_temporary(struct arena *arena, const char *path);

/* A local file for a claim that this user's processes on this machine compete for. NULL when memory runs out. */
char *path_machine_lock(struct arena *arena, uint64_t name);

/* Reads until `size` bytes or the end. */
MUST_USE bool input_fill(struct input *input, char *out, size_t size, size_t *got, struct err *err);
/* Reads exactly `size` bytes; a file that is too short is an error. */
MUST_USE bool input_read_range(struct input *input, uint64_t offset, char *out, size_t size, struct err *err);

/* Calls the store's `claim`, and waits a moment for a holder that is just ending. */
struct claim *store_claim_patiently(struct store *store, const char *path, int64_t wait_ms, struct err *err);

/* These three accept NULL. */
void input_close(struct input *input);
void output_close(struct output *output);
void store_close(struct store *store);

#endif
