#include "storage/publishing.h"

#include "base/buf.h"
#include "base/log.h"

struct publishing {
    struct staged_set *sets;
    const char *folder, *run;
    const struct publish_request *request;
    struct arena arena;
    struct folder_listing listing;
    bool committed;     /* The manifest names the files, so the next run publishes those that are left. */
    const char *synced; /* The folder that this step has synced last. */
};

typedef bool publishing_step(struct publishing *publishing, struct staged_set *set, struct err *err);

void staged_set_discard(struct staged_set *set)
{
    struct store *store = set->to.store;
    for (const struct staged_file *file = set->first; file; file = file->next) {
        struct err why;
        if (!store->calls->remove(store, file->hidden, &why) ||
            (file->renamed && set->to.naming != NAMING_EXACT && !store->calls->remove(store, file->final, &why)))
            log_warn("%s", why.text);
    }
    set->first = set->last = NULL;
}

/* After a commit the files go back to their hidden names, and stay: should the run die before it has saved other
 * progress, the next one must be able to publish them. */
static bool hide_again(struct staged_set *set)
{
    struct store *store = set->to.store;
    for (const struct staged_file *file = set->first; file && file->renamed; file = file->next) {
        struct file_info info;
        struct err why;
        if (!store->calls->stat(store, file->hidden, &info, &why))
            return false;
        bool moved = info.kind == FILE_MISSING;
        if (moved && !store->calls->rename(store, file->final, file->hidden, &why))
            return false;
    }
    set->first = set->last = NULL;
    return true;
}

static bool give_up(struct publishing *publishing, struct staged_set *set, const struct err *why)
{
    const struct publish_request *request = publishing->request;
    /* The state that is about to be committed counts the set's rows as written. */
    if (!request->give_up || (request->manifest && !publishing->committed))
        return false;
    if (!request->give_up(request->context, set->id, why))
        return false;
    set->withdrawn = true;
    if (publishing->committed)
        return hide_again(set);
    staged_set_discard(set);
    return true;
}

static bool for_each_set(struct publishing *publishing, publishing_step *step, struct err *err)
{
    folder_listing_forget(&publishing->listing);
    publishing->synced = NULL;
    for (struct staged_set *set = publishing->sets; set; set = set->next)
        if (!set->withdrawn && !step(publishing, set, err) && !give_up(publishing, set, err))
            return false;
    return true;
}

/* The files are listed before the renames, so that two runs at once can never remove each other's. */
static bool look(struct publishing *publishing, struct staged_set *set, struct err *err)
{
    set->before = (struct file_list){0};
    if (set->to.mode == WRITE_APPEND)
        return true;
    if (!destination_find(&set->to, FILES_IN_THE_WAY, SIZE_MAX, &publishing->listing, &publishing->arena, &set->before,
                          err))
        return false;
    return destination_refuse_conflicts(&set->to, set->before, err);
}

static bool add_move(struct arena *arena, struct file_move **moves, size_t *count, struct file_move move)
{
    *moves = arena_grow(arena, *moves, *count, sizeof move);
    if (*moves)
        (*moves)[(*count)++] = move;
    return *moves != NULL;
}

static bool commit(struct publishing *publishing, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct file_move *moves = NULL;
    size_t count = 0;
    for (const struct staged_set *set = publishing->sets; set; set = set->next) {
        for (const struct staged_file *file = set->first; file; file = file->next)
            if (!add_move(&arena, &moves, &count, (struct file_move){file->hidden, file->final}))
                return err_no_memory(err);
        for (size_t i = 0; !set->withdrawn && i < set->before.count; i++)
            if (destination_replaces(&set->to, &set->before.items[i]) &&
                !add_move(&arena, &moves, &count, (struct file_move){set->before.items[i].path, NULL}))
                return err_no_memory(err);
    }
    /* Even a commit that fails may have taken effect, so the files stay for the next run to publish or remove. */
    publishing->committed = true;
    return manifest_commit(publishing->request->manifest, publishing->request->state, moves, count, err);
}

static bool are_in_one_folder(const char *path, const char *other)
{
    size_t size = (size_t)(path_name(path) - path);
    return other && (size_t)(path_name(other) - other) == size && strncmp(path, other, size) == 0;
}

static bool rename_files(struct publishing *publishing, struct staged_set *set, struct err *err)
{
    struct store *store = set->to.store;
    if (strcmp(set->to.folder, publishing->folder) != 0 && !store->calls->make_folders(store, set->to.folder, err))
        return false;
    const char *last = path_join(&publishing->arena, set->to.folder, "");
    for (struct staged_file *file = set->first; file; last = file->final, file = file->next) {
        if (!are_in_one_folder(file->final, last)) {
            AUTO_ARENA scratch = {0};
            const char *folder = path_parent(&scratch, file->final);
            if (!(folder || err_no_memory(err)) || !store->calls->make_folders(store, folder, err))
                return false;
        }
        file->renamed = true;
        if (!store->calls->rename(store, file->hidden, file->final, err))
            return false;
    }
    return true;
}

