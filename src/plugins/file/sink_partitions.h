/* sink_partitions.h: plans `partitionBy` for a file sink's targets: their layouts, and which of their partitions the
 * run covers. Planning thread only. */
#ifndef PLUGINS_FILE_SINK_PARTITIONS_H
#define PLUGINS_FILE_SINK_PARTITIONS_H

#include "plugins/file/file_sink.h"

bool sink_is_partitioned(const struct file_sink *job);

/* Plans the target of one source table, whose columns are written as `stored`. With "@table", a table is partitioned
 * by those of the columns that it has. */
MUST_USE bool sink_partitions_plan(struct file_sink *job, const struct source *source, size_t table,
                                   const struct schema *stored, struct err *err);

/* Refuses a column that no table has. `tables` are as they are written; one without a schema is written as it is read.
 */
MUST_USE bool sink_partitions_check_names(const struct file_sink *job, const struct source *source,
                                          const struct table *tables, struct err *err);

#endif
