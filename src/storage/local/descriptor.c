#include "storage/local/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

static void wake_up(void *context)
{
    const struct descriptor *self = context;
    (void)eventfd_write(self->wake, 1);
}

bool descriptor_attach(struct descriptor *self, int fd, const char *name, const struct host *host, struct err *err)
{
    *self = (struct descriptor){.fd = fd, .name = name, .wake = -1};
    struct stat status;
    if (fstat(fd, &status) != 0)
        return err_errno(err, errno, "cannot use %s", name);
    if (S_ISREG(status.st_mode))
        return true;
    self->shared = !(fcntl(fd, F_GETFL) & O_NONBLOCK);
    self->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (self->wake < 0)
        return err_errno(err, errno, "cannot wait for %s", name);
    self->watch = watch_new(host, 0, wake_up, self);
    return self->watch ? true : err_no_memory(err);
}

void descriptor_detach(struct descriptor *self)
{
    watch_free(self->watch);
    if (self->name && self->wake >= 0)
        (void)close(self->wake);
    *self = (struct descriptor){.fd = -1, .wake = -1};
}

static bool wait_until(struct descriptor *self, short event, struct err *err)
{
    if (!self->watch)
        return true;
    if (!watch_begin(self->watch, self->name, err))
        return false;
    struct pollfd waits[] = {{.fd = self->fd, .events = event}, {.fd = self->wake, .events = POLLIN}};
    int ready;
    do {
        ready = poll(waits, 2, -1);
    } while (ready < 0 && errno == EINTR);
    int number = errno;
    if (!watch_end(self->watch, err))
        return false;
    if (ready < 0)
        return err_errno(err, number, "cannot wait for %s", self->name);
    return waits[1].revents ? err_set(err, ERR_CANCELLED, "stopped while waiting for %s", self->name) : true;
}

bool descriptor_read(struct descriptor *self, char *out, size_t size, size_t *got, struct err *err)
{
    for (;;) {
        if (!wait_until(self, POLLIN, err))
            return false;
        ssize_t count = read(self->fd, out, size);
        if (count >= 0) {
            *got = (size_t)count;
            return true;
        }
        if (errno != EINTR && errno != EAGAIN)
            return err_errno(err, errno, "cannot read %s", self->name);
    }
}

/* After poll, only a write of up to PIPE_BUF bytes is sure neither to block nor to mix with another writer's. */
static size_t atomic_part(struct bytes data)
{
    if (data.size <= PIPE_BUF)
        return data.size;
    const char *line_end = memrchr(data.data, '\n', PIPE_BUF);
    return line_end ? (size_t)(line_end - data.data) + 1 : PIPE_BUF;
}

bool descriptor_write(struct descriptor *self, struct bytes data, struct err *err)
{
    while (data.size > 0) {
        if (!wait_until(self, POLLOUT, err))
            return false;
        ssize_t count = write(self->fd, data.data, self->shared ? atomic_part(data) : data.size);
        if (count < 0 && errno != EINTR && errno != EAGAIN)
            return err_errno(err, errno, "cannot write to %s", self->name);
        if (count > 0) {
            data.data += count;
            data.size -= (size_t)count;
        }
    }
    return true;
}
