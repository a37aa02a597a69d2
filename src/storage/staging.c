#include "storage/staging.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/bytes.h"
#include "base/clock.h"
#include "base/log.h"

#define HIDDEN ".rowferry-"
#define RUN_SHAPE "xxxxxxxx_xxxx_xxxx_xxxx"
#define UUID_SHAPE RUN_SHAPE "_xxxxxxxxxxxx"
#define HEX_SHAPE "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"

enum { CLAIM_ATTEMPTS = 5, TURN_WAIT_MS = 30000 };

struct staged_file {
    const char *hidden, *final; /* `hidden` is NULL until the file is created. */
    size_t prefix;
};

struct staging {
    struct destination to;
    char run[sizeof RUN_SHAPE];
    struct claim *claim;
    pthread_mutex_t lock; /* Guards the arena and the files. */
    struct arena arena;
    struct staged_file *files; /* By index; zeroed where none was created. */
    size_t count;
    bool renaming, published;
};

/* How a name in the folder relates to a destination. */
enum relation { UNRELATED, OWN_OUTPUT, SAME_START };

static const char *const shapes[] = {[NAMING_UUID] = "__" UUID_SHAPE,
                                     [NAMING_HEX] = "__" HEX_SHAPE,
                                     [NAMING_SHORT_HEX] = "_" HEX_SHAPE,
                                     [NAMING_EXACT] = ""};

static bool starts_with_shape(const char *text, const char *shape)
{
    for (; *shape; text++, shape++)
        if (*shape == 'x' ? hex_value(*text) < 0 : *text != *shape)
            return false;
    return true;
}

bool staging_owns(const char *name)
{
    return starts_with_shape(name, HIDDEN RUN_SHAPE ".") || starts_with_shape(name, HIDDEN HEX_SHAPE ".new");
}

/* The objects "t.csv" and "t.0131.csv" have the same prefix, so the extension tells them apart. `tail` is what follows
 * the digits, and a label in it may hold dots. */
static bool has_extension(const char *tail, const char *extension)
{
    size_t size = strlen(tail), wanted = strlen(extension);
    if (*tail == '_' && !starts_with_shape(tail, "_xxxx."))
        return size >= wanted && strcmp(tail + size - wanted, extension) == 0;
    return strcmp(strchrnul(tail, '.'), extension) == 0;
}

static bool is_part(const struct destination *to, const char *name)
{
    const char *shape = shapes[NAMING_UUID];
    return to->with_parts && starts_with(name, to->prefix) && starts_with_shape(name + strlen(to->prefix), shape) &&
           strcmp(name + strlen(to->prefix) + strlen(shape), to->suffix) == 0;
}

static enum relation relation_to(const struct destination *to, const struct file_info *file)
{
    const char *name = path_name(file->path);
    if (to->prefixes) {
        struct destination one = *to;
        enum relation closest = UNRELATED;
        one.prefixes = NULL;
        for (size_t i = 0; i < to->prefix_count && closest != OWN_OUTPUT; i++) {
            one.prefix = to->prefixes[i];
            enum relation relation = one.prefix ? relation_to(&one, file) : UNRELATED;
            closest = relation == UNRELATED ? closest : relation;
        }
        return closest;
    }
    if (is_part(to, name))
        return OWN_OUTPUT;
    if (to->scope == SCOPE_FOLDER && !staging_owns(name))
        return file->kind == FILE_FOLDER ? SAME_START : OWN_OUTPUT;
    if (!starts_with(name, to->prefix) || staging_owns(name))
        return UNRELATED;
    const char *rest = name + strlen(to->prefix), *shape = shapes[to->naming];
    /* A file with an exact name is replaced by the rename, and needs no removal. */
    if (to->naming == NAMING_EXACT)
        return strcmp(rest, to->suffix) == 0 && to->mode == WRITE_NON_CONFLICT ? SAME_START : UNRELATED;
    /* The output of "t10" or of "t1__a" is not that of "t1". */
    for (const char *c = name; *c; c++)
        if (c != rest && starts_with_shape(c, shape) && !starts_with_shape(rest, shape))
            return UNRELATED;
    bool own = to->naming == NAMING_SHORT_HEX
                   ? starts_with_shape(rest, shape) && has_extension(rest + strlen(shape), to->suffix)
                   : starts_with(rest, "__");
    if (own && file->kind != FILE_FOLDER)
        return OWN_OUTPUT;
    return to->scope == SCOPE_OWN_FILES ? UNRELATED : SAME_START;
}

