/* hive_partitions.h: columns whose values are in the names of a file's folders, as in dt=2024-01-31/city=杭州. */
#ifndef PLUGINS_FILE_HIVE_PARTITIONS_H
#define PLUGINS_FILE_HIVE_PARTITIONS_H

#include "hive/partition_layout.h"
#include "plugins/file/file_source.h"

/* Wraps the job's format, so that the columns of `list` follow its own. A NULL or empty list changes nothing. In
 * an exact job, a column that the files have too is read from the files. */
MUST_USE bool hive_partitions_add(struct file_source *job, const struct json *list, struct err *err);
/* The same for text columns, each at its place in the layout. It borrows the layout. */
MUST_USE bool hive_partitions_place(struct file_source *job, const struct partition_layout *layout, struct err *err);

#endif
