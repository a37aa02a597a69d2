/* child.h: a process that dies with the service, in a process group of its own. */
#ifndef SERVE_CHILD_H
#define SERVE_CHILD_H

#include <sys/types.h>

#include "rowferry/err.h"

#define OWN_PROGRAM "/proc/self/exe"
#define CHILD_PROGRESS_PATH "/dev/fd/3"

struct child_request {
    const char *program; /* A path. */
    const char *const *arguments;
    const char *variable; /* NAME=VALUE to add to the environment, or NULL. */
    int output;           /* For both of its streams. */
    int progress;         /* For CHILD_PROGRESS_PATH, or -1. */
};

/* The calling thread must outlive the child. Gives -1 on failure. */
pid_t child_start(const struct child_request *request, struct err *err);

#endif