bool staging_check_conflicts(const struct destination *to, struct file_list entries, struct err *err)
{
    for (size_t i = 0; to->mode == WRITE_NON_CONFLICT && i < entries.count; i++)
        if (relation_to(to, &entries.items[i]) != UNRELATED)
            return err_set(err, ERR_FATAL, "%s exists, and writeMode is nonConflict: %s", entries.items[i].path,
                           to->with_parts ? "remove it, or replace it with truncate (for copy, --mode replace)"
                                          : "remove it, or choose another fileName");
    return true;
}

static bool is_output(const struct destination *to, const struct file_info *file)
{
    const char *name = path_name(file->path);
    if (to->naming == NAMING_EXACT)
        return is_part(to, name) ||
               (starts_with(name, to->prefix) && strcmp(name + strlen(to->prefix), to->suffix) == 0);
    /* What Hive keeps beside the data would be overwritten too, but it holds no rows. */
    return relation_to(to, file) == OWN_OUTPUT &&
           (to->scope != SCOPE_FOLDER || *to->prefix == *name || !strchr("._", *name));
}

bool staging_list_output(const struct destination *destination, struct arena *arena, struct file_list *files,
                         struct err *err)
{
    struct store *store = destination->store;
    struct file_info folder;
    struct file_list entries = {0};
    if (!store->calls->stat(store, destination->folder, &folder, err) ||
        (folder.kind != FILE_MISSING && !store->calls->list(store, destination->folder, arena, &entries, err)))
        return false;
    *files = (struct file_list){entries.items, 0};
    for (size_t i = 0; i < entries.count; i++)
        if (entries.items[i].kind == FILE_REGULAR && is_output(destination, &entries.items[i]))
            files->items[files->count++] = entries.items[i];
    return true;
}

bool staging_look(const struct destination *destination, struct arena *arena, struct file_list *entries,
                  struct err *err)
{
    struct store *store = destination->store;
    struct file_info folder;
    if (!store->calls->check_writable(store, destination->folder, err) ||
        !store->calls->stat(store, destination->folder, &folder, err))
        return false;
    *entries = (struct file_list){0};
    return folder.kind == FILE_MISSING || destination->mode == WRITE_APPEND ||
           store->calls->list(store, destination->folder, arena, entries, err);
}

bool staging_check(const struct destination *destination, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct file_list entries;
    return staging_look(destination, &arena, &entries, err) && staging_check_conflicts(destination, entries, err);
}

static struct claim *claim_run(struct staging *staging, const char *run, struct err *err)
{
    char name[sizeof HIDDEN RUN_SHAPE ".lock"];
    (void)snprintf(name, sizeof name, HIDDEN "%.*s.lock", (int)strlen(RUN_SHAPE), run);
    const char *path = path_join(&staging->arena, staging->to.folder, name);
    if (path)
        return staging->to.store->calls->claim(staging->to.store, path, err);
    (void)err_no_memory(err);
    return NULL;
}

const char *staging_lock_path(const struct destination *destination, uint64_t name, struct arena *arena)
{
    const char *file = arena_printf(arena, HIDDEN "00000000_%04x_%04x_%04x.lock", (unsigned)(name >> 48),
                                    (unsigned)(name >> 32) & 0xFFFF, (unsigned)((name >> 16) ^ name) & 0xFFFF);
    return file ? path_join(arena, destination->folder, file) : NULL;
}

/* Removes the hidden files of dead runs. A run holds its claim for as long as it has hidden files, so a run whose claim
 * can be taken is dead. */
