/* The store for this machine's file system. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/clock.h"
#include "storage/local/descriptor.h"
#include "storage/store.h"

enum { WRITE_BACK_STEP = 4 << 20 };

struct local_input {
    struct input input;
    struct descriptor descriptor;
    char path[];
};

struct local_output {
    struct output output;
    struct descriptor descriptor;
    off_t size, written_back;
    char path[];
};

struct claim {
    int fd;
    char path[];
};

/* A zeroed struct whose last member, at `offset`, is a copy of the path. */
static void *new_with_path(size_t size, size_t offset, const char *path, struct err *err)
{
    size_t path_size = strlen(path) + 1;
    char *object = calloc(1, size + path_size);
    if (object)
        memcpy(object + offset, path, path_size);
    else
        (void)err_no_memory(err);
    return object;
}
#define NEW_WITH_PATH(type, text, err) ((type *)new_with_path(sizeof(type), offsetof(type, path), text, err))

static const char *or_current(const char *folder)
{
    return *folder ? folder : ".";
}

static bool local_stat(struct store *store, const char *path, struct file_info *info, struct err *err)
{
    (void)store;
    *info = (struct file_info){.path = path};
    struct stat status;
    if (stat(or_current(path), &status) != 0)
        return errno == ENOENT || errno == ENOTDIR ? true : err_errno(err, errno, "cannot look at %s", path);
    info->kind = S_ISDIR(status.st_mode) ? FILE_FOLDER : FILE_STREAM;
    if (S_ISREG(status.st_mode))
        info->kind = FILE_REGULAR;
    info->size = (uint64_t)status.st_size;
    info->modified = (int64_t)((uint64_t)status.st_mtim.tv_sec * NANOS_PER_SECOND + (uint64_t)status.st_mtim.tv_nsec);
    info->volume = status.st_dev;
    info->inode = status.st_ino;
    return true;
}

static bool list_entries(struct store *store, DIR *entries, const char *folder, struct arena *arena,
                         struct file_list *list, struct err *err)
{
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(entries);
        if (!entry)
            return errno == 0 ? true : err_errno(err, errno, "cannot list %s", or_current(folder));
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        const char *path = path_join(arena, folder, entry->d_name);
        list->items = arena_grow(arena, list->items, list->count, sizeof *list->items);
        if (!path || !list->items)
            return err_no_memory(err);
        struct err out_of_reach;
        (void)local_stat(store, path, &list->items[list->count++], &out_of_reach);
    }
}

static bool local_list(struct store *store, const char *folder, struct arena *arena, struct file_list *list,
                       struct err *err)
{
    *list = (struct file_list){0};
    DIR *entries = opendir(or_current(folder));
    if (!entries)
        return err_errno(err, errno, "cannot list %s", or_current(folder));
    bool listed = list_entries(store, entries, folder, arena, list, err);
    (void)closedir(entries);
    return listed;
}

static bool local_read(struct input *input, char *out, size_t size, size_t *got, struct err *err)
{
    return descriptor_read(&((struct local_input *)input)->descriptor, out, size, got, err);
}

static bool local_read_at(struct input *input, uint64_t offset, char *out, size_t size, size_t *got, struct err *err)
{
    ssize_t count = TEMP_FAILURE_RETRY(pread(((struct local_input *)input)->descriptor.fd, out, size, (off_t)offset));
    if (count < 0)
        return err_errno(err, errno, "cannot read %s", input->name);
    *got = (size_t)count;
    return true;
}

static void close_descriptor(struct descriptor *descriptor)
{
    int fd = descriptor->fd;
    descriptor_detach(descriptor);
    if (fd >= 0)
        (void)close(fd);
}

static void local_close_input(struct input *input)
{
    close_descriptor(&((struct local_input *)input)->descriptor);
    free(input);
}