static bool sync_folder_of(struct publishing *publishing, struct store *store, const char *path, struct err *err)
{
    AUTO_ARENA scratch = {0};
    if (are_in_one_folder(path, publishing->synced))
        return true;
    const char *folder = path_parent(&scratch, path);
    if (!(folder || err_no_memory(err)) || !store->calls->sync_folder(store, folder, err))
        return false;
    publishing->synced = path;
    return true;
}

/* After this step the new files are never taken back. */
static bool sync_new_files(struct publishing *publishing, struct staged_set *set, struct err *err)
{
    for (const struct staged_file *file = set->first; file; file = file->next)
        if (!sync_folder_of(publishing, set->to.store, file->final, err))
            return false;
    return true;
}

static void warn_of_kept(const struct destination *to, const char *path)
{
    bool short_name = to->naming == NAMING_SHORT_HEX;
    if (to->scope == SCOPE_FOLDER)
        log_warn("%s is kept: overwrite removes only files", path);
    else
        log_warn("%s is kept: truncate removes only files called %s%s*%s", path, to->prefix,
                 short_name ? "_<32 digits>" : "__", short_name ? to->suffix : "");
}

static bool remove_replaced(struct publishing *publishing, struct staged_set *set, struct err *err)
{
    (void)publishing;
    const struct destination *to = &set->to;
    for (size_t i = 0; i < set->before.count; i++) {
        const struct file_info *file = &set->before.items[i];
        if (!destination_replaces(to, file))
            warn_of_kept(to, file->path);
        else if (!to->store->calls->remove(to->store, file->path, err))
            return err_wrap(err, "the new files are in place, but old ones are still beside them");
    }
    return true;
}

static bool sync_removals(struct publishing *publishing, struct staged_set *set, struct err *err)
{
    for (size_t i = 0; i < set->before.count; i++)
        if (destination_replaces(&set->to, &set->before.items[i]) &&
            !sync_folder_of(publishing, set->to.store, set->before.items[i].path, err))
            return false;
    return true;
}

/* An empty folder holds no rows, so one that cannot be removed is no fault. */
static void remove_folders_above(const struct destination *to, const char *path)
{
    AUTO_ARENA arena = {0};
    for (const char *partition; (partition = destination_partition(to, path, &arena)) && *partition;) {
        struct file_list entries;
        struct err ignored;
        path = path_parent(&arena, path);
        if (!path || !to->store->calls->list(to->store, path, &arena, &entries, &ignored) || entries.count > 0)
            return;
        if (!to->store->calls->remove(to->store, path, &ignored))
            return;
    }
}

static bool remove_empty_partitions(struct publishing *publishing, struct staged_set *set, struct err *err)
{
    (void)publishing, (void)err;
    const char *last = NULL;
    for (size_t i = 0; set->to.partitioned && i < set->before.count; last = set->before.items[i++].path)
        if (!are_in_one_folder(set->before.items[i].path, last))
            remove_folders_above(&set->to, set->before.items[i].path);
    return true;
}

/* Fails if another run has published here at the same time. Each may have listed the folder before the other's renames,
 * so whichever looks last finds the other's files. */
static bool check_alone(struct publishing *publishing, struct staged_set *set, struct err *err)
{
    AUTO_ARENA arena = {0};
    char digits[sizeof STAGING_RUN_SHAPE] = "", *end = digits;
    for (const char *c = publishing->run; *c; c++)
        if (*c != '_')
            *end++ = *c;
    struct file_list files;
    if (set->to.mode == WRITE_APPEND)
        return true;
    if (!destination_find(&set->to, FILES_WITH_ROWS, SIZE_MAX, &publishing->listing, &arena, &files, err))
        return err_wrap(err, "the new files are in place, but could not be checked");
    for (size_t i = 0; i < files.count; i++) {
        const char *name = path_name(files.items[i].path);
        if (!strstr(name, publishing->run) && !strstr(name, digits) && destination_replaces(&set->to, &files.items[i]))
            return err_set(err, ERR_FATAL,
                           "another run has put %s beside the new files at the same time, so rows may be there twice; "
                           "replace them all with one run",
                           files.items[i].path);
    }
    return true;
}

static bool place_files(struct publishing *publishing, struct err *err)
{
    if (!for_each_set(publishing, look, err))
        return false;
    if (publishing->request->manifest && !commit(publishing, err))
        return false;
    if (!for_each_set(publishing, rename_files, err))
        return false;
    return for_each_set(publishing, sync_new_files, err);
}

bool publish_sets(struct staged_set *sets, const char *folder, const char *run, const struct publish_request *request,
                  struct err *err)
{
    static publishing_step *const tidying[] = {remove_replaced, sync_removals, remove_empty_partitions, check_alone};
    struct publishing publishing = {sets, folder, run, request, .listing.known = folder};
    bool ok = place_files(&publishing, err);
    for (struct staged_set *set = sets; set && (ok || publishing.committed); set = set->next)
        set->first = set->last = NULL;
    for (size_t i = 0; ok && i < COUNT_OF(tidying); i++)
        ok = for_each_set(&publishing, tidying[i], err);
    for (struct staged_set *set = sets; set; set = set->next) {
        set->before = (struct file_list){0};
        set->to.mode = ok ? WRITE_APPEND : set->to.mode;
    }
    folder_listing_forget(&publishing.listing);
    arena_free(&publishing.arena);
    return ok;
}
