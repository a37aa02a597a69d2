/* small_file.h: local files that fit in memory, such as jobs and reports. Data goes through src/storage instead. */
#ifndef BASE_SMALL_FILE_H
#define BASE_SMALL_FILE_H

#include <sys/stat.h>

#include "base/buf.h"

/* Appends the whole file, which may be a pipe. Errors name the path, and `err->native` holds errno. */
MUST_USE bool small_file_read(const char *path, size_t limit, struct buf *out, struct err *err);

/* Whether small_file_read has read this file, so that no output takes the place of a job, a setting or a secret. */
bool small_file_was_read(const struct stat *file);

/* Opens a file for writing that only its owner can read, and makes its folders. `flags` is O_TRUNC, O_APPEND or O_EXCL.
 * Gives the descriptor, or -1. */
int private_file_open(const char *path, int flags, struct err *err);

/* Makes the folders above `path` that are missing. */
MUST_USE bool make_folders_above(const char *path, struct err *err);

#endif