static void remove_leftovers(struct staging *staging)
{
    struct store *store = staging->to.store;
    AUTO_ARENA arena = {0};
    struct file_list entries;
    struct err ignored;
    if (!store->calls->list(store, staging->to.folder, &arena, &entries, &ignored))
        return;
    const char *live = ""; /* Asking about a remote claim is slow, and a run's files are mostly listed together. */
    for (size_t i = 0; i < entries.count; i++) {
        const char *path = entries.items[i].path, *name = path_name(path);
        if (strncmp(name, live, strlen(HIDDEN RUN_SHAPE)) == 0)
            continue;
        bool hidden = staging_owns(name) && strcmp(strrchr(name, '.'), ".tmp") == 0;
        bool of_run = hidden || (staging_owns(name) && strcmp(strrchr(name, '.'), ".lock") == 0);
        struct claim *claim = of_run ? claim_run(staging, name + strlen(HIDDEN), &ignored) : NULL;
        if (!claim) {
            live = of_run ? name : live;
            continue;
        }
        if (hidden && !manifest_needs(store, staging->to.folder, name) && store->calls->remove(store, path, &ignored))
            log_info("removed %s, which a killed run left behind", path);
        store->calls->release(store, claim);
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
    if (!staging->to.store->calls->make_folders(staging->to.store, staging->to.folder, err))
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

struct staging *staging_begin(const struct destination *destination, struct err *err)
{
    struct staging *staging = malloc(sizeof *staging);
    if (!staging) {
        (void)err_no_memory(err);
        return NULL;
    }
    *staging = (struct staging){.to = *destination, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (start_run(staging, err))
        return staging;
    staging_end(staging);
    return NULL;
}

static const char *final_path(struct staging *staging, size_t prefix, size_t number, const char *label)
{
    const struct destination *to = &staging->to;
    const char *shape = shapes[to->naming];
    char digits[sizeof UUID_SHAPE + 8], middle[sizeof "__" UUID_SHAPE] = "";
    (void)snprintf(digits, sizeof digits, "%s%012zu", staging->run, number);
    const char *digit = digits;
    for (size_t i = 0; shape[i]; i++) {
        digit += shape[i] == 'x' && *digit == '_';
        middle[i] = *(shape[i] == 'x' ? digit++ : &shape[i]);
    }
    const char *name = arena_printf(&staging->arena, "%s%s%s%s", to->prefixes ? to->prefixes[prefix] : to->prefix,
                                    middle, label, to->suffix);
    return name ? path_join(&staging->arena, to->folder, name) : NULL;
}

/* NULL when memory runs out. */
static struct staged_file *file_at(struct staging *staging, size_t index)
{
    for (; staging->count <= index; staging->count++) {
        struct staged_file *grown = arena_grow(&staging->arena, staging->files, staging->count, sizeof *grown);
        if (!grown)
            return NULL;
        staging->files = grown;
    }
    return &staging->files[index];
}

bool staging_label(struct staging *staging, size_t index, size_t prefix, size_t number, const char *label,
                   struct err *err)
{
    (void)pthread_mutex_lock(&staging->lock);
    struct staged_file *file = file_at(staging, index);
    bool named = file && (file->final = final_path(staging, prefix, number, label));
    if (named)
        file->prefix = prefix;
    (void)pthread_mutex_unlock(&staging->lock);
    return named || err_no_memory(err);
}

bool staging_drop(struct staging *staging, size_t index, bool *dropped, struct err *err)
{
    (void)pthread_mutex_lock(&staging->lock);
    const char *path = index < staging->count ? staging->files[index].hidden : NULL;
    if (path)
        staging->files[index].hidden = NULL;
    (void)pthread_mutex_unlock(&staging->lock);
    *dropped = path != NULL;
    return !path || staging->to.store->calls->remove(staging->to.store, path, err);
}

bool staging_spare(struct staging *staging, size_t prefix, struct err *err)
{
    bool dropped;
    staging->to.prefixes[prefix] = NULL;
    for (size_t i = 0; i < staging->count; i++)
        if (staging->files[i].prefix == prefix && !staging_drop(staging, i, &dropped, err))
            return false;
    return true;
}

/* Its `hidden` is NULL when memory runs out. */
static struct staged_file register_file(struct staging *staging, size_t index)
{
    struct staged_file *file = file_at(staging, index);
    const char *folder = path_join(&staging->arena, staging->to.folder, "");
    if (!file || !folder || (!file->final && !(file->final = final_path(staging, 0, index, ""))))
        return (struct staged_file){0};
    file->hidden = arena_printf(&staging->arena, "%s" HIDDEN "%s.%zu.tmp", folder, staging->run, index);
    return *file;
}

struct output *staging_create(struct staging *staging, size_t index, struct err *err)
{
    struct store *store = staging->to.store;
    bool again;
    if (!staging_drop(staging, index, &again, err))
        return NULL;
    (void)pthread_mutex_lock(&staging->lock);
    struct staged_file file = register_file(staging, index);
    (void)pthread_mutex_unlock(&staging->lock);
    if (!file.hidden) {
        (void)err_no_memory(err);
        return NULL;
    }
    return store->calls->create_for ? store->calls->create_for(store, file.hidden, file.final, err)
                                    : store->calls->create(store, file.hidden, err);
}

static bool remove_replaced(const struct destination *to, struct file_list before, struct err *err)
{
    size_t removed = 0;
    for (size_t i = 0; i < before.count; i++) {
        enum relation relation = relation_to(to, &before.items[i]);
        if (relation == SAME_START && to->scope == SCOPE_FOLDER)
            log_warn("%s is kept: overwrite removes only files", before.items[i].path);
        else if (relation == SAME_START)
            log_warn("%s is kept: truncate removes only files called %s%s*%s", before.items[i].path, to->prefix,
                     to->naming == NAMING_SHORT_HEX ? "_<32 digits>" : "__",
                     to->naming == NAMING_SHORT_HEX ? to->suffix : "");
        if (relation == OWN_OUTPUT && !to->store->calls->remove(to->store, before.items[i].path, err))
            return err_wrap(err, "the new files are in place, but old ones are still beside them");
        removed += relation == OWN_OUTPUT;
    }
    return removed == 0 || to->store->calls->sync_folder(to->store, to->folder, err);
}

/* Fails if another run has published here at the same time. Each may have listed the folder before the other's renames,
 * so whichever looks last finds the other's files. */
static bool check_alone(struct staging *staging, struct err *err)
{
    const struct destination *to = &staging->to;
    char digits[sizeof staging->run] = "", *end = digits;
    for (const char *c = staging->run; *c; c++)
        if (*c != '_')
            *end++ = *c;
    struct file_list files;
    if (!to->store->calls->list(to->store, to->folder, &staging->arena, &files, err))
        return err_wrap(err, "the new files are in place, but could not be checked");
    for (size_t i = 0; i < files.count; i++) {
        const struct file_info *file = &files.items[i];
        const char *name = path_name(file->path);
        bool own = strstr(name, staging->run) || strstr(name, digits);
        if (!own && relation_to(to, file) == OWN_OUTPUT && is_output(to, file))
            return err_set(err, ERR_FATAL,
                           "another run has put %s beside the new files at the same time, so rows may be there twice; "
                           "replace them all with one run",
                           file->path);
    }
    return true;
}

static bool commit(struct staging *staging, struct file_list before, struct state_store *manifest, const char *state,
                   struct err *err)
{
    struct file_move *moves = ARENA_NEW(&staging->arena, struct file_move, staging->count + before.count);
    if (!moves)
        return err_no_memory(err);
    size_t count = 0;
    for (size_t i = 0; i < staging->count; i++)
        if (staging->files[i].hidden)
            moves[count++] = (struct file_move){staging->files[i].hidden, staging->files[i].final};
    for (size_t i = 0; staging->to.mode == WRITE_TRUNCATE && i < before.count; i++)
        if (relation_to(&staging->to, &before.items[i]) == OWN_OUTPUT)
            moves[count++] = (struct file_move){before.items[i].path, NULL};
    /* Even a commit that fails may have taken effect, so the files stay for the next run to publish or remove. */
    staging->published = true;
    return manifest_commit(manifest, state, moves, count, err);
}

static bool publish(struct staging *staging, struct state_store *manifest, const char *state, struct err *err)
{
    const struct destination *to = &staging->to;
    struct store *store = to->store;
    /* Listed before the renames, so that two runs at once can never remove each other's files. */
    struct file_list before = {0};
    if (to->mode != WRITE_APPEND && !store->calls->list(store, to->folder, &staging->arena, &before, err))
        return false;
    if (!staging_check_conflicts(to, before, err) || (manifest && !commit(staging, before, manifest, state, err)))
        return false;
    staging->renaming = true;
    for (size_t i = 0; i < staging->count; i++) {
        const struct staged_file *file = &staging->files[i];
        if (file->hidden && !store->calls->rename(store, file->hidden, file->final, err))
            return false;
    }
    if (!store->calls->sync_folder(store, to->folder, err))
        return false;
    staging->published = true;
    if (to->mode == WRITE_TRUNCATE && !remove_replaced(to, before, err))
        return false;
    return to->mode == WRITE_APPEND || check_alone(staging, err);
}

/* A rename replaces a file of the same name without a trace. So where that is forbidden, runs on different machines
 * take turns between their look at the folder and their renames. On this machine the writer's own lock does that. */
bool staging_publish(struct staging *staging, struct state_store *manifest, const char *state, struct err *err)
{
    const struct destination *to = &staging->to;
    if (to->mode != WRITE_NON_CONFLICT || to->naming != NAMING_EXACT || store_is_local(to->store))
        return publish(staging, manifest, state, err);
    const char *path = staging_lock_path(to, 0, &staging->arena);
    if (!path)
        return err_no_memory(err);
    struct claim *turn = store_claim_patiently(to->store, path, TURN_WAIT_MS, err);
    if (!turn)
        return err_wrap(err, "another run is giving its files their names");
    bool published = publish(staging, manifest, state, err);
    to->store->calls->release(to->store, turn);
    return published;
}

void staging_end(struct staging *staging)
{
    if (!staging)
        return;
    struct store *store = staging->to.store;
    for (size_t i = 0; !staging->published && i < staging->count; i++) {
        const struct staged_file *file = &staging->files[i];
        struct err why;
        if (file->hidden && (!store->calls->remove(store, file->hidden, &why) ||
                             (staging->renaming && staging->to.naming != NAMING_EXACT &&
                              !store->calls->remove(store, file->final, &why))))
            log_warn("%s", why.text);
    }
    if (staging->claim)
        store->calls->release(store, staging->claim);
    (void)pthread_mutex_destroy(&staging->lock);
    arena_free(&staging->arena);
    free(staging);
}
