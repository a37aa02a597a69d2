/* search.h: the files that a job's paths name. */
#ifndef STORAGE_SEARCH_H
#define STORAGE_SEARCH_H

#include "rowferry/options.h"
#include "storage/store.h"

#define SEARCH_MAX_DEPTH 100

enum pattern_style {
    PATTERN_DATAX, /* As search_files describes. */
    PATTERN_KEYS,  /* As PATTERN_DATAX, but `?` is exactly one character. */
    /* As PATTERN_KEYS, but no wildcard matches '/', and a folder that matches is searched to any depth. */
    PATTERN_SHELL,
    /* As PATTERN_SHELL, with [a-z], {one,other}, and a backslash to take the next character as it is. */
    PATTERN_HADOOP,
};

/* Zeroed rules are those of search_files. */
struct search_rules {
    enum pattern_style style;
    size_t max_depth;   /* 0 is SEARCH_MAX_DEPTH, which is also the most. */
    bool hadoop_folder; /* Passes over empty files, and what Hadoop's jobs keep beside the data. */
    bool skip_hidden;   /* Passes over names that start with '.' or '_', as Hive does. */
    bool allow_none;
};

/* A path as the files that are found spell it: without doubled slashes and "./". NULL when memory runs out. */
char *search_tidy(struct arena *arena, const char *path);

MUST_USE bool search_files_by(struct store *store, struct strings paths, struct search_rules rules, struct arena *arena,
                              struct file_list *files, struct err *err);

/* A path is a file, a folder that is searched to any depth, or a pattern in which `*` is any text, '/' included, and
 * `?` is at most one character. The files come path by path, sorted within each, and none twice. Staged output is
 * never among them. A path that is missing, or finding no file at all, is an error. */
MUST_USE bool search_files(struct store *store, struct strings paths, struct arena *arena, struct file_list *files,
                           struct err *err);

#endif
