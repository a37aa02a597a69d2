/* apply.h: turns the buffer's writes into data files, and commits them. Each changed file group, and each partition's
 * new rows, is one worker's piece of work. */
#ifndef PLUGINS_HUDI_WRITE_APPLY_H
#define PLUGINS_HUDI_WRITE_APPLY_H

#include "plugins/hudi/buffer/write_buffer.h"
#include "plugins/hudi/commit/transaction.h"
#include "plugins/hudi/plan/binding.h"

/* The commit carries `progress`. If the buffer has no rows, the commit is empty. */
MUST_USE bool apply_writes(const struct binding *binding, struct write_buffer *buffer, const struct table_lock *lock,
                           struct write_settings settings, const char *progress, struct err *err);

#endif
