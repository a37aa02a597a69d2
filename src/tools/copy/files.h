/* files.h: the files of a copy's source, gathered into tables. */
#ifndef TOOLS_COPY_FILES_H
#define TOOLS_COPY_FILES_H

#include "storage/store.h"
#include "tools/copy/plan.h"

/* Files that make one table. */
struct file_group {
    const char *table;
    struct file_list files;
    enum copy_format format;
    struct json partitions; /* A list of the names in folders such as day=1. */
};

struct file_groups {
    struct file_group *items;
    size_t count;
};

/* copy_groups.c: names the tables, and leaves out those that the request does not ask for. */
MUST_USE bool copy_group_files(struct copy_plan *plan, struct store *store, struct file_list files,
                               struct file_groups *groups, struct err *err);

/* The target's name for a source table, or NULL if the request does not ask for it. Where the table is `alone`, there
 * is nothing to choose, so a plain --table names it. */
const char *copy_choose_name(struct copy_plan *plan, const char *own, bool alone);

/* copy_from_text.c: adds to `reader` all that says how delimited text is read, but not where it is. */
MUST_USE bool copy_describe_text(struct copy_plan *plan, struct store *store, const struct file_group *group,
                                 struct json *reader, struct err *err);

#endif
