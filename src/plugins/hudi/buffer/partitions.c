#include "plugins/hudi/buffer/partitions.h"

#include <stdlib.h>

#include "base/parallel.h"

struct listing {
    struct partitions *all;
    const struct hudi_table *table;
};

/* The slot holds NULL if the path is new. There is no slot when memory runs out. */
static struct target_partition **slot_of(struct partition_index *index, struct bytes path)
{
    uint32_t at;
    if (!dictionary_add_bytes(&index->paths, &path, 1, &at))
        return NULL;
    if (at * sizeof(void *) == index->items.size)
        buf_add(&index->items, &(void *){NULL}, sizeof(void *));
    return index->items.failed ? NULL : (struct target_partition **)index->items.data + at;
}

static struct target_partition *partition_new(struct bytes path)
{
    struct target_partition *partition = calloc(1, sizeof *partition + path.size + 1);
    if (partition)
        partition->path = memcpy(partition + 1, path.data, path.size);
    return partition;
}

struct target_partition *partitions_find(struct partitions *all, struct partition_index *own, struct bytes path,
                                         struct err *err)
{
    struct target_partition **cached = slot_of(own, path);
    if (cached && !*cached) {
        pthread_mutex_lock(&all->mutex);
        struct target_partition **shared = slot_of(&all->index, path);
        if (shared && !*shared)
            *shared = partition_new(path);
        *cached = shared ? *shared : NULL;
        pthread_mutex_unlock(&all->mutex);
    }
    if (!cached || !*cached)
        (void)err_no_memory(err);
    return cached ? *cached : NULL;
}

size_t partitions_count(const struct partitions *all)
{
    return all->index.items.size / sizeof(void *);
}

struct target_partition *partitions_at(const struct partitions *all, size_t index)
{
    return ((struct target_partition **)all->index.items.data)[index];
}

bool partitions_add_stored(struct partitions *all, const struct hudi_table *table, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct partition_index own = {0};
    struct strings paths;
    bool ok = groups_list_partitions(table, &arena, &paths, err);
    for (size_t i = 0; ok && i < paths.count; i++)
        ok = partitions_find(all, &own, bytes_of(paths.items[i]), err) != NULL;
    partition_index_free(&own);
    return ok;
}

static bool list_one(void *context, size_t index, struct err *err)
{
    const struct listing *listing = context;
    struct target_partition *partition = partitions_at(listing->all, index);
    struct file_groups groups;
    if (partition->listed)
        return true;
    if (!groups_list(listing->table, partition->path, &partition->arena, &groups, err))
        return false;
    if (!(partition->groups = ARENA_NEW(&partition->arena, struct target_group, groups.count + 1)))
        return err_no_memory(err);
    for (size_t i = 0; i < groups.count; i++)
        if (!group_is_replaced(&groups.items[i]))
            partition->groups[partition->group_count++] =
                (struct target_group){&groups.items[i], .partition = partition};
    partition->exists = groups.is_partition;
    partition->listed = true;
    return true;
}

bool partitions_list(struct partitions *all, const struct hudi_table *table, size_t threads, struct err *err)
{
    struct listing listing = {all, table};
    return parallel_run((struct parallel_work){partitions_count(all), threads, list_one, .context = &listing}, err);
}

void partition_index_free(struct partition_index *index)
{
    dictionary_free(&index->paths);
    buf_free(&index->items);
}

void partitions_free(struct partitions *all)
{
    for (size_t i = 0; i < partitions_count(all); i++) {
        if (partitions_at(all, i))
            arena_free(&partitions_at(all, i)->arena);
        free(partitions_at(all, i));
    }
    partition_index_free(&all->index);
}