static bool start_input(struct local_input *self, const struct host *host, uint64_t offset, struct err *err)
{
    static const struct input_calls file_calls = {local_read, local_read_at, local_close_input};
    static const struct input_calls stream_calls = {local_read, NULL, local_close_input};
    /* Without O_NONBLOCK, opening a FIFO would wait for its writer where nothing can interrupt it. */
    int fd = self->descriptor.fd = open(self->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return err_errno(err, errno, "cannot open %s", self->path);
    if (!descriptor_attach(&self->descriptor, fd, self->path, host, err))
        return false;
    self->input = (struct input){self->descriptor.watch ? &stream_calls : &file_calls, self->path, .local = true};
    if (offset > 0 && lseek(fd, (off_t)offset, SEEK_SET) < 0)
        return err_errno(err, errno, "cannot seek in %s", self->path);
    (void)posix_fadvise(fd, 0, 0, POSIX_FADV_SEQUENTIAL);
    return true;
}

static struct input *local_open(struct store *store, const char *path, uint64_t offset, struct err *err)
{
    struct local_input *self = NEW_WITH_PATH(struct local_input, path, err);
    if (!self)
        return NULL;
    if (start_input(self, store->host, offset, err))
        return &self->input;
    local_close_input(&self->input);
    return NULL;
}

static bool local_write(struct output *output, struct bytes data, struct err *err)
{
    struct local_output *self = (struct local_output *)output;
    if (!descriptor_write(&self->descriptor, data, err))
        return false;
    self->size += (off_t)data.size;
    /* Starts writing to the disk early, so that little is left for the final sync. That sync reports any error. */
    off_t whole_steps = self->size - self->size % WRITE_BACK_STEP;
    if (whole_steps > self->written_back) {
        (void)sync_file_range(self->descriptor.fd, self->written_back, whole_steps - self->written_back,
                              SYNC_FILE_RANGE_WRITE);
        self->written_back = whole_steps;
    }
    return true;
}

static bool local_finish(struct output *output, struct err *err)
{
    struct local_output *self = (struct local_output *)output;
    int fd = self->descriptor.fd;
    if (fsync(fd) != 0)
        return err_errno(err, errno, "cannot write to %s", self->path);
    descriptor_detach(&self->descriptor);
    return close(fd) == 0 ? true : err_errno(err, errno, "cannot write to %s", self->path);
}

static void local_close_output(struct output *output)
{
    close_descriptor(&((struct local_output *)output)->descriptor);
    free(output);
}

static struct output *local_create(struct store *store, const char *path, struct err *err)
{
    static const struct output_calls calls = {local_write, local_finish, local_close_output};
    struct local_output *self = NEW_WITH_PATH(struct local_output, path, err);
    if (!self)
        return NULL;
    self->output.calls = &calls;
    int fd = self->descriptor.fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        (void)err_errno(err, errno, "cannot create %s", path);
    else if (descriptor_attach(&self->descriptor, fd, self->path, store->host, err))
        return &self->output;
    local_close_output(&self->output);
    return NULL;
}

/* Cuts the last name off. False if there is none. */
static bool go_up(char *path)
{
    size_t size = strlen(path), before = size;
    while (size > 1 && path[size - 1] == '/')
        size--;
    while (size > 0 && path[size - 1] != '/')
        size--;
    path[size] = '\0';
    return size < before;
}

static bool local_check_writable(struct store *store, const char *folder, struct err *err)
{
    AUTO_ARENA arena = {0};
    char *path = arena_string(&arena, folder);
    if (!path)
        return err_no_memory(err);
    struct file_info info;
    do {
        for (size_t size = strlen(path); size > 1 && path[size - 1] == '/'; size--)
            path[size - 1] = '\0';
        if (!local_stat(store, path, &info, err))
            return false;
    } while (info.kind == FILE_MISSING && go_up(path));
    if (info.kind != FILE_FOLDER)
        return err_set(err, ERR_FATAL, "cannot write into %s: %s is not a folder", folder, or_current(path));
    if (faccessat(AT_FDCWD, or_current(path), W_OK | X_OK, AT_EACCESS) != 0)
        return err_errno(err, errno, "cannot write into %s", or_current(path));
    return true;
}

static bool local_sync_folder(struct store *store, const char *folder, struct err *err)
{
    (void)store;
    int fd = open(or_current(folder), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) /* A folder that may be entered but not read cannot be opened for a sync. */
        return errno == EACCES ? true : err_errno(err, errno, "cannot sync the folder %s", folder);
    int number = fsync(fd) == 0 ? 0 : errno;
    (void)close(fd);
    /* EINVAL: the file system has no such operation. */
    return number == 0 || number == EINVAL ? true : err_errno(err, number, "cannot sync the folder %s", folder);
}

static bool local_make_folders(struct store *store, const char *folder, struct err *err)
{
    AUTO_ARENA arena = {0};
    for (const char *name = folder + strspn(folder, "/"); *name; name += strspn(name, "/")) {
        const char *parent = arena_copy(&arena, folder, (size_t)(name - folder));
        name += strcspn(name, "/");
        const char *path = arena_copy(&arena, folder, (size_t)(name - folder));
        struct file_info info;
        if (!parent || !path)
            return err_no_memory(err);
        if (!local_stat(store, path, &info, err))
            return false;
        if (info.kind != FILE_MISSING)
            continue;
        if (mkdir(path, 0777) != 0 && errno != EEXIST)
            return err_errno(err, errno, "cannot make the folder %s", path);
        if (!local_sync_folder(store, parent, err))
            return false;
    }
    return true;
}

static bool local_rename(struct store *store, const char *from, const char *to, struct err *err)
{
    (void)store;
    /* A private file must not become readable by being replaced. */
    struct stat old, new;
    if (lstat(to, &old) == 0 && S_ISREG(old.st_mode) && lstat(from, &new) == 0 && S_ISREG(new.st_mode))
        (void)chmod(from, new.st_mode &(old.st_mode | S_IRWXU) & (S_IRWXU | S_IRWXG | S_IRWXO));
    return rename(from, to) == 0 ? true : err_errno(err, errno, "cannot rename %s to %s", from, to);
}

static bool local_remove(struct store *store, const char *path, struct err *err)
{
    (void)store;
    return remove(path) == 0 || errno == ENOENT ? true : err_errno(err, errno, "cannot remove %s", path);
}

static bool move_if_absent(const char *from, const char *to, struct err *err)
{
    /* NFS and some other file systems lack RENAME_NOREPLACE, so a hard link stands in for it there. */
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0 ||
        ((errno == EINVAL || errno == ENOSYS) && link(from, to) == 0))
        return true;
    return errno == EEXIST ? err_set(err, ERR_HELD, "%s exists", to) : err_errno(err, errno, "cannot create %s", to);
}

