#include "plugins/hudi/write/replace.h"

static bool read_values(const struct table_config *config, const char *path, struct bytes *values, struct arena *arena,
                        struct err *err)
{
    struct bytes rest = *path ? bytes_of(path) : (struct bytes){0}, name;
    size_t count = 0;
    for (struct bytes *value = values; count < config->partitions.count; value++, count++) {
        if (!bytes_next_part(&rest, '/', value) ||
            (config->hive_paths && (!bytes_next_part(value, '=', &name) || !value->data)))
            break;
        if (hive_partition_is_null(*value)) {
            *value = (struct bytes){0};
        } else if (config->escaped_paths) {
            *value = hive_partition_decode(*value, arena);
            if (!value->data)
                return err_no_memory(err);
        }
    }
    return (count == config->partitions.count && !rest.data) ||
           err_set(err, ERR_FATAL,
                   "the values of the partition \"%s\" cannot be told from its path; replace all of the table", path);
}

static bool choose(const struct binding *binding, const struct reload *reload, struct target_partition *partition,
                   struct err *err)
{
    const struct table_config *config = &binding->table->config;
    AUTO_ARENA arena = {0};
    struct bytes *values = ARENA_NEW(&arena, struct bytes, config->partitions.count + 1);
    if (!values)
        return err_no_memory(err);
    if (reload->filter && !read_values(config, partition->path, values, &arena, err))
        return false;
    if (!reload_covers(reload, partition->path, values, partition->has_inserts, &partition->replaced, err))
        return false;
    for (size_t i = 0; partition->replaced && i < partition->group_count; i++) {
        const struct instant *plan = partition->groups[i].group->pending_action;
        if (plan)
            return err_set(err, ERR_HELD,
                           "the %s %s is pending for a file group that this run must replace; let Spark finish it",
                           plan->clustering ? "clustering" : "compaction", plan->time);
    }
    return true;
}

bool replace_choose_partitions(const struct binding *binding, struct write_buffer *buffer, size_t threads,
                               struct err *err)
{
    struct partitions *partitions = &buffer->partitions;
    if (!partitions_add_stored(partitions, binding->table, err) ||
        !partitions_list(partitions, binding->table, threads, err))
        return false;
    for (size_t i = 0; i < partitions_count(partitions); i++) {
        struct target_partition *partition = partitions_at(partitions, i);
        if ((partition->has_inserts || partition->group_count > 0) &&
            !choose(binding, buffer->replaces, partition, err))
            return false;
    }
    return true;
}

bool replace_moves_keys(const struct binding *binding, const struct write_buffer *buffer)
{
    return buffer->replaces && buffer->replaces->filter && binding->global;
}
