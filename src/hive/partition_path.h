/* partition_path.h: reads the values of Hive's partition columns from a file's path, as in dt=2024-01-31/city=杭州. */
#ifndef HIVE_PARTITION_PATH_H
#define HIVE_PARTITION_PATH_H

#include "base/bytes.h"
#include "rowferry/arena.h"

/* The value, as it is written, in the innermost folder called `column`=..., in any letter case. Its `data` is NULL if
 * the path has no such folder. */
struct bytes hive_partition_find(const char *path, const char *column);

/* Whether the written value stands for NULL. */
bool hive_partition_is_null(struct bytes written);

/* The written value without its escapes, in `arena`. It need not be UTF-8. Its `data` is NULL if memory runs out. */
struct bytes hive_partition_decode(struct bytes written, struct arena *arena);

#endif
