#include "storage/manifest.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/json/write.h"
#include "base/log.h"
#include "codec/hash.h"

#define ENDING ".state"

/* Version 1 has only moves within the folder, and is written where that is enough. */
enum { MANIFEST_VERSION = 2, LARGEST_MANIFEST = 256 << 20 };

struct manifest {
    struct state_store base;
    struct store *store;
    struct arena arena;
    const char *folder, *job;
    const char *path, *draft, *lock_path;
    struct claim *claim;
};

/* `*content` is NULL if there is no such file. */
static bool read_file(struct store *store, const char *path, struct arena *arena, struct json **content,
                      struct err *err)
{
    struct file_info info;
    *content = NULL;
    if (!store->calls->stat(store, path, &info, err))
        return false;
    if (info.kind == FILE_MISSING)
        return true;
    char *text = info.size <= LARGEST_MANIFEST ? arena_bytes(arena, info.size + 1) : NULL;
    if (!text)
        return err_set(err, ERR_FATAL, "%s is too large for a manifest", path);
    size_t size = 0;
    struct input *input = store->calls->open(store, path, 0, err);
    bool ok = input && input_fill(input, text, info.size, &size, err);
    input_close(input);
    return ok && ((*content = json_parse(arena, (struct bytes){text, size}, JSON_STRICT, err)) ||
                  err_wrap(err, "%s is damaged", path));
}

/* A lease can run out while its holder is frozen. */
static bool still_locked(struct manifest *manifest, struct err *err)
{
    struct store *store = manifest->store;
    return !manifest->claim || !store->calls->check_claim || store->calls->check_claim(store, manifest->claim, err);
}

static const char *relative(const struct manifest *manifest, const char *path)
{
    path += strlen(manifest->folder);
    return path + strspn(path, "/");
}

static int version_for(const struct manifest *manifest, const struct file_move *moves, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strchr(relative(manifest, moves[i].to ? moves[i].to : moves[i].from), '/'))
            return MANIFEST_VERSION;
    return 1;
}

