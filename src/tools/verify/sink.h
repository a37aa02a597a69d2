/* sink.h: the task of the verifier's writers, on both sides. It turns batches into records, sums their hashes, and
 * spools the records. A task belongs to its channel's writer thread. */
#ifndef TOOLS_VERIFY_SINK_H
#define TOOLS_VERIFY_SINK_H

#include "tools/verify/comparisons.h"
#include "tools/verify/pass.h"

/* For a writer's `describe`: tables under which the engine leaves every value as it is. */
MUST_USE bool sink_describe(const struct source *source, struct target *target, struct arena *arena, struct err *err);
/* For `wanted` in `struct target`: the rows of the pair that this pass needs, on either side. */
struct wanted_rows sink_wanted_rows(const struct verify_pass *pass, const struct table_pair *pair);
void *sink_open(const struct verify_pass *pass, const struct table_pair *pair, enum side side, const struct host *host,
                struct err *err);

/* These are a writer_plugin's `write`, `commit` and `close_task`. */
bool sink_write(void *task, struct batch *batch, struct err *err);
bool sink_commit(void *task, const struct progress *progress, enum durability *durability, struct err *err);
void sink_close(void *task);

#endif
