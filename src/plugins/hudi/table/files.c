#include "plugins/hudi/table/files.h"

bool files_read(struct store *store, const char *path, struct arena *arena, struct bytes *content, struct err *err)
{
    struct file_info info;
    *content = (struct bytes){0};
    if (!path)
        return err_no_memory(err);
    if (!store->calls->stat(store, path, &info, err))
        return false;
    if (info.kind != FILE_REGULAR)
        return true;
    if (info.size > MAX_METADATA_BYTES)
        return err_set(err, ERR_FATAL, "%s has more than %d MiB", path, (int)(MAX_METADATA_BYTES >> 20));
    char *text = arena_bytes(arena, info.size + 1);
    if (!text)
        return err_no_memory(err);
    struct input *input = info.size > 0 ? store->calls->open(store, path, 0, err) : NULL;
    bool ok = info.size == 0 || (input && input_fill(input, text, info.size, &content->size, err));
    input_close(input);
    text[content->size] = '\0';
    content->data = text;
    return ok;
}

bool files_list(struct store *store, const char *folder, struct arena *arena, struct file_list *list, struct err *err)
{
    struct file_info info;
    struct err ignored;
    if (!folder)
        return err_no_memory(err);
    if (store->calls->list(store, folder, arena, list, err))
        return true;
    *list = (struct file_list){0};
    return err->kind == ERR_FATAL && store->calls->stat(store, folder, &info, &ignored) && info.kind == FILE_MISSING;
}

static bool make_parent(struct store *store, const char *path, struct err *err)
{
    AUTO_ARENA arena = {0};
    const char *folder = path ? path_parent(&arena, path) : NULL;
    return folder ? store->calls->make_folders(store, folder, err) : err_no_memory(err);
}

bool files_put_new(struct store *store, const char *path, struct bytes content, struct err *err)
{
    if (!make_parent(store, path, err))
        return false;
    return store->calls->put_new(store, path, content, err);
}

static bool write_file(struct store *store, const char *path, struct bytes content, struct err *err)
{
    if (!make_parent(store, path, err))
        return false;
    struct output *output = store->calls->create(store, path, err);
    if (!output)
        return false;
    bool ok = output->calls->write(output, content, err);
    ok = ok && output->calls->finish(output, err);
    output_close(output);
    return ok;
}

bool files_create_empty(struct store *store, const char *path, struct err *err)
{
    AUTO_ARENA arena = {0};
    const char *folder = path ? path_parent(&arena, path) : NULL;
    if (!folder)
        return err_no_memory(err);
    if (!write_file(store, path, bytes_of(""), err))
        return false;
    return store->calls->sync_folder(store, folder, err);
}

/* Hadoop refuses a file whose checksum is stale. */
static bool remove_checksum(struct store *store, const char *path, struct err *err)
{
    AUTO_BUF checksum = {0};
    if (store->calls->inspect)
        return true;
    buf_printf(&checksum, "%.*s.%s.crc", (int)(path_name(path) - path), path, path_name(path));
    if (!buf_ok(&checksum, err))
        return false;
    return store->calls->remove(store, buf_text(&checksum), err);
}

bool files_replace(struct store *store, const char *path, struct bytes content, struct err *err)
{
    AUTO_ARENA arena = {0};
    const char *temporary = path ? path_temporary(&arena, path) : NULL,
               *folder = path ? path_parent(&arena, path) : NULL;
    if (!temporary || !folder)
        return err_no_memory(err);
    bool ok = write_file(store, temporary, content, err);
    ok = ok && remove_checksum(store, path, err);
    ok = ok && store->calls->rename(store, temporary, path, err);
    if (ok)
        return store->calls->sync_folder(store, folder, err);
    struct err ignored;
    (void)store->calls->remove(store, temporary, &ignored);
    return false;
}

bool files_remove(struct store *store, const char *path, struct err *err)
{
    if (!path)
        return err_no_memory(err);
    if (!store->calls->remove(store, path, err))
        return false;
    return remove_checksum(store, path, err);
}

bool files_remove_tree(struct store *store, const char *folder, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct file_list list;
    if (!files_list(store, folder, &arena, &list, err))
        return false;
    for (const struct file_info *item = list.items; item && item < list.items + list.count; item++) {
        if (item->kind != FILE_FOLDER) {
            if (!store->calls->remove(store, item->path, err))
                return false;
            continue;
        }
        /* A plain removal is tried first, so that a link to a folder is removed without what it leads to. */
        struct err not_empty;
        if (item->inode && store->calls->remove(store, item->path, &not_empty))
            continue;
        if (!files_remove_tree(store, item->path, err))
            return false;
    }
    return store->calls->remove(store, folder, err);
}
