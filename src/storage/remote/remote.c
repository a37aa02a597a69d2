/* A store's calls on names and folders, made of a protocol's single attempts. */
#include "storage/remote/remote.h"
#include "codec/hash.h"

#include <stdlib.h>

enum { LARGEST_SMALL_FILE = 16 << 20, SHORTEST_LEASE_MS = 2000 };

bool file_list_add(struct file_list *list, struct arena *arena, const char *folder, struct bytes name,
                   struct file_info info, struct err *err)
{
    if (bytes_is(name, ".") || bytes_is(name, ".."))
        return true;
    if (name.size == 0 || memchr(name.data, '/', name.size) || memchr(name.data, '\0', name.size))
        return err_set(err, ERR_FATAL, "the server lists \"%.*s\", which is no name of a file", BYTES_ARGS(name));
    const char *copy = arena_copy(arena, name.data, name.size);
    info.path = copy ? path_join(arena, folder, copy) : NULL;
    list->items = arena_grow(arena, list->items, list->count, sizeof *list->items);
    if (!info.path || !list->items)
        return err_no_memory(err);
    list->items[list->count++] = info;
    return true;
}

bool link_put(struct link *link, const char *path, struct bytes content, struct err *err)
{
    const struct protocol *protocol = link->remote->protocol;
    if (protocol->put)
        return protocol->put(link, path, content, NULL, err);
    if (!protocol->upload(link, path, UPLOAD_REPLACE, 0, err))
        return false;
    if (!protocol->send(link, content, err))
        return false;
    return protocol->end_upload(link, err);
}

bool link_get(struct link *link, const struct file_info *file, struct buf *content, struct err *err)
{
    enum { STEP = 16 << 10 };
    const struct protocol *protocol = link->remote->protocol;
    if (!protocol->download(link, file, 0, TO_THE_END, err))
        return false;
    for (size_t got = 1; got > 0; content->size += got) {
        char *end = buf_reserve(content, STEP);
        if (!end || content->size > LARGEST_SMALL_FILE)
            return err_set(err, ERR_FATAL, "it is too large");
        if (!protocol->receive(link, end, STEP, &got, err))
            return false;
    }
    return true;
}

static bool remote_stat(struct store *store, const char *path, struct file_info *info, struct err *err)
{
    struct attempt attempt = ATTEMPT((struct remote *)store, "look at", path, err);
    while (attempt_next(&attempt))
        attempt.ok = attempt.remote->protocol->stat(attempt.link, path, info, err);
    return attempt.ok;
}

bool remote_check_absent(struct store *store, const char *path, struct err *err)
{
    struct file_info info = {0};
    if (!remote_stat(store, path, &info, err))
        return false;
    return info.kind == FILE_MISSING ||
           err_set(err, ERR_FATAL, "cannot create %s%s%s: it exists", PATH_ARGS((struct remote *)store, path));
}

static bool remote_list(struct store *store, const char *folder, struct arena *arena, struct file_list *list,
                        struct err *err)
{
    struct attempt attempt = ATTEMPT((struct remote *)store, "list", folder, err);
    while (attempt_next(&attempt)) {
        *list = (struct file_list){0};
        attempt.ok = attempt.remote->protocol->list(attempt.link, folder, arena, list, err);
    }
    return attempt.ok;
}

static bool check_nearest(struct link *link, const char *folder, struct err *err)
{
    const struct protocol *protocol = link->remote->protocol;
    AUTO_ARENA arena = {0};
    for (;;) {
        struct file_info info;
        if (!protocol->stat(link, folder, &info, err))
            return false;
        if (!protocol->make_folder)
            return true;
        if (info.kind == FILE_FOLDER)
            return !protocol->check_access || protocol->check_access(link, folder, err);
        const char *parent = path_parent(&arena, folder);
        if (!parent)
            return err_no_memory(err);
        if (info.kind != FILE_MISSING || strcmp(parent, folder) == 0)
            return err_set(err, ERR_FATAL, "%s is not a folder", folder);
        folder = parent;
    }
}

static bool remote_check_writable(struct store *store, const char *folder, struct err *err)
{
    struct attempt attempt = ATTEMPT((struct remote *)store, "write into", folder, err);
    while (attempt_next(&attempt))
        attempt.ok = check_nearest(attempt.link, folder, err);
    return attempt.ok;
}

static bool make_with_parents(struct link *link, const char *folder, struct err *err)
{
    const struct protocol *protocol = link->remote->protocol;
    AUTO_ARENA arena = {0};
    struct file_info info;
    if (!protocol->stat(link, folder, &info, err))
        return false;
    if (info.kind == FILE_FOLDER)
        return true;
    for (const char *name = folder + strspn(folder, "/"); *name; name += strspn(name, "/")) {
        name += strcspn(name, "/");
        const char *path = arena_copy(&arena, folder, (size_t)(name - folder));
        if (!(path || err_no_memory(err)) || !protocol->stat(link, path, &info, err))
            return false;
        if (info.kind == FILE_FOLDER || protocol->make_folder(link, path, err))
            continue;
        /* Another run may have made it just now. */
        struct err ignored;
        if (err->kind != ERR_FATAL || !protocol->stat(link, path, &info, &ignored) || info.kind != FILE_FOLDER)
            return false;
    }
    return true;
}

