#include "base/small_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_SIZE = 16384 };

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
    bool ok = read_all(fd, path, limit, out, err);
    (void)close(fd);
    return ok;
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
