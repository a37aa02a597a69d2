/* small_file.h: local files that fit in memory, such as jobs and reports. Data goes through src/storage instead. */
#ifndef BASE_SMALL_FILE_H
#define BASE_SMALL_FILE_H

#include "base/buf.h"

/* Appends the whole file, which may be a pipe. Errors name the path, and `err->native` holds errno. */
MUST_USE bool small_file_read(const char *path, size_t limit, struct buf *out, struct err *err);

/* Makes the folders above `path` that are missing. */
MUST_USE bool make_folders_above(const char *path, struct err *err);

#endif
