/* worker.h: a background thread that can be woken and stopped. The part that embeds a worker guards its own state with
 * the worker's lock. The main thread starts, stops and joins it. */
#ifndef SERVE_SYSTEM_WORKER_H
#define SERVE_SYSTEM_WORKER_H

#include <stdint.h>

#include "rowferry/err.h"
#include "serve/system/lock.h"

struct worker {
    struct ranked_lock lock;
    pthread_cond_t wakeup;
    bool stopped; /* Guarded by the lock. The thread should finish and return. */
    bool started;
    pthread_t thread;
};

#define WORKER(rank)                                                  \
    {                                                                 \
        .lock = RANKED_LOCK(rank), .wakeup = PTHREAD_COND_INITIALIZER \
    }

MUST_USE bool worker_start(struct worker *worker, void *(*work)(void *), void *argument, struct err *err);
/* Does not wait, so that several workers can finish side by side. */
void worker_stop(struct worker *worker);
/* Follows worker_stop. Accepts a worker that never started. */
void worker_join(struct worker *worker);

/* The caller of each of these holds the worker's lock. A deadline is a value of clock_nanos(). */
void worker_wake(struct worker *worker);
/* Returns when the worker is woken or stopped, or at the deadline, and may return sooner. */
void worker_wait(struct worker *worker, int64_t deadline);
/* Returns only when the worker is stopped, or at the deadline. */
void worker_sleep(struct worker *worker, int64_t deadline);

#endif
