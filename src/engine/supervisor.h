/* supervisor.h: stops a run, keeps its first error, and watches the calls that can block. Thread-safe. */
#ifndef ENGINE_SUPERVISOR_H
#define ENGINE_SUPERVISOR_H

#include <pthread.h>
#include <stdatomic.h>

#include "rowferry/host.h"

struct guarded_call;

struct supervisor {
    /* Also guards the state that channels wait for, so that one stop wakes every wait. */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    atomic_bool stopping;
    struct err error; /* The first. */

    int64_t stall_warning_ms, stall_timeout_ms;
    void (*on_tick)(void *context); /* Optional; called every `tick_ms` with no lock held. */
    void *context;
    int64_t tick_ms;

    pthread_t thread;
    pthread_cond_t alarm;
    bool started, ended;
    int64_t stopped_at;
    struct guarded_call *calls;
};

/* For a zeroed supervisor. The caller then sets the limits and the tick. */
void supervisor_init(struct supervisor *supervisor);
MUST_USE bool supervisor_start(struct supervisor *supervisor, struct err *err);
void supervisor_join(struct supervisor *supervisor);
void supervisor_destroy(struct supervisor *supervisor);

/* Stops the run. Only the first error is kept: the later ones follow from the stop. */
void supervisor_fail(struct supervisor *supervisor, const struct err *err);
/* False, with ERR_CANCELLED, once the run is stopping. */
MUST_USE bool supervisor_running(const struct supervisor *supervisor, struct err *err);
MUST_USE bool supervisor_wait_until(struct supervisor *supervisor, int64_t deadline, struct err *err);

/* The watches of host.h. */
struct watch *supervisor_watch(struct supervisor *supervisor, const struct host *host, int64_t limit_ms,
                               watch_interrupt_fn *interrupt, void *context);
bool supervisor_watch_begin(struct watch *watch, const char *activity, struct err *err);
bool supervisor_watch_end(struct watch *watch, struct err *err);
void supervisor_watch_free(struct watch *watch);

#endif
