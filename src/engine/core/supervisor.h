/* supervisor.h: stops a run, keeps its first error, and watches the calls that can block. Thread-safe.
 *
 * Its thread looks at every watch ten times a second, warns of a stall, and interrupts a call that stalls for too long.
 * Interrupt functions and the stop hook run under its lock, so they must neither block nor call the supervisor. */
#ifndef ENGINE_CORE_SUPERVISOR_H
#define ENGINE_CORE_SUPERVISOR_H

#include "rowferry/host.h"

struct supervisor;
typedef void supervisor_hook_fn(void *context);

/* A limit of 0 is none. NULL when memory runs out. */
struct supervisor *supervisor_new(int64_t stall_warning_ms, int64_t stall_timeout_ms);
void supervisor_free(struct supervisor *supervisor); /* After supervisor_join, if it was started. Accepts NULL. */

/* Before supervisor_start: has its thread call `tick` every `interval_ms`, with no lock held. */
void supervisor_on_tick(struct supervisor *supervisor, supervisor_hook_fn *tick, void *context, int64_t interval_ms);
/* Sets the one function that a stop calls, to wake threads that wait on another lock. NULL removes it. */
void supervisor_on_stop(struct supervisor *supervisor, supervisor_hook_fn *wake, void *context);

MUST_USE bool supervisor_start(struct supervisor *supervisor, struct err *err);
/* Ends the thread. A stop that comes later is ignored. */
void supervisor_join(struct supervisor *supervisor);

/* Stops the run. Only the first error is kept: the later ones follow from the stop. */
void supervisor_fail(struct supervisor *supervisor, const struct err *err);
/* After supervisor_join: the error that stopped the run. */
const struct err *supervisor_error(const struct supervisor *supervisor);
bool supervisor_is_stopping(const struct supervisor *supervisor);
/* False, with ERR_CANCELLED, once the run is stopping. */
MUST_USE bool supervisor_running(const struct supervisor *supervisor, struct err *err);
/* Sleeps until clock_nanos() reaches `deadline`. A stop ends the sleep with ERR_CANCELLED. */
MUST_USE bool supervisor_wait_until(struct supervisor *supervisor, int64_t deadline, struct err *err);

/* The watches of rowferry/host.h. */
struct watch *supervisor_watch(struct supervisor *supervisor, const struct host *host, int64_t limit_ms,
                               watch_interrupt_fn *interrupt, void *context);
bool supervisor_watch_begin(struct watch *watch, const char *activity, struct err *err);
bool supervisor_watch_end(struct watch *watch, struct err *err);
void supervisor_watch_free(struct watch *watch);

#endif
