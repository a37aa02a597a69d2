/* hive_partitions.h: columns whose values are in the names of a file's folders, as in dt=2024-01-31/city=杭州. */
#ifndef PLUGINS_FILE_HIVE_PARTITIONS_H
#define PLUGINS_FILE_HIVE_PARTITIONS_H

#include "plugins/file/file_source.h"

/* Wraps the job's format, so that the columns of `list` follow its own. A NULL or empty list changes nothing. */
MUST_USE bool hive_partitions_add(struct file_source *job, const struct json *list, struct err *err);

#endif
