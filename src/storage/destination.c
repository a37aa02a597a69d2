#include "storage/destination.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/buf.h"

#define UUID_SHAPE STAGING_RUN_SHAPE "_xxxxxxxxxxxx"
#define HEX_SHAPE "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"

enum { MAX_DEPTH = 100 };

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
    return starts_with_shape(name, STAGING_HIDDEN STAGING_RUN_SHAPE ".") ||
           starts_with_shape(name, STAGING_HIDDEN HEX_SHAPE ".new");
}

char *destination_path(const struct destination *to, const char *run, struct output_name name, struct arena *arena)
{
    const char *shape = shapes[to->naming];
    char digits[sizeof UUID_SHAPE + 8], middle[sizeof "__" UUID_SHAPE] = "";
    (void)snprintf(digits, sizeof digits, "%s%012zu", run, name.number);
    const char *digit = digits;
    for (size_t i = 0; shape[i]; i++) {
        digit += shape[i] == 'x' && *digit == '_';
        middle[i] = *(shape[i] == 'x' ? digit++ : &shape[i]);
    }
    size_t size = strlen(to->folder);
    return arena_printf(arena, "%s%s%s%s%s%s%s%s", to->folder, size == 0 || to->folder[size - 1] == '/' ? "" : "/",
                        name.partition ? name.partition : "", name.partition ? "/" : "", to->prefix, middle, name.label,
                        to->suffix);
}

