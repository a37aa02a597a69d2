/* partition_path.h: the values of Hive's partition columns in a file's path, as in dt=2024-01-31/city=杭州. */
#ifndef HIVE_PARTITION_PATH_H
#define HIVE_PARTITION_PATH_H

#include "base/buf.h"
#include "rowferry/options.h"

#define HIVE_DEFAULT_PARTITION "__HIVE_DEFAULT_PARTITION__"

/* The value, as it is written, in the innermost folder called `column`=..., in any letter case. Its `data` is NULL if
 * the path has no such folder. */
struct bytes hive_partition_find(const char *path, const char *column);

/* Whether the written value stands for NULL. */
bool hive_partition_is_null(struct bytes written);

/* The written value without its escapes, in `arena`. It need not be UTF-8. Its `data` is NULL if memory runs out. */
struct bytes hive_partition_decode(struct bytes written, struct arena *arena);

/* Escapes what `out` holds from `start` on, as Hive and Hudi do in a folder's name. */
void hive_partition_escape(struct buf *out, size_t start);

/* Reads a value for each of `columns` from `folders`, which must be just their folders, in their order. NULL has a
 * NULL `data`. `*fits` says whether the folders are such. */
MUST_USE bool hive_partition_values(const char *folders, struct strings columns, struct bytes *values, bool *fits,
                                    struct arena *arena, struct err *err);

/* Hive, Spark and Arrow pass over a file whose name starts with '_', so such a name gets this before it. */
#define HIVE_VISIBLE_START "table"
/* NULL when memory runs out. */
const char *hive_visible_name(const char *name, struct arena *arena);

#endif
