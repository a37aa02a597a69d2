#include "base/small_file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

enum { READ_SIZE = 16384, MAX_REMEMBERED = 1024 };

/* Remembers the first files that were read, for small_file_was_read. A job reads only a few. The service reads more,
 * but never asks. */
static struct {
    pthread_mutex_t lock;
    struct {
        dev_t device;
        ino_t inode;
    } files[MAX_REMEMBERED];
    size_t count;
} history = {.lock = PTHREAD_MUTEX_INITIALIZER};

bool small_file_was_read(const struct stat *file)
{
    bool found = false;
    pthread_mutex_lock(&history.lock);
    for (size_t i = 0; i < history.count; i++)
        found |= history.files[i].device == file->st_dev && history.files[i].inode == file->st_ino;
    pthread_mutex_unlock(&history.lock);
    return found;
}

static void remember(int fd)
{
    struct stat file;
    if (fstat(fd, &file) != 0 || small_file_was_read(&file))
        return;
    pthread_mutex_lock(&history.lock);
    if (history.count < MAX_REMEMBERED) {
        history.files[history.count].device = file.st_dev;
        history.files[history.count++].inode = file.st_ino;
    }
    pthread_mutex_unlock(&history.lock);
}

static bool read_all(int fd, const char *path, size_t limit, struct buf *out, struct err *err)
{
    for (size_t total = 0; total <= limit;) {
        char *end = buf_reserve(out, READ_SIZE);
        if (!end)
            return err_no_memory(err);
        ssize_t got = read(fd, end, READ_SIZE);
        if (got == 0)
            return true;
        if (got < 0 && errno != EINTR)
            return err_errno(err, errno, "cannot read %s", path);
        if (got > 0) {
            buf_end_at(out, end + got);
            total += (size_t)got;
        }
    }
    return err_set(err, ERR_FATAL, "%s is larger than the limit of %zu KiB", path, limit >> 10);
}

bool small_file_read(const char *path, size_t limit, struct buf *out, struct err *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return err_errno(err, errno, "cannot read %s", path);
    remember(fd);
    bool ok = read_all(fd, path, limit, out, err);
    (void)close(fd);
    return ok;
}

int private_file_open(const char *path, int flags, struct err *err)
{
    if (!make_folders_above(path, err))
        return -1;
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, S_IRUSR | S_IWUSR);
    if (fd < 0) {
        err_record_errno(err, errno, "cannot write %s", path);
        return -1;
    }
    /* An existing file would keep its mode, so it is made private, unless it belongs to someone else or lies behind
     * /dev/stdout. */
    struct stat file;
    if (!starts_with(path, "/dev/") && fstat(fd, &file) == 0 && S_ISREG(file.st_mode) && file.st_uid == geteuid())
        (void)fchmod(fd, file.st_mode & S_IRWXU);
    return fd;
}

bool make_folders_above(const char *path, struct err *err)
{
    AUTO_BUF folder = {0};
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        if (slash == path)
            continue;
        buf_clear(&folder);
        buf_add_bytes(&folder, bytes_between(path, slash));
        const char *name = buf_text(&folder);
        if (!buf_ok(&folder, err))
            return false;
        if (access(name, F_OK) != 0 && mkdir(name, 0777) != 0 && errno != EEXIST)
            return err_errno(err, errno, "cannot make the folder %s", name);
    }
    return true;
}
