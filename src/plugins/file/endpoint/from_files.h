/* from_files.h: the readers of a copy from files, or from standard input. */
#ifndef PLUGINS_FILE_ENDPOINT_FROM_FILES_H
#define PLUGINS_FILE_ENDPOINT_FROM_FILES_H

#include "plugins/file/file_source.h"

extern const struct endpoint_flag files_source_flags[];

/* What a store's reader is like. */
struct store_reader {
    /* The reader's `create`. */
    struct file_source *(*create)(const void *config, const struct host *host, struct err *err);
    const char *path_key; /* The option that lists its files. */
    bool bare_keys;       /* Its paths start without a slash. */
    bool hadoop_patterns; /* Its paths are in Hadoop's syntax. */
};

/* An endpoint's `read`: lists the source's files, and adds an entry for each table that they make. */
MUST_USE bool files_add_entries(struct copy *copy, const struct store_reader *reader, struct err *err);

/* An endpoint's `gather`: puts all the entries into one of tablesreader. */
bool files_gather(struct copy *copy, struct copy_entry *all);

#endif
