#include "plugins/hudi/commit/heartbeat.h"

#include "plugins/hudi/commit/table_lock.h"

static const char *heartbeat_path(const struct hudi_table *table, const char *time, struct arena *arena)
{
    return arena_printf(arena, "%s/.heartbeat/%s", table->timeline.folder, time);
}

bool heartbeat_write(const struct hudi_table *table, const char *time, struct err *err)
{
    AUTO_ARENA arena = {0};
    return files_replace(table->store, heartbeat_path(table, time, &arena), bytes_of(OUR_MARK), err);
}

bool heartbeat_remove(const struct hudi_table *table, const char *time, struct err *err)
{
    AUTO_ARENA arena = {0};
    if (!files_remove_tree(table->store, arena_printf(&arena, "%s/.temp/%s", table->timeline.folder, time), err))
        return false;
    return files_remove(table->store, heartbeat_path(table, time, &arena), err);
}

bool heartbeat_list(const struct hudi_table *table, struct arena *arena, struct file_list *heartbeats, struct err *err)
{
    return files_list(table->store, path_join(arena, table->timeline.folder, ".heartbeat"), arena, heartbeats, err);
}

/* Hudi's own heartbeats are empty, so the size is enough to tell. */
bool heartbeat_is_ours(const struct file_info *heartbeat)
{
    return heartbeat->size == strlen(OUR_MARK);
}
