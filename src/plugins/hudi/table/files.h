/* files.h: the steps on small files and folders that commits and table services are made of. For any thread. */
#ifndef PLUGINS_HUDI_TABLE_FILES_H
#define PLUGINS_HUDI_TABLE_FILES_H

#include "base/buf.h"
#include "storage/store.h"

#define MAX_METADATA_BYTES ((uint64_t)256 << 20)

/* All of these take a NULL path for lack of memory, so the result of arena_printf or path_join needs no check. */

/* `content->data` is NULL if there is no such file. */
MUST_USE bool files_read(struct store *store, const char *path, struct arena *arena, struct bytes *content,
                         struct err *err);
/* A folder that is missing is empty. */
MUST_USE bool files_list(struct store *store, const char *folder, struct arena *arena, struct file_list *list,
                         struct err *err);
/* Makes the folder if need be. ERR_HELD if the file exists. */
MUST_USE bool files_put_new(struct store *store, const char *path, struct bytes content, struct err *err);
/* Makes the folder if need be, and creates the file directly, without a temporary one. */
MUST_USE bool files_create_empty(struct store *store, const char *path, struct err *err);
/* Readers see the old content or the new. */
MUST_USE bool files_replace(struct store *store, const char *path, struct bytes content, struct err *err);
/* Also removes the checksum file that Hadoop keeps beside one on a local disk. */
MUST_USE bool files_remove(struct store *store, const char *path, struct err *err);
MUST_USE bool files_remove_tree(struct store *store, const char *folder, struct err *err);

#endif
