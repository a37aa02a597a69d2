/* descriptor.h: reads and writes on a file descriptor that a stopping job can interrupt.
 * A pipe, terminal or socket is polled before each call. A descriptor is used by one thread at a time. */
#ifndef STORAGE_LOCAL_DESCRIPTOR_H
#define STORAGE_LOCAL_DESCRIPTOR_H

#include "rowferry/host.h"

struct descriptor {
    int fd;
    const char *name;    /* Borrowed, for messages. */
    struct watch *watch; /* NULL for a regular file, which does not block. */
    int wake;
    bool shared; /* It is in blocking mode, and others may write to it too. */
};

/* Borrows `fd`. The struct must not move until descriptor_detach, which also follows a failure. */
MUST_USE bool descriptor_attach(struct descriptor *self, int fd, const char *name, const struct host *host,
                                struct err *err);
void descriptor_detach(struct descriptor *self);

/* `*got` is 0 only at the end. */
MUST_USE bool descriptor_read(struct descriptor *self, char *out, size_t size, size_t *got, struct err *err);

/* Writes all of `data`. A shared pipe gets whole lines wherever they fit in one atomic write. */
MUST_USE bool descriptor_write(struct descriptor *self, struct bytes data, struct err *err);

#endif
