/* lookup.h: finds where the job's keys are stored. The data files are the only index, so the keys of any writer are
 * found. */
#ifndef PLUGINS_HUDI_WRITE_LOOKUP_H
#define PLUGINS_HUDI_WRITE_LOOKUP_H

#include "plugins/hudi/buffer/write_buffer.h"
#include "plugins/hudi/plan/binding.h"

/* Adds an event to the buffer for each stored row that may have one of its keys. */
MUST_USE bool lookup_stored_rows(const struct binding *binding, struct write_buffer *buffer, size_t threads,
                                 struct err *err);

#endif
