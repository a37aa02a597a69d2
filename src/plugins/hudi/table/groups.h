/* groups.h: a table's partitions, and the file groups in them. Any thread may list, each into its own arena. */
#ifndef PLUGINS_HUDI_TABLE_GROUPS_H
#define PLUGINS_HUDI_TABLE_GROUPS_H

#include "plugins/hudi/table/table.h"

#define PARTITION_FILE ".hoodie_partition_metadata"

struct data_file {
    const char *path, *id, *time; /* A log's time is that of its slice. */
    uint64_t size;
    int64_t version; /* 0 for a base file. */
};

/* In the order of id, time and version. */
struct data_files {
    const struct data_file *items;
    size_t count;
};

struct file_group {
    const char *partition, *id;
    struct data_files files;              /* The files of all its committed slices. */
    const struct data_file *base;         /* The newest slice's base file; may be NULL. */
    struct data_files logs;               /* The logs on top of `base`. */
    const char *log_time;                 /* The time in the name of a new log. */
    const struct instant *pending_action; /* See timeline_pending_action. */
};

struct file_groups {
    struct file_group *items;
    size_t count;
    bool is_partition; /* The folder has its PARTITION_FILE. */
};

static inline bool group_is_replaced(const struct file_group *group)
{
    return group->pending_action && group->pending_action->reached[COMPLETED];
}

/* Lists all partitions, sorted. A table without partitions has the one called "". */
MUST_USE bool groups_list_partitions(const struct hudi_table *table, struct arena *arena, struct strings *partitions,
                                     struct err *err);
/* Lists, sorted, the partitions that the commits from `first` up to `last` wrote to. A NULL time is no limit. */
MUST_USE bool groups_list_written(const struct hudi_table *table, const char *first, const char *last,
                                  struct arena *arena, struct strings *partitions, struct err *err);

/* Lists a partition's data files, committed or not. */
MUST_USE bool groups_list_files(const struct hudi_table *table, const char *partition, struct arena *arena,
                                struct data_files *files, bool *is_partition, struct err *err);
/* Lists a partition's file groups as of the loaded timeline, replaced ones included. */
MUST_USE bool groups_list(const struct hudi_table *table, const char *partition, struct arena *arena,
                          struct file_groups *groups, struct err *err);

/* The bytes in the base file and the logs. */
uint64_t group_size(const struct file_group *group);

#endif
