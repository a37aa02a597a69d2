/* host.h: the engine's answers to the calls of rowferry/host.h. Each passes the call on to the part that owns the
 * state. */
#ifndef ENGINE_HOST_H
#define ENGINE_HOST_H

#include "engine/core/transfer.h"

/* Fills a host that belongs to no transfer yet. `peer` may be NULL. */
void plugin_host_init(struct plugin_host *host, const struct run_context *run, const char *side, const char *path,
                      const struct job_step *peer);

#endif
