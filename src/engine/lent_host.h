/* lent_host.h: a host for work that reaches a server outside any job. */
#ifndef ENGINE_LENT_HOST_H
#define ENGINE_LENT_HOST_H

#include "rowferry/host.h"

struct lent_host;

/* `side` and `path` must outlive it. A `stall_timeout_ms` of 0 is none. */
struct lent_host *lent_host_new(const char *side, const char *path, int64_t stall_timeout_ms, struct err *err);
struct host *lent_host_get(struct lent_host *lent);
/* Any thread, but not a signal handler: interrupts the calls that are blocked, and fails the later ones. */
void lent_host_stop(struct lent_host *lent);
void lent_host_free(struct lent_host *lent); /* Accepts NULL. */

#endif
