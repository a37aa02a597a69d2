/* search.h: the files that a job's paths name. */
#ifndef STORAGE_SEARCH_H
#define STORAGE_SEARCH_H

#include "rowferry/options.h"
#include "storage/store.h"

#define SEARCH_MAX_DEPTH 100

/* A path is a file, a folder that is searched to any depth, or a pattern in which `*` is any text, '/' included, and
 * `?` is at most one character. The files come path by path, sorted within each, and none twice. Staged output is
 * never among them. A path that is missing, or finding no file at all, is an error. */
MUST_USE bool search_files(struct store *store, struct strings paths, struct arena *arena, struct file_list *files,
                           struct err *err);

#endif
