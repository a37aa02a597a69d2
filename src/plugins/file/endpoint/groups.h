/* groups.h: gathers the source's files into tables, and finds each table's name and format. */
#ifndef PLUGINS_FILE_ENDPOINT_GROUPS_H
#define PLUGINS_FILE_ENDPOINT_GROUPS_H

#include "plugins/file/endpoint/formats.h"
#include "rowferry/endpoint.h"
#include "storage/store.h"

/* The files that make one table. */
struct table_files {
    const char *table;
    const char *own; /* The source's name for it; NULL if it is made of several. */
    struct file_list files;
    enum copy_format format;
    struct json partitions; /* A list of the column names in folders such as day=1. */
};

struct table_files_list {
    struct table_files *items;
    size_t count;
};

/* Leaves out the tables that the request does not ask for. `stream_name` is that of a pipe that was saved to a
 * file, or NULL. */
MUST_USE bool copy_group_files(struct copy *copy, struct store *store, struct file_list files, const char *stream_name,
                               struct table_files_list *groups, struct err *err);

#endif
