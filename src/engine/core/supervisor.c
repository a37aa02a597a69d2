#include "engine/core/supervisor.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/assert.h"
#include "base/bytes.h"
#include "base/clock.h"
#include "base/err_reason.h"
#include "base/log.h"

enum { LOOK_EVERY_MS = 100, PATIENCE_MS = 500, SHOWN_ACTIVITY = 300 };

enum interruption { NOT_INTERRUPTED, INTERRUPTED_BY_STOP, INTERRUPTED_BY_STALL };

struct guarded_call {
    struct watch watch; /* First, so that a pointer to the watch is one to this struct. */
    struct supervisor *supervisor;
    struct guarded_call *next;
    const char *side;
    int64_t limit_ms;
    watch_interrupt_fn *interrupt;
    void *context;

    const char *activity; /* NULL between calls. */
    uint64_t seen_ticks;
    int64_t moved_at;
    bool warned;
    enum interruption interruption;
};

struct supervisor {
    int64_t stall_warning_ms, stall_timeout_ms, tick_ms;
    supervisor_hook_fn *on_tick;
    void *tick_context;
    pthread_t thread;
    bool started;

    pthread_mutex_t lock;   /* Guards the rest, and every guarded call. */
    pthread_cond_t stopped; /* Ends the sleeps of supervisor_wait_until. */
    pthread_cond_t alarm;   /* Wakes the supervisor's own thread, to end it. */
    atomic_bool stopping;   /* It may be read without the lock. */
    bool ended;
    int64_t stopped_at;
    struct err error;
    supervisor_hook_fn *on_stop;
    void *stop_context;
    struct guarded_call *calls;
};

struct supervisor *supervisor_new(int64_t stall_warning_ms, int64_t stall_timeout_ms)
{
    struct supervisor *supervisor = calloc(1, sizeof *supervisor);
    if (!supervisor)
        return NULL;
    supervisor->stall_warning_ms = stall_warning_ms;
    supervisor->stall_timeout_ms = stall_timeout_ms;
    pthread_mutex_init(&supervisor->lock, NULL);
    pthread_cond_init(&supervisor->stopped, NULL);
    pthread_cond_init(&supervisor->alarm, NULL);
    return supervisor;
}

void supervisor_free(struct supervisor *supervisor)
{
    if (!supervisor)
        return;
    ASSERT(!supervisor->started);
    pthread_cond_destroy(&supervisor->alarm);
    pthread_cond_destroy(&supervisor->stopped);
    pthread_mutex_destroy(&supervisor->lock);
    free(supervisor);
}

void supervisor_on_tick(struct supervisor *supervisor, supervisor_hook_fn *tick, void *context, int64_t interval_ms)
{
    ASSERT(!supervisor->started);
    supervisor->on_tick = tick;
    supervisor->tick_context = context;
    supervisor->tick_ms = interval_ms;
}

void supervisor_on_stop(struct supervisor *supervisor, supervisor_hook_fn *wake, void *context)
{
    pthread_mutex_lock(&supervisor->lock);
    ASSERT(!wake || !supervisor->on_stop);
    supervisor->on_stop = wake;
    supervisor->stop_context = context;
    pthread_mutex_unlock(&supervisor->lock);
}

static void interrupt_call(struct guarded_call *call, enum interruption why)
{
    call->interruption = why;
    call->interrupt(call->context);
}

static void look_at(struct guarded_call *call, int64_t now)
{
    const struct supervisor *supervisor = call->supervisor;
    if (!call->activity || call->interruption != NOT_INTERRUPTED)
        return;
    if (supervisor->stopping) {
        if (!call->watch.patient || now - supervisor->stopped_at >= PATIENCE_MS * NANOS_PER_MILLI)
            interrupt_call(call, INTERRUPTED_BY_STOP);
        return;
    }
    uint64_t ticks = __atomic_load_n(&call->watch.ticks, __ATOMIC_RELAXED);
    if (ticks != call->seen_ticks) {
        call->seen_ticks = ticks;
        call->moved_at = now;
        call->warned = false;
    }
    int64_t still_ms = (now - call->moved_at) / NANOS_PER_MILLI;
    int64_t warning_ms = supervisor->stall_warning_ms;
    if (call->limit_ms > 0)
        warning_ms = MIN_OF(warning_ms, call->limit_ms / 2);
    if (!call->warned && warning_ms > 0 && still_ms >= warning_ms) {
        call->warned = true;
        log_warn("the %s has stalled for %.1f s, waiting on: %.*s", call->side, (double)still_ms / 1000, SHOWN_ACTIVITY,
                 call->activity);
    }
    if (call->limit_ms > 0 && still_ms >= call->limit_ms)
        interrupt_call(call, INTERRUPTED_BY_STALL);
}

static void look_at_all(struct supervisor *supervisor)
{
    ASSERT_HOLDS(&supervisor->lock);
    int64_t now = clock_nanos();
    for (struct guarded_call *call = supervisor->calls; call; call = call->next)
        look_at(call, now);
}

