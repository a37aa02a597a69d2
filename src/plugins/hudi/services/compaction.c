#include "plugins/hudi/services/compaction.h"

#include "base/json/write.h"
#include "base/log.h"
#include "plugins/hudi/commit/base_file.h"
#include "plugins/hudi/commit/heartbeat.h"
#include "plugins/hudi/table/scan.h"

struct compaction {
    struct transaction transaction;
    struct arena arena;
    struct file_group *groups;
    size_t count;
};

static bool add_group(struct compaction *compaction, struct file_group group, struct err *err)
{
    compaction->groups = arena_grow(&compaction->arena, compaction->groups, compaction->count, sizeof group);
    if (compaction->groups)
        compaction->groups[compaction->count++] = group;
    return compaction->groups || err_no_memory(err);
}

static bool compact_group(void *context, size_t index, struct err *err)
{
    struct compaction *compaction = context;
    const struct file_group *group = &compaction->groups[index];
    struct scan_request request = {group->base, .logs = group->logs};
    struct base_file base;
    bool ok = base_file_open(&base, &compaction->transaction, group->partition, group, err);
    ok = ok && scan_all(compaction->transaction.lock->table, &request, base_file_write, &base, err);
    ok = ok && base_file_finish(&base, err);
    base_file_close(&base);
    return ok;
}

static bool carry_out(struct compaction *compaction, struct err *err)
{
    struct transaction *transaction = &compaction->transaction;
    if (!transaction_start(transaction, err))
        return false;
    if (!transaction_run(transaction, compaction->count, compact_group, compaction, err))
        return false;
    if (!transaction_commit(transaction, "COMPACT", NULL, err))
        return false;
    log_info("compacted %zu file group%s at %s", compaction->count, compaction->count == 1 ? "" : "s",
             transaction->instant.time);
    return true;
}

static bool end(struct compaction *compaction, const struct table_lock *lock, bool ok, struct err *err)
{
    transaction_end(&compaction->transaction);
    arena_free(&compaction->arena);
    return ok ? timeline_load(&lock->table->timeline, err) : err_wrap(err, "compacting");
}

static bool is_due(const struct timeline *timeline, size_t compact_after)
{
    size_t since = 0;
    for (const struct instant *at = timeline->items; at < timeline->items + timeline->count; at++) {
        if (at->action <= ACTION_DELTACOMMIT && !at->reached[COMPLETED])
            return false;
        if (at->action == ACTION_COMMIT || at->action == ACTION_COMPACTION)
            since = 0;
        since += at->action == ACTION_DELTACOMMIT;
    }
    return compact_after > 0 && since >= compact_after;
}

static void put_operation(struct json_writer *json, const struct file_group *group)
{
    double base_mib = group->base ? (double)group->base->size / (1 << 20) : 0;
    uint64_t log_bytes = group_size(group) - (group->base ? group->base->size : 0);
    double read_mib = base_mib + (double)log_bytes / (1 << 20);
    json_begin_object(json, NULL);
    json_put_string(json, "baseInstantTime", group->log_time);
    json_put_string(json, "fileId", group->id);
    json_put_string(json, "partitionPath", group->partition);
    if (group->base)
        json_put_string(json, "dataFilePath", path_name(group->base->path));
    json_begin_array(json, "deltaFilePaths");
    for (size_t i = 0; i < group->logs.count; i++)
        json_put_string(json, NULL, path_name(group->logs.items[i].path));
    json_end_array(json);
    json_begin_object(json, "metrics");
    json_put_uint(json, "TOTAL_LOG_FILES", group->logs.count);
    json_put_uint(json, "TOTAL_LOG_FILES_SIZE", log_bytes);
    json_put_fixed(json, "TOTAL_IO_READ_MB", read_mib, 0);
    json_put_fixed(json, "TOTAL_IO_WRITE_MB", base_mib, 0);
    json_put_fixed(json, "TOTAL_IO_MB", read_mib + base_mib, 0);
    json_end_object(json);
    json_end_object(json);
}

