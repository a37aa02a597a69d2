#include "storage/staging.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/clock.h"
#include "base/log.h"

#define RUN_PREFIX_SIZE (sizeof STAGING_HIDDEN STAGING_RUN_SHAPE - 1)

enum { CLAIM_ATTEMPTS = 5, TURN_WAIT_MS = 30000 };

struct staging {
    struct store *store;
    const char *folder;
    char run[sizeof STAGING_RUN_SHAPE];
    struct claim *claim;

    pthread_mutex_t lock;    /* Guards the rest, and the sets' lists of files. */
    struct arena arena;      /* Has the sets. */
    struct arena file_arena; /* Has the files that are not yet published. */
    struct staged_set *first, *last;
    size_t created;
};

static struct claim *claim_run(struct staging *staging, const char *run, struct err *err)
{
    char name[sizeof STAGING_HIDDEN STAGING_RUN_SHAPE ".lock"];
    (void)snprintf(name, sizeof name, STAGING_HIDDEN "%.*s.lock", (int)strlen(STAGING_RUN_SHAPE), run);
    const char *path = path_join(&staging->arena, staging->folder, name);
    if (path)
        return staging->store->calls->claim(staging->store, path, err);
    (void)err_no_memory(err);
    return NULL;
}

const char *staging_lock_path(const char *folder, uint64_t name, struct arena *arena)
{
    const char *file = arena_printf(arena, STAGING_HIDDEN "00000000_%04x_%04x_%04x.lock", (unsigned)(name >> 48),
                                    (unsigned)(name >> 32) & 0xFFFF, (unsigned)((name >> 16) ^ name) & 0xFFFF);
    return file ? path_join(arena, folder, file) : NULL;
}

static bool is_staged_as(const struct file_info *file, const char *ending)
{
    const char *name = path_name(file->path);
    return staging_owns(name) && strcmp(strrchr(name, '.'), ending) == 0;
}

/* `files` are those of one run. It holds its claim for as long as it has hidden files, so it is dead if its claim can
 * be taken. */
static void remove_if_dead(struct staging *staging, struct file_list files)
{
    struct store *store = staging->store;
    bool has_hidden = false, has_claim = false;
    for (size_t i = 0; i < files.count; i++) {
        has_hidden |= is_staged_as(&files.items[i], ".tmp");
        has_claim |= is_staged_as(&files.items[i], ".lock");
    }
    struct err ignored;
    const char *run = path_name(files.items->path) + strlen(STAGING_HIDDEN);
    struct claim *claim = has_hidden || has_claim ? claim_run(staging, run, &ignored) : NULL;
    if (!claim)
        return;
    bool unneeded = has_hidden && !manifest_needs(store, staging->folder, run, strlen(STAGING_RUN_SHAPE));
    for (size_t i = 0; unneeded && i < files.count; i++)
        if (is_staged_as(&files.items[i], ".tmp") && store->calls->remove(store, files.items[i].path, &ignored))
            log_info("removed %s, which an earlier run left behind", files.items[i].path);
    store->calls->release(store, claim);
}

static void remove_leftovers(struct staging *staging)
{
    AUTO_LISTING listing = {.known = staging->folder};
    struct file_list hidden;
    struct err ignored;
    if (!folder_listing_get(&listing, staging->store, staging->folder, STAGING_HIDDEN, &hidden, &ignored))
        return;
    for (size_t first = 0, end; first < hidden.count; first = end) {
        const char *name = path_name(hidden.items[first].path);
        for (end = first + 1; end < hidden.count && !strncmp(path_name(hidden.items[end].path), name, RUN_PREFIX_SIZE);)
            end++;
        remove_if_dead(staging, (struct file_list){hidden.items + first, end - first});
    }
}

static void name_run(struct staging *staging)
{
    struct timespec now;
    (void)clock_gettime(CLOCK_REALTIME, &now);
    uint64_t millis = (uint64_t)(now.tv_sec * 1000 + now.tv_nsec / NANOS_PER_MILLI);
    uint32_t noise;
    if (getrandom(&noise, sizeof noise, GRND_NONBLOCK) < 0)
        noise = (uint32_t)now.tv_nsec ^ (uint32_t)getpid() << 10;
    (void)snprintf(staging->run, sizeof staging->run, "%08x_%04x_%04x_%04x", (uint32_t)(millis >> 16),
                   (uint32_t)millis & 0xFFFF, noise >> 16, noise & 0xFFFF);
}

