/* groups.h: gathers the source's files into tables, and finds each table's name and format. */
#ifndef TOOLS_COPY_GROUPS_H
#define TOOLS_COPY_GROUPS_H

#include "storage/store.h"
#include "tools/copy/formats.h"
#include "tools/copy/plan.h"

/* The files that make one table. */
struct table_files {
    const char *table;
    struct file_list files;
    enum copy_format format;
    struct json partitions; /* A list of the column names in folders such as day=1. */
};

struct table_files_list {
    struct table_files *items;
    size_t count;
};

/* Leaves out the tables that the request does not ask for. */
MUST_USE bool copy_group_files(struct copy_plan *plan, struct store *store, struct file_list files,
                               struct table_files_list *groups, struct err *err);

/* The target's name for the source table `own`, or NULL if the request does not ask for it. Where the table is `alone`,
 * there is nothing to choose from, so a plain --table gives it its name. */
const char *copy_choose_name(struct copy_plan *plan, const char *own, bool alone);

#endif
