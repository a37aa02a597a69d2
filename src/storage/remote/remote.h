/* remote.h: what all stores on other machines share: a pool of connections, retries, reads and writes that go on after
 * a broken connection, and leases. A connection is called a link. Each protocol fills a `struct protocol` with calls
 * that make a single attempt, and this folder builds a whole store from those. */
#ifndef STORAGE_REMOTE_REMOTE_H
#define STORAGE_REMOTE_REMOTE_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/buf.h"
#include "net/call_control.h"
#include "net/retry.h"
#include "storage/remote/options.h"
#include "storage/store.h"

/* The first member of a protocol's store. */
struct remote {
    struct store store;
    struct store_calls calls;
    const struct protocol *protocol;
    struct network_config network;
    struct arena arena;        /* Used only while the store is opened. */
    const char *name;          /* Such as "hdfs://host:9000". */
    const char *name_encoding; /* NULL for UTF-8. See names.h. */
    atomic_flag warned_of_names;
    pthread_mutex_t lock;
    struct link *idle;
    atomic_bool reached;   /* Some call has succeeded, so the address is not simply wrong. */
    atomic_bool abandoned; /* Cleaning up after a stop has failed once. */
};

/* The first member of a protocol's connection, which one thread uses at a time. It is closed after any failure. */
struct link {
    struct remote *remote;
    struct link *next;
    struct call_control control;
    bool streaming; /* A download or an upload is under way. */
};

enum upload_mode { UPLOAD_NEW, UPLOAD_REPLACE, UPLOAD_RESUME };
#define TO_THE_END UINT64_MAX

/* A fault that may pass is ERR_TRANSIENT. Errors need not name the path. */
struct protocol {
    size_t link_size;
    bool costly_ranges;   /* A download should go to the end, since starting one is slow. */
    bool checks_version;  /* `download` notices by itself that the file was replaced. */
    bool writes_anywhere; /* UPLOAD_RESUME may start before the end of the file. */
    bool looks_first;     /* `rename` can only look before it acts, so two callers may both succeed. */
    /* Sets up a zeroed link. Neither this nor `close_link` blocks: a protocol connects within its first call. */
    bool (*open_link)(struct link *link, struct err *err);
    void (*close_link)(struct link *link);
    /* Called from another thread, to make the present call fail at once. */
    void (*interrupt)(struct link *link);
    /* Optional: frees what the protocol's store holds. */
    void (*close)(struct remote *remote);
    /* Optional: the store's `inspect`. */
    void (*inspect)(struct remote *remote);

    bool (*stat)(struct link *link, const char *path, struct file_info *info, struct err *err);
    bool (*list)(struct link *link, const char *folder, struct arena *arena, struct file_list *list, struct err *err);
    /* Optional, for a folder that exists. */
    bool (*check_access)(struct link *link, const char *folder, struct err *err);
    /* Makes a folder whose parent exists. NULL where folders are only parts of names. */
    bool (*make_folder)(struct link *link, const char *folder, struct err *err);
    /* Without `replace`, ERR_HELD if `to` exists. */
    bool (*rename)(struct link *link, const char *from, const char *to, bool replace, struct err *err);
    bool (*remove)(struct link *link, const char *path, struct err *err);
    /* Optional, in place of the uploads: writes a whole small file. With a `token`, which is the same for each attempt,
     * it gives ERR_HELD if another writer has made the file. */
    bool (*put)(struct link *link, const char *path, struct bytes content, const char *token, struct err *err);

    bool (*download)(struct link *link, const struct file_info *file, uint64_t offset, uint64_t size, struct err *err);
    /* `*got` is 0 once all has come and the server has confirmed it. */
    bool (*receive)(struct link *link, char *out, size_t size, size_t *got, struct err *err);
    /* Optional: breaks a download off, and keeps the connection. */
    bool (*end_download)(struct link *link, struct err *err);
    bool (*upload)(struct link *link, const char *path, enum upload_mode mode, uint64_t offset, struct err *err);
    bool (*send)(struct link *link, struct bytes data, struct err *err);
    bool (*end_upload)(struct link *link, struct err *err);
};

/* A zeroed store of `size` bytes. The caller sets `name`, and may change `calls`. store_close frees it. */
void *remote_new(size_t size, const struct protocol *protocol, const struct network_config *network,
                 const struct host *host, struct err *err);

/* Sets the store's `identity`, once it has its name. `detail` tells apart stores of one name, and may be NULL. */
void remote_identify(struct remote *remote, const char *detail);

/* For "%s%s%s". */
#define PATH_ARGS(remote, path) (remote)->name, *(path) == '/' ? "" : "/", (path)

/* One call, with its retries:
 *     struct attempt attempt = ATTEMPT(remote, "remove", path, err);
 *     while (attempt_next(&attempt))
 *         attempt.ok = protocol->remove(attempt.link, path, err);
 *     return attempt.ok; */
struct attempt {
    struct remote *remote;
    const char *verb, *path;
    struct err *err;
    bool cleans_up; /* It runs even while the job is stopping, for a short time. */
    bool once;      /* A failure is not worth a retry. */
    /* The link to use. The caller may hand in one that is streaming, and such a link stays here after success. */
    struct link *link;
    bool ok, running, watched;
    struct retry retry;
    char activity[320];
};
#define ATTEMPT(store, what, where, error) \
    ((struct attempt){.remote = (store), .verb = (what), .path = (where), .err = (error)})
bool attempt_next(struct attempt *attempt);

/* Breaks off what the link is doing. Accepts NULL. */
void link_close(struct link *link);

MUST_USE bool file_list_add(struct file_list *list, struct arena *arena, const char *folder, struct bytes name,
                            struct file_info info, struct err *err);

/* Within an attempt: writes a whole small file in place, which need not be atomic. */
MUST_USE bool link_put(struct link *link, const char *path, struct bytes content, struct err *err);
/* Within an attempt: appends a whole small file. */
MUST_USE bool link_get(struct link *link, const struct file_info *file, struct buf *content, struct err *err);

struct input *remote_open(struct store *store, const char *path, uint64_t offset, struct err *err);
struct output *remote_create(struct store *store, const char *path, struct err *err);
/* Fails if there is a file or a folder. */
MUST_USE bool remote_check_absent(struct store *store, const char *path, struct err *err);

struct claim *lease_claim(struct store *store, const char *path, struct err *err);
bool lease_check(struct store *store, struct claim *claim, struct err *err);
void lease_release(struct store *store, struct claim *claim);

#endif