static bool start_run(struct staging *staging, struct err *err)
{
    if (!staging->store->calls->make_folders(staging->store, staging->folder, err))
        return false;
    remove_leftovers(staging);
    /* Another run's cleaning can take a claim in the instant after it is created. */
    for (int attempt = 0; attempt < CLAIM_ATTEMPTS; attempt++) {
        name_run(staging);
        staging->claim = claim_run(staging, staging->run, err);
        if (staging->claim || err->kind != ERR_HELD)
            break;
    }
    return staging->claim != NULL;
}

struct staging *staging_begin(struct store *store, const char *folder, struct err *err)
{
    struct staging *staging = malloc(sizeof *staging);
    if (!staging) {
        (void)err_no_memory(err);
        return NULL;
    }
    *staging = (struct staging){store, folder, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (start_run(staging, err))
        return staging;
    staging_end(staging);
    return NULL;
}

struct staged_set *staging_add(struct staging *staging, const struct destination *destination, size_t id,
                               struct err *err)
{
    pthread_mutex_lock(&staging->lock);
    struct staged_set *set = ARENA_NEW(&staging->arena, struct staged_set, 1);
    if (set) {
        *set = (struct staged_set){*destination, .id = id};
        *(staging->last ? &staging->last->next : &staging->first) = set;
        staging->last = set;
    }
    pthread_mutex_unlock(&staging->lock);
    if (!set)
        (void)err_no_memory(err);
    return set;
}

/* NULL when memory runs out. */
static const struct staged_file *add_file(struct staging *staging, struct staged_set *set, struct output_name name)
{
    struct arena *arena = &staging->file_arena;
    char hidden[RUN_PREFIX_SIZE + 32];
    (void)snprintf(hidden, sizeof hidden, STAGING_HIDDEN "%s.%zu.tmp", staging->run, staging->created++);
    struct staged_file *file = ARENA_NEW(arena, struct staged_file, 1);
    if (!file)
        return NULL;
    file->hidden = path_join(arena, staging->folder, hidden);
    file->final = destination_path(&set->to, staging->run, name, arena);
    if (!file->hidden || !file->final)
        return NULL;
    *(set->last ? &set->last->next : &set->first) = file;
    return set->last = file;
}

struct output *staging_create(struct staging *staging, struct staged_set *set, struct output_name name, struct err *err)
{
    struct store *store = staging->store;
    pthread_mutex_lock(&staging->lock);
    const struct staged_file *file = add_file(staging, set, name);
    pthread_mutex_unlock(&staging->lock);
    if (!file) {
        (void)err_no_memory(err);
        return NULL;
    }
    return store->calls->create_for ? store->calls->create_for(store, file->hidden, file->final, err)
                                    : store->calls->create(store, file->hidden, err);
}

void staging_withdraw(struct staged_set *set)
{
    set->withdrawn = true;
    staged_set_discard(set);
}

/* A rename replaces a file of the same name without a trace. So where that is forbidden, runs on different machines
 * take turns between their look at the folder and their renames. On this machine the writer's own lock does that. */
static bool take_turn(struct staging *staging, struct claim **turn, struct err *err)
{
    bool needed = false;
    for (const struct staged_set *set = staging->first; set; set = set->next)
        needed |= set->to.mode == WRITE_NON_CONFLICT && set->to.naming == NAMING_EXACT;
    if (!needed || store_is_local(staging->store))
        return true;
    const char *path = staging_lock_path(staging->folder, 0, &staging->arena);
    if (!path)
        return err_no_memory(err);
    *turn = store_claim_patiently(staging->store, path, TURN_WAIT_MS, err);
    return *turn || err_wrap(err, "another run is giving its files their names");
}

bool staging_publish(struct staging *staging, const struct publish_request *request, struct err *err)
{
    struct claim *turn = NULL;
    if (!take_turn(staging, &turn, err))
        return false;
    bool published = publish_sets(staging->first, staging->folder, staging->run, request, err);
    if (turn)
        staging->store->calls->release(staging->store, turn);
    if (published)
        arena_free(&staging->file_arena);
    return published;
}

void staging_end(struct staging *staging)
{
    if (!staging)
        return;
    for (struct staged_set *set = staging->first; set; set = set->next)
        staged_set_discard(set);
    if (staging->claim)
        staging->store->calls->release(staging->store, staging->claim);
    pthread_mutex_destroy(&staging->lock);
    arena_free(&staging->file_arena);
    arena_free(&staging->arena);
    free(staging);
}