static void *supervise(void *argument)
{
    struct supervisor *supervisor = argument;
    int64_t next_tick = clock_nanos() + supervisor->tick_ms * NANOS_PER_MILLI;
    pthread_mutex_lock(&supervisor->lock);
    while (!supervisor->ended) {
        if (clock_wait(&supervisor->alarm, &supervisor->lock, clock_nanos() + LOOK_EVERY_MS * NANOS_PER_MILLI))
            continue;
        look_at_all(supervisor);
        if (supervisor->on_tick && clock_nanos() >= next_tick) {
            next_tick = clock_nanos() + supervisor->tick_ms * NANOS_PER_MILLI;
            pthread_mutex_unlock(&supervisor->lock);
            supervisor->on_tick(supervisor->tick_context);
            pthread_mutex_lock(&supervisor->lock);
        }
    }
    pthread_mutex_unlock(&supervisor->lock);
    return NULL;
}

bool supervisor_start(struct supervisor *supervisor, struct err *err)
{
    int failure = pthread_create(&supervisor->thread, NULL, supervise, supervisor);
    supervisor->started = failure == 0;
    return supervisor->started || err_errno(err, failure, "starting a thread");
}

void supervisor_join(struct supervisor *supervisor)
{
    pthread_mutex_lock(&supervisor->lock);
    supervisor->ended = true;
    pthread_cond_signal(&supervisor->alarm);
    pthread_mutex_unlock(&supervisor->lock);
    if (supervisor->started)
        pthread_join(supervisor->thread, NULL);
    supervisor->started = false;
}

void supervisor_fail(struct supervisor *supervisor, const struct err *err)
{
    pthread_mutex_lock(&supervisor->lock);
    if (!supervisor->stopping && !supervisor->ended) {
        supervisor->error = err_with_reason(err);
        supervisor->stopped_at = clock_nanos();
        supervisor->stopping = true;
        look_at_all(supervisor);
        pthread_cond_broadcast(&supervisor->stopped);
        if (supervisor->on_stop)
            supervisor->on_stop(supervisor->stop_context);
    }
    pthread_mutex_unlock(&supervisor->lock);
}

const struct err *supervisor_error(const struct supervisor *supervisor)
{
    ASSERT(supervisor->ended);
    return &supervisor->error;
}

bool supervisor_is_stopping(const struct supervisor *supervisor)
{
    return supervisor->stopping;
}

bool supervisor_running(const struct supervisor *supervisor, struct err *err)
{
    return !supervisor->stopping || err_set(err, ERR_CANCELLED, "the job was stopped");
}

bool supervisor_wait_until(struct supervisor *supervisor, int64_t deadline, struct err *err)
{
    pthread_mutex_lock(&supervisor->lock);
    while (!supervisor->stopping && clock_wait(&supervisor->stopped, &supervisor->lock, deadline))
        continue;
    pthread_mutex_unlock(&supervisor->lock);
    return supervisor_running(supervisor, err);
}

struct watch *supervisor_watch(struct supervisor *supervisor, const struct host *host, int64_t limit_ms,
                               watch_interrupt_fn *interrupt, void *context)
{
    struct guarded_call *call = malloc(sizeof *call);
    if (!call)
        return NULL;
    pthread_mutex_lock(&supervisor->lock);
    *call = (struct guarded_call){
        .watch = {.calls = host->calls},
        .supervisor = supervisor,
        .next = supervisor->calls,
        .side = host->side,
        .limit_ms = limit_ms > 0 ? limit_ms : supervisor->stall_timeout_ms,
        .interrupt = interrupt,
        .context = context,
    };
    supervisor->calls = call;
    pthread_mutex_unlock(&supervisor->lock);
    return &call->watch;
}

bool supervisor_watch_begin(struct watch *watch, const char *activity, struct err *err)
{
    struct guarded_call *call = (struct guarded_call *)watch;
    pthread_mutex_lock(&call->supervisor->lock);
    bool allowed = watch->patient || supervisor_running(call->supervisor, err);
    call->activity = allowed ? activity : NULL;
    call->moved_at = clock_nanos();
    call->warned = false;
    call->interruption = NOT_INTERRUPTED;
    pthread_mutex_unlock(&call->supervisor->lock);
    return allowed;
}

bool supervisor_watch_end(struct watch *watch, struct err *err)
{
    struct guarded_call *call = (struct guarded_call *)watch;
    pthread_mutex_lock(&call->supervisor->lock);
    const char *activity = call->activity;
    enum interruption interruption = call->interruption;
    call->activity = NULL;
    pthread_mutex_unlock(&call->supervisor->lock);
    if (interruption == INTERRUPTED_BY_STALL)
        return err_set(err, ERR_FATAL, "the %s stalled for %g s (see job.setting.stallTimeout), waiting on: %.*s",
                       call->side, (double)call->limit_ms / 1000, SHOWN_ACTIVITY, activity);
    return interruption == NOT_INTERRUPTED || supervisor_running(call->supervisor, err);
}

void supervisor_watch_free(struct watch *watch)
{
    struct guarded_call *call = (struct guarded_call *)watch;
    pthread_mutex_lock(&call->supervisor->lock);
    struct guarded_call **link = &call->supervisor->calls;
    while (*link != call)
        link = &(*link)->next;
    *link = call->next;
    pthread_mutex_unlock(&call->supervisor->lock);
    free(call);
}