static bool local_put_new(struct store *store, const char *path, struct bytes content, struct err *err)
{
    AUTO_ARENA arena = {0};
    const char *temporary = path_temporary(&arena, path), *folder = path_parent(&arena, path);
    if (!temporary || !folder)
        return err_no_memory(err);
    struct output *output = local_create(store, temporary, err);
    bool placed = output && local_write(output, content, err) && local_finish(output, err);
    if (placed)
        placed = move_if_absent(temporary, path, err);
    output_close(output);
    (void)unlink(temporary);
    return placed && local_sync_folder(store, folder, err);
}

static bool lock_claim(struct claim *claim, struct err *err)
{
    claim->fd = open(claim->path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (claim->fd < 0)
        return err_errno(err, errno, "cannot create %s", claim->path);
    /* On a file system without locks a new claim still works, but an old one cannot be shown to be dead. */
    if (flock(claim->fd, LOCK_EX | LOCK_NB) != 0 && (errno == EWOULDBLOCK || lseek(claim->fd, 0, SEEK_END) != 0))
        return err_set(err, ERR_HELD, "another process holds %s", claim->path);
    struct stat status;
    if (fstat(claim->fd, &status) != 0 || status.st_nlink == 0)
        return err_set(err, ERR_HELD, "another process has just released %s", claim->path);
    return pwrite(claim->fd, "\n", 1, 0) == 1 ? true : err_errno(err, errno, "cannot write to %s", claim->path);
}

static void local_release(struct store *store, struct claim *claim)
{
    (void)store;
    (void)unlink(claim->path);
    (void)close(claim->fd);
    free(claim);
}

static struct claim *local_claim(struct store *store, const char *path, struct err *err)
{
    struct claim *claim = NEW_WITH_PATH(struct claim, path, err);
    if (!claim || lock_claim(claim, err))
        return claim;
    if (claim->fd >= 0 && err->kind != ERR_HELD) {
        local_release(store, claim);
        return NULL;
    }
    if (claim->fd >= 0)
        (void)close(claim->fd);
    free(claim);
    return NULL;
}

static void local_close(struct store *store)
{
    free(store);
}

bool store_is_local(const struct store *store)
{
    return store->calls->stat == local_stat;
}

struct store *local_store_open(const struct host *host, struct err *err)
{
    static const struct store_calls calls = {
        .stat = local_stat,
        .list = local_list,
        .open = local_open,
        .create = local_create,
        .put_new = local_put_new,
        .check_writable = local_check_writable,
        .make_folders = local_make_folders,
        .sync_folder = local_sync_folder,
        .rename = local_rename,
        .remove = local_remove,
        .claim = local_claim,
        .release = local_release,
        .close = local_close,
    };
    struct store *store = malloc(sizeof *store);
    if (store)
        *store = (struct store){.calls = &calls, .host = host};
    else
        (void)err_no_memory(err);
    return store;
}
