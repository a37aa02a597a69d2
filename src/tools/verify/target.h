/* target.h: reads the targets of one entry, on threads of its own and with a bounded number of channels in all.
 * Each target is read by a job of its own, so one that cannot be read does not stop the others. */
#ifndef TOOLS_VERIFY_TARGET_H
#define TOOLS_VERIFY_TARGET_H

#include "tools/verify/comparisons.h"
#include "tools/verify/pass.h"

struct target_readers;

/* `tables` is the number of pairs that may be added. */
struct target_readers *target_readers_start(const struct verify_pass *pass, int channels, size_t tables,
                                            struct err *err);
/* Any thread. Queues the pair's target, unless this pass has asked for it before. */
void target_readers_add(struct target_readers *readers, const struct table_pair *pair, int channels);
/* Waits until the queue is read or the verifier is stopped, and frees the readers. Accepts NULL. */
void target_readers_end(struct target_readers *readers);

#endif