static bool write_file(struct manifest *manifest, const char *document, const struct file_move *moves, size_t count,
                       struct err *err)
{
    struct store *store = manifest->store;
    AUTO_BUF text = {0};
    struct json_writer json = json_compact(&text);
    json_begin_object(&json, NULL);
    json_put_int(&json, "version", version_for(manifest, moves, count));
    json_put_string(&json, "job", manifest->job);
    json_put_raw(&json, "state", document);
    json_begin_array(&json, "moves");
    for (size_t i = 0; i < count; i++) {
        json_begin_object(&json, NULL);
        json_put_string(&json, "from", relative(manifest, moves[i].from));
        if (moves[i].to)
            json_put_string(&json, "to", relative(manifest, moves[i].to));
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
    buf_add_char(&text, '\n');
    if (!buf_ok(&text, err) || !still_locked(manifest, err) || !store->calls->remove(store, manifest->draft, err))
        return false;
    struct output *output = store->calls->create(store, manifest->draft, err);
    bool written = output && output->calls->write(output, buf_bytes(&text), err) && output->calls->finish(output, err);
    output_close(output);
    if (!written)
        return false;
    if (!still_locked(manifest, err))
        return false;
    if (!store->calls->rename(store, manifest->draft, manifest->path, err))
        return false;
    return store->calls->sync_folder(store, manifest->folder, err);
}

static const char *path_in(struct manifest *manifest, const char *name)
{
    for (struct bytes rest = bytes_of(name ? name : ""), part; bytes_next_part(&rest, '/', &part);)
        if (bytes_is(part, ".."))
            return NULL;
    return name && *name && *name != '/' ? path_join(&manifest->arena, manifest->folder, name) : NULL;
}

static bool move_file(struct manifest *manifest, const char *from, const char *to, struct err *err)
{
    struct store *store = manifest->store;
    const char *changed = to ? to : from, *folder = path_parent(&manifest->arena, changed);
    bool below = strchr(relative(manifest, changed), '/');
    if (!folder)
        return err_no_memory(err);
    if (to && below && !store->calls->make_folders(store, folder, err))
        return false;
    if (!(to ? store->calls->rename(store, from, to, err) : store->calls->remove(store, from, err)))
        return false;
    return !below || store->calls->sync_folder(store, folder, err);
}

static bool make_move(struct manifest *manifest, const struct json *move, struct err *err)
{
    struct store *store = manifest->store;
    const char *from = path_in(manifest, json_get_string(move, "from"));
    const char *to = path_in(manifest, json_get_string(move, "to"));
    struct file_info info;
    if (!from || (json_get(move, "to") && !to))
        return err_set(err, ERR_FATAL, "%s is damaged: it names a file outside its folder", manifest->path);
    if (!store->calls->stat(store, from, &info, err))
        return false;
    if (info.kind == FILE_MISSING)
        return true;
    log_info("completing the last run: %s %s", to ? "publishing" : "removing", to ? to : from);
    return move_file(manifest, from, to, err);
}

static bool read_own(struct manifest *manifest, struct json **content, struct err *err)
{
    if (!read_file(manifest->store, manifest->path, &manifest->arena, content, err))
        return false;
    int64_t version = json_get_int(*content, "version", 0);
    return !*content || (version >= 1 && version <= MANIFEST_VERSION) ||
           err_set(err, ERR_CONFIG, "%s has format version %" PRId64 ", and this release reads only up to %d",
                   manifest->path, version, MANIFEST_VERSION);
}

static bool lock(struct state_store *self, struct err *err)
{
    struct manifest *manifest = (struct manifest *)self;
    struct store *store = manifest->store;
    struct json *content;
    if (!store->calls->make_folders(store, manifest->folder, err) ||
        !(manifest->claim = store_claim_patiently(store, manifest->lock_path, STATE_LOCK_WAIT_MS, err)))
        return false;
    /* A manifest that cannot be parsed has no moves to finish. `load` refuses it, and a reset replaces it. */
    if (!read_own(manifest, &content, err))
        return err->kind == ERR_CONFIG && !content;
    const struct json *moves = json_get(content, "moves");
    for (size_t i = 0; moves && i < moves->count; i++)
        if (!make_move(manifest, &moves->items[i], err))
            return false;
    return !moves || moves->count == 0 || store->calls->sync_folder(store, manifest->folder, err);
}

static bool load(struct state_store *self, struct err *err)
{
    struct manifest *manifest = (struct manifest *)self;
    struct json *content;
    self->saved = (struct saved_state){0};
    if (!read_own(manifest, &content, err))
        return false;
    const struct json *state = json_get(content, "state");
    return !content || (state ? (self->saved.document = json_keep(state, &manifest->arena, err)) != NULL
                              : err_set(err, ERR_CONFIG, "%s is damaged", manifest->path));
}

static bool end_run(struct state_store *self, const char *document, struct err *err)
{
    struct manifest *manifest = (struct manifest *)self;
    if (!document)
        return manifest->store->calls->remove(manifest->store, manifest->path, err) &&
               manifest->store->calls->sync_folder(manifest->store, manifest->folder, err);
    return write_file(manifest, document, NULL, 0, err);
}

static bool begin_run(struct state_store *self, const char *document, size_t splits, struct err *err)
{
    (void)splits;
    return (self->saved.document && strcmp(self->saved.document, document) == 0) || end_run(self, document, err);
}

/* Files appear all at once, so a split has no progress to record before that. */
static bool record(struct state_store *self, int64_t item, const char *text, struct err *err)
{
    (void)item, (void)text;
    return err_set(err, ERR_FATAL, "%s keeps no records of splits", self->place);
}

static void close_manifest(struct state_store *self)
{
    struct manifest *manifest = (struct manifest *)self;
    if (manifest->claim)
        manifest->store->calls->release(manifest->store, manifest->claim);
    arena_free(&manifest->arena);
    free(manifest);
}

struct state_store *manifest_open(struct store *store, const char *folder, const char *job, struct err *err)
{
    static const struct state_calls calls = {.lock = lock,
                                             .load = load,
                                             .begin_run = begin_run,
                                             .record = record,
                                             .end_run = end_run,
                                             .close = close_manifest};
    struct manifest *manifest = malloc(sizeof *manifest);
    if (!manifest) {
        (void)err_no_memory(err);
        return NULL;
    }
    *manifest = (struct manifest){.base.calls = &calls, .store = store, .folder = folder, .job = job};
    /* The name has the shape of a staged file's, which readers pass over. */
    uint64_t hash = hash_bytes(bytes_of(job));
    const char *start = path_join(&manifest->arena, folder, ".rowferry-");
    const char *path = start ? arena_printf(&manifest->arena, "%s%08" PRIx64 "_%04" PRIx64 "_%04" PRIx64 "_0000" ENDING,
                                            start, hash >> 32, hash >> 16 & 0xFFFF, hash & 0xFFFF)
                             : NULL;
    manifest->base.place = manifest->path = path;
    if (path && (manifest->draft = arena_printf(&manifest->arena, "%s-draft", path)) &&
        (manifest->lock_path = arena_printf(&manifest->arena, "%s-lock", path)))
        return &manifest->base;
    (void)err_no_memory(err);
    close_manifest(&manifest->base);
    return NULL;
}

bool manifest_commit(struct state_store *manifest, const char *document, const struct file_move *moves, size_t count,
                     struct err *err)
{
    return write_file((struct manifest *)manifest, document, moves, count, err);
}

bool manifest_needs(struct store *store, const char *folder, const char *run, size_t size)
{
    AUTO_ARENA arena = {0};
    struct file_list entries;
    struct err err = {0};
    if (!store->calls->list(store, folder, &arena, &entries, &err))
        return true;
    for (size_t i = 0; i < entries.count; i++) {
        const char *other = path_name(entries.items[i].path), *ending = strrchr(other, '.');
        struct json *content;
        if (!starts_with(other, ".rowferry-") || strcmp(ending, ENDING) != 0)
            continue;
        if (!read_file(store, entries.items[i].path, &arena, &content, &err))
            return true;
        const struct json *moves = json_get(content, "moves");
        for (size_t k = 0; moves && k < moves->count; k++) {
            const char *from = json_get_string(&moves->items[k], "from");
            if (from && memmem(from, strlen(from), run, size))
                return true;
        }
    }
    return false;
}