static bool plan_groups(struct compaction *compaction, const struct hudi_table *table, struct buf *plan,
                        struct err *err)
{
    struct strings partitions;
    if (!groups_list_written(table, NULL, NULL, &compaction->arena, &partitions, err))
        return false;
    struct json_writer json = json_compact(plan);
    json_begin_object(&json, NULL);
    json_put_int(&json, "version", 2);
    json_begin_object(&json, "extraMetadata");
    json_put_string(&json, OUR_MARK, "1");
    json_end_object(&json);
    json_begin_array(&json, "operations");
    for (size_t p = 0; p < partitions.count; p++) {
        struct file_groups groups;
        if (!groups_list(table, partitions.items[p], &compaction->arena, &groups, err))
            return false;
        for (const struct file_group *group = groups.items; group < groups.items + groups.count; group++) {
            if (group->pending_action || group->logs.count == 0)
                continue;
            put_operation(&json, group);
            if (!add_group(compaction, *group, err))
                return false;
        }
    }
    json_end_array(&json);
    json_end_object(&json);
    return true;
}

bool compact_if_due(const struct table_lock *lock, struct write_settings settings, size_t compact_after,
                    struct err *err)
{
    if (!is_due(&lock->table->timeline, compact_after))
        return true;
    struct compaction compaction = {.transaction = transaction_new(lock, settings)};
    AUTO_BUF plan = {0};
    bool ok = plan_groups(&compaction, lock->table, &plan, err);
    if (ok && compaction.count > 0) {
        ok = transaction_request(&compaction.transaction, ACTION_COMPACTION, &plan, err);
        ok = ok && carry_out(&compaction, err);
    }
    return end(&compaction, lock, ok, err);
}

/* Removes the base files that an earlier attempt wrote, and adds the partition's planned groups. Logs that carry the
 * plan's time were written after the plan, so they stay on top of the new base file. */
static bool resume_partition(struct compaction *compaction, const struct hudi_table *table, const char *partition,
                             struct err *err)
{
    const char *time = compaction->transaction.instant.time;
    struct data_files files;
    struct file_groups groups;
    if (!groups_list_files(table, partition, &compaction->arena, &files, &groups.is_partition, err) ||
        !groups_list(table, partition, &compaction->arena, &groups, err))
        return false;
    for (const struct data_file *file = files.items; file < files.items + files.count; file++)
        if (file->version == 0 && strcmp(file->time, time) == 0 && !files_remove(table->store, file->path, err))
            return false;
    for (struct file_group *group = groups.items; group < groups.items + groups.count; group++) {
        while (group->logs.count > 0 && strcmp(group->logs.items[group->logs.count - 1].time, time) == 0)
            group->logs.count--;
        if (group->pending_action && strcmp(group->pending_action->time, time) == 0 &&
            !add_group(compaction, *group, err))
            return false;
    }
    return true;
}

bool compact_as_planned(const struct table_lock *lock, struct write_settings settings, struct instant instant,
                        struct err *err)
{
    const struct hudi_table *table = lock->table;
    AUTO_ARENA arena = {0};
    const struct json *plan = timeline_read(&table->timeline, &instant, REQUESTED, &arena, err);
    const struct json *operations = json_get(plan, "operations");
    if (!plan || !operations || !json_get(json_get(plan, "extraMetadata"), OUR_MARK))
        return plan != NULL;
    struct compaction compaction = {.transaction = transaction_new(lock, settings)};
    compaction.transaction.instant = instant;
    bool ok = heartbeat_remove(lock->table, instant.time, err);
    ok = ok && heartbeat_write(lock->table, instant.time, err);
    const char *last = NULL;
    for (size_t i = 0; ok && i < operations->count; i++) {
        const char *partition = json_get_string(&operations->items[i], "partitionPath");
        if (!partition || (last && strcmp(last, partition) == 0))
            continue;
        last = partition;
        ok = resume_partition(&compaction, table, partition, err);
    }
    ok = ok && carry_out(&compaction, err);
    return end(&compaction, lock, ok, err);
}
