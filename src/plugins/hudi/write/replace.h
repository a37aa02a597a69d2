/* replace.h: for writeOption replace, decides which of the table's partitions the commit replaces. */
#ifndef PLUGINS_HUDI_WRITE_REPLACE_H
#define PLUGINS_HUDI_WRITE_REPLACE_H

#include "plugins/hudi/buffer/write_buffer.h"
#include "plugins/hudi/plan/binding.h"

/* Sets `replaced` in the buffer's partitions, to which it adds all that the table has. */
MUST_USE bool replace_choose_partitions(const struct binding *binding, struct write_buffer *buffer, size_t threads,
                                        struct err *err);

/* Whether an arriving row's key may be stored in a partition that the run keeps, and must then go from there. */
bool replace_moves_keys(const struct binding *binding, const struct write_buffer *buffer);

#endif