static bool remote_make_folders(struct store *store, const char *folder, struct err *err)
{
    struct attempt attempt = ATTEMPT((struct remote *)store, "make the folder", folder, err);
    if (!attempt.remote->protocol->make_folder)
        return true;
    while (attempt_next(&attempt))
        attempt.ok = make_with_parents(attempt.link, folder, err);
    return attempt.ok;
}

/* Servers answer a rename or a removal only once it is done, and offer nothing more. */
static bool remote_sync_folder(struct store *store, const char *folder, struct err *err)
{
    (void)store, (void)folder, (void)err;
    return true;
}

static bool try_rename(const struct attempt *attempt, const char *from, const char *to, bool replace)
{
    const struct protocol *protocol = attempt->remote->protocol;
    struct file_info source, target;
    /* An earlier attempt may have succeeded, and only its answer been lost. */
    if (attempt->retry.failures > 0) {
        if (!protocol->stat(attempt->link, from, &source, attempt->err) ||
            !protocol->stat(attempt->link, to, &target, attempt->err))
            return false;
        if (source.kind == FILE_MISSING && target.kind != FILE_MISSING)
            return true;
    }
    return protocol->rename(attempt->link, from, to, replace, attempt->err);
}

static bool move(struct store *store, const char *from, const char *to, bool replace, struct err *err)
{
    struct attempt attempt = ATTEMPT((struct remote *)store, replace ? "rename a file to" : "create", to, err);
    while (attempt_next(&attempt))
        attempt.ok = try_rename(&attempt, from, to, replace);
    return attempt.ok;
}

static bool remote_rename(struct store *store, const char *from, const char *to, struct err *err)
{
    return move(store, from, to, true, err);
}

static bool remote_remove(struct store *store, const char *path, struct err *err)
{
    struct attempt attempt = ATTEMPT((struct remote *)store, "remove", path, err);
    attempt.cleans_up = true;
    while (attempt_next(&attempt))
        attempt.ok = attempt.remote->protocol->remove(attempt.link, path, err);
    return attempt.ok;
}

static bool remote_put_new(struct store *store, const char *path, struct bytes content, struct err *err)
{
    struct attempt attempt = ATTEMPT((struct remote *)store, "create", path, err);
    const struct protocol *protocol = attempt.remote->protocol;
    AUTO_ARENA arena = {0};
    const char *temporary = path_temporary(&arena, path);
    if (!temporary)
        return err_no_memory(err);
    while (attempt_next(&attempt))
        attempt.ok = protocol->put ? protocol->put(attempt.link, path, content, path_name(temporary), err)
                                   : link_put(attempt.link, temporary, content, err);
    if (protocol->put)
        return attempt.ok;
    if (attempt.ok && move(store, temporary, path, false, err))
        return true;
    struct err ignored;
    if (attempt.ok || err->kind == ERR_CANCELLED)
        (void)remote_remove(store, temporary, &ignored);
    return false;
}

static void remote_inspect(struct store *store)
{
    struct remote *remote = (struct remote *)store;
    if (remote->protocol->inspect)
        remote->protocol->inspect(remote);
}

static void remote_close(struct store *store)
{
    struct remote *remote = (struct remote *)store;
    while (remote->idle) {
        struct link *link = remote->idle;
        remote->idle = link->next;
        link_close(link);
    }
    if (remote->protocol->close)
        remote->protocol->close(remote);
    pthread_mutex_destroy(&remote->lock);
    arena_free(&remote->arena);
    free(remote);
}

void remote_identify(struct remote *remote, const char *detail)
{
    remote->store.identity = hash_more(hash_bytes(bytes_of(remote->name)), bytes_of(detail ? detail : ""));
}

void *remote_new(size_t size, const struct protocol *protocol, const struct network_config *network,
                 const struct host *host, struct err *err)
{
    if (network->lease_ms < SHORTEST_LEASE_MS) {
        (void)host_refuse(host, "leaseTimeout", err, "expected at least %d seconds", SHORTEST_LEASE_MS / 1000);
        return NULL;
    }
    struct remote *remote = calloc(1, size);
    if (!remote) {
        (void)err_no_memory(err);
        return NULL;
    }
    remote->calls = (struct store_calls){
        .stat = remote_stat,
        .list = remote_list,
        .open = remote_open,
        .create = remote_create,
        .put_new = remote_put_new,
        .check_writable = remote_check_writable,
        .make_folders = remote_make_folders,
        .sync_folder = remote_sync_folder,
        .rename = remote_rename,
        .remove = remote_remove,
        .claim = lease_claim,
        .check_claim = lease_check,
        .release = lease_release,
        .inspect = remote_inspect,
        .close = remote_close,
    };
    remote->store = (struct store){.calls = &remote->calls, .host = host};
    remote->protocol = protocol;
    remote->network = *network;
    pthread_mutex_init(&remote->lock, NULL);
    return remote;
}
