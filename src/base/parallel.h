/* parallel.h: runs numbered pieces of one kind of work on several threads, and waits for them. */
#ifndef BASE_PARALLEL_H
#define BASE_PARALLEL_H

#include <stddef.h>
#include <stdint.h>

#include "rowferry/err.h"

struct parallel_work {
    size_t count, threads;
    bool (*piece)(void *context, size_t index, struct err *err);
    void *context;
    /* Optional. The calling thread runs it every `tick_ms` while it waits. */
    bool (*tick)(void *context, struct err *err);
    void *tick_context;
    int64_t tick_ms;
};

/* Pieces start in order. After a failure no more start, and the error is the first one. */
MUST_USE bool parallel_run(struct parallel_work work, struct err *err);

#endif