char *destination_partition(const struct destination *to, const char *path, struct arena *arena)
{
    const char *start = path + strlen(to->folder), *name = path_name(path);
    start += strspn(start, "/");
    return arena_copy(arena, start, name > start ? (size_t)(name - 1 - start) : 0);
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

static bool has_exact_name(const struct destination *to, const char *name)
{
    return starts_with(name, to->prefix) && strcmp(name + strlen(to->prefix), to->suffix) == 0;
}

static enum relation relation_to(const struct destination *to, const struct file_info *file)
{
    const char *name = path_name(file->path);
    if (is_part(to, name))
        return OWN_OUTPUT;
    if (to->scope == SCOPE_FOLDER && !staging_owns(name))
        return file->kind == FILE_FOLDER ? SAME_START : OWN_OUTPUT;
    if (!starts_with(name, to->prefix) || staging_owns(name))
        return UNRELATED;
    /* A file with an exact name is replaced by the rename, and needs no removal. */
    if (to->naming == NAMING_EXACT)
        return has_exact_name(to, name) && to->mode == WRITE_NON_CONFLICT ? SAME_START : UNRELATED;
    if (to->with_parts)
        return has_exact_name(to, name) && file->kind != FILE_FOLDER ? OWN_OUTPUT : UNRELATED;
    const char *rest = name + strlen(to->prefix), *shape = shapes[to->naming];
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

bool destination_replaces(const struct destination *to, const struct file_info *file)
{
    return relation_to(to, file) == OWN_OUTPUT;
}

static bool has_rows(const struct destination *to, const struct file_info *file)
{
    const char *name = path_name(file->path);
    if (file->kind != FILE_REGULAR)
        return false;
    if (to->naming == NAMING_EXACT)
        return is_part(to, name) || has_exact_name(to, name);
    /* What Hive keeps beside the data would be overwritten too, but it holds no rows. */
    return relation_to(to, file) == OWN_OUTPUT &&
           (to->scope != SCOPE_FOLDER || *to->prefix == *name || !strchr("._", *name));
}

const char *destination_ending(const struct destination *to, const char *path)
{
    const char *name = path_name(path), *shape = shapes[NAMING_UUID];
    if (!starts_with(name, to->prefix))
        return NULL;
    name += strlen(to->prefix);
    name += starts_with_shape(name, shape) ? strlen(shape) : 0;
    return *name == '.' ? name : NULL;
}

static bool has_role(const struct destination *to, const struct file_info *file, enum file_role role)
{
    if (role == FILES_WITH_ANY_ENDING)
        return file->kind == FILE_REGULAR && destination_ending(to, file->path);
    return role == FILES_WITH_ROWS ? has_rows(to, file) : relation_to(to, file) != UNRELATED;
}

bool destination_refuse_conflicts(const struct destination *to, struct file_list found, struct err *err)
{
    return to->mode != WRITE_NON_CONFLICT || found.count == 0 ||
           err_set(err, ERR_FATAL, "%s exists, and writeMode is nonConflict: %s", found.items->path,
                   to->with_parts ? "remove it, or replace it with truncate (for copy, --mode replace)"
                                  : "remove it, or choose another fileName");
}

void folder_listing_forget(struct folder_listing *listing)
{
    arena_free(&listing->arena);
    *listing = (struct folder_listing){.known = listing->known};
}

static int compare_paths(const void *left, const void *right)
{
    return strcmp(((const struct file_info *)left)->path, ((const struct file_info *)right)->path);
}

static bool list_folder(struct folder_listing *listing, struct store *store, const char *folder, struct err *err)
{
    struct file_info info = {.kind = FILE_FOLDER};
    folder_listing_forget(listing);
    if ((!listing->known || strcmp(listing->known, folder) != 0) && !store->calls->stat(store, folder, &info, err))
        return false;
    if (info.kind != FILE_MISSING && !store->calls->list(store, folder, &listing->arena, &listing->entries, err))
        return false;
    if (listing->entries.count > 1)
        qsort(listing->entries.items, listing->entries.count, sizeof info, compare_paths);
    listing->folder = arena_string(&listing->arena, folder);
    return listing->folder || err_no_memory(err);
}

bool folder_listing_get(struct folder_listing *listing, struct store *store, const char *folder, const char *prefix,
                        struct file_list *entries, struct err *err)
{
    if ((!listing->folder || strcmp(listing->folder, folder) != 0) && !list_folder(listing, store, folder, err))
        return false;
    struct file_list all = listing->entries;
    size_t first = 0;
    for (size_t end = all.count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (strcmp(path_name(all.items[middle].path), prefix) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    *entries = (struct file_list){first < all.count ? all.items + first : NULL, 0};
    while (first + entries->count < all.count && starts_with(path_name(entries->items[entries->count].path), prefix))
        entries->count++;
    return true;
}

struct search {
    const struct destination *to;
    enum file_role role;
    size_t limit;
    struct arena *arena;
    struct file_list *found;
};

static bool is_partition(const struct destination *to, const struct file_info *entry)
{
    const char *name = path_name(entry->path);
    return to->partitioned && entry->kind == FILE_FOLDER && *name != '.' && strchr(name + (*name != '\0'), '=');
}

/* `covers` is asked only about folders that have files of the table. */
static bool take_files(const struct search *search, struct file_list entries, struct err *err)
{
    const struct destination *to = search->to;
    struct file_list *found = search->found;
    bool asked = !to->covers, covered = true;
    for (size_t i = 0; i < entries.count && found->count < search->limit; i++) {
        struct file_info file = entries.items[i];
        if (is_partition(to, &file) || !has_role(to, &file, search->role))
            continue;
        if (!asked && has_rows(to, &file)) {
            AUTO_ARENA scratch = {0};
            const char *partition = destination_partition(to, file.path, &scratch);
            if (!(partition || err_no_memory(err)) || !to->covers(to->context, partition, &covered, err))
                return false;
            asked = true;
        }
        if (!asked || !covered)
            continue;
        file.path = arena_string(search->arena, file.path);
        found->items = arena_grow(search->arena, found->items, found->count, sizeof file);
        if (!file.path || !found->items)
            return err_no_memory(err);
        found->items[found->count++] = file;
    }
    return true;
}

static bool search_folder(const struct search *search, const char *folder, int depth, struct folder_listing *listing,
                          struct err *err)
{
    const struct destination *to = search->to;
    const char *prefix = to->partitioned || to->scope == SCOPE_FOLDER ? "" : to->prefix;
    struct file_list entries;
    if (depth > MAX_DEPTH)
        return err_set(err, ERR_FATAL, "%s has folders more than %d deep", to->folder, MAX_DEPTH);
    if (!folder_listing_get(listing, to->store, folder, prefix, &entries, err) || !take_files(search, entries, err))
        return false;
    for (size_t i = 0; i < entries.count && search->found->count < search->limit; i++) {
        AUTO_LISTING inner = {.known = entries.items[i].path};
        if (is_partition(to, &entries.items[i]) && !search_folder(search, inner.known, depth + 1, &inner, err))
            return false;
    }
    return true;
}

bool destination_find(const struct destination *to, enum file_role role, size_t limit, struct folder_listing *listing,
                      struct arena *arena, struct file_list *found, struct err *err)
{
    *found = (struct file_list){0};
    return search_folder(&(struct search){to, role, limit, arena, found}, to->folder, 0, listing, err);
}
