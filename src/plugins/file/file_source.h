/* file_source.h: a reader's life cycle for any format on any store. Each file is a table, and all share one schema.
 * A plugin's `create` makes the job and gives it a store and a format; FILE_SOURCE_CALLS are the rest. */
#ifndef PLUGINS_FILE_FILE_SOURCE_H
#define PLUGINS_FILE_FILE_SOURCE_H

#include "format/format.h"
#include "rowferry/plugin.h"
#include "storage/archive/compression.h"
#include "storage/search.h"

struct file_source_config {
    struct strings paths;
    const char *compress;
    bool split_files;
    int64_t split_size;
};

/* The second is the first without `path`. */
extern const struct opt file_source_options[], file_reading_options[];

struct file_source {
    const struct file_source_config *config;
    const struct host *host;
    struct arena arena;
    struct store *store;            /* Owned, unless the files are listed. */
    const struct file_list *listed; /* NULL, or the files to read in place of the paths. */
    struct search_rules search;
    struct read_format *format;
    enum compression compression;
    bool skip_markers; /* Pass over what Hive and Spark keep beside their data, such as _SUCCESS and .crc files. */
    struct file_list files;
    struct file_reading **begun; /* By file: a pipe that `describe` has read from, until a task takes it over. */
};

struct file_source *file_source_new(const struct file_source_config *config, const struct host *host, struct err *err);

void file_source_inspect(void *self);
bool file_source_describe(void *self, struct source *source, struct err *err);
bool file_source_rehearse(void *self, struct err *err);
bool file_source_split(void *self, struct splits *splits, struct err *err);
void file_source_close(void *self);
void *file_source_open(void *self, const struct read_task *task, struct err *err);
bool file_source_next(void *task, struct batch *batch, bool *end, struct err *err);
void file_source_close_task(void *task);

#define FILE_SOURCE_CALLS                                                                                       \
    .inspect = file_source_inspect, .describe = file_source_describe, .rehearse = file_source_rehearse,         \
    .split = file_source_split, .close = file_source_close, .open = file_source_open, .next = file_source_next, \
    .close_task = file_source_close_task

#endif
