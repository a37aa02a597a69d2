/* partitions.h: the partitions and file groups that a job writes to, and what it has for each. The write buffer owns
 * them, and their addresses never change. Several threads may add partitions, and set the atomic members, at once. */
#ifndef PLUGINS_HUDI_BUFFER_PARTITIONS_H
#define PLUGINS_HUDI_BUFFER_PARTITIONS_H

#include <pthread.h>
#include <stdatomic.h>

#include "format/columnar/dictionary.h"
#include "plugins/hudi/table/groups.h"

struct target_group {
    const struct file_group *group;
    struct target_partition *partition;
    atomic_uint_fast64_t updates, deletes;
    atomic_bool needs_rewrite; /* A log would not give the right rows in every engine, so a new base file is written. */
};

struct target_partition {
    const char *path;
    atomic_bool has_inserts;

    /* From partitions_list. */
    struct arena arena;
    bool listed;
    bool exists;   /* Its folder is a partition already. */
    bool replaced; /* The commit replaces all its groups. */
    struct target_group *groups;
    size_t group_count;
};

/* Finds partitions by their path. Zeroed, it is empty. */
struct partition_index {
    struct dictionary paths;
    struct buf items;
};

struct partitions {
    pthread_mutex_t mutex; /* Guards the index while threads add to it. */
    struct partition_index index;
};

/* Any thread. Makes the partition if it is new. `own` is the thread's cache, which spares it the mutex. */
struct target_partition *partitions_find(struct partitions *all, struct partition_index *own, struct bytes path,
                                         struct err *err);

/* The functions below are for when no thread adds partitions. */
size_t partitions_count(const struct partitions *all);
struct target_partition *partitions_at(const struct partitions *all, size_t index);

/* Adds every partition that the table has. */
MUST_USE bool partitions_add_stored(struct partitions *all, const struct hudi_table *table, struct err *err);
/* Lists the file groups of each partition that is not yet listed. */
MUST_USE bool partitions_list(struct partitions *all, const struct hudi_table *table, size_t threads, struct err *err);

void partition_index_free(struct partition_index *index);
void partitions_free(struct partitions *all);

#endif
