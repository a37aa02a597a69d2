/* resolve.h: goes through an upsert's events key by key, on several threads, and turns them into writes.
 *
 * A change of key ties two keys together. So the events of such keys are deferred to a second sort, and one thread then
 * applies them in the order in which they came. */
#ifndef PLUGINS_HUDI_WRITE_RESOLVE_H
#define PLUGINS_HUDI_WRITE_RESOLVE_H

#include "plugins/hudi/write/key_state.h"

/* Consumes the buffer's events, and adds to `counters`. */
MUST_USE bool resolve_events(const struct binding *binding, struct write_buffer *buffer, size_t threads,
                             struct resolve_counters *counters, struct err *err);

#endif
