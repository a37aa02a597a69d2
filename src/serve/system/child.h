/* child.h: a process that dies with the service, in a process group of its own. */
#ifndef SERVE_SYSTEM_CHILD_H
#define SERVE_SYSTEM_CHILD_H

#include <sys/types.h>

#include "rowferry/err.h"

#define OWN_PROGRAM "/proc/self/exe"
#define CHILD_PROGRESS_PATH "/dev/fd/3"

struct child_request {
    const char *program; /* A path. */
    const char *const *arguments;
    const char *variable; /* NAME=VALUE to add to the environment, or NULL. */
    int output;           /* The descriptor that becomes the child's stdout and stderr. */
    int progress;         /* The descriptor that the child finds at CHILD_PROGRESS_PATH, or -1. */
};

/* Returns -1 on failure. The child gets SIGTERM when the calling thread ends, so that thread must outlive it. */
pid_t child_start(const struct child_request *request, struct err *err);

#endif
