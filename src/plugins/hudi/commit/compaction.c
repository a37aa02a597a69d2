/* Folds the logs of a merge-on-read table into new base files. */
#include "base/json/write.h"
#include "base/log.h"
#include "plugins/hudi/commit/base_file.h"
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
    bool ok = base_file_open(&base, &compaction->transaction, group->partition, group, err) &&
              scan_all(compaction->transaction.editor->table, &request, base_file_write, &base, err) &&
              base_file_finish(&base, err);
    base_file_close(&base);
    return ok;
}

static bool carry_out(struct compaction *compaction, struct err *err)
{
    struct transaction *transaction = &compaction->transaction;
    if (!transaction_start(transaction, err) ||
        !transaction_run(transaction, compaction->count, compact_group, compaction, err) ||
        !transaction_commit(transaction, "COMPACT", NULL, err))
        return false;
    log_info("compacted %zu file group%s at %s", compaction->count, compaction->count == 1 ? "" : "s",
             transaction->instant.time);
    return true;
}

static bool end(struct compaction *compaction, struct editor *editor, bool ok, struct err *err)
{
    transaction_end(&compaction->transaction);
    arena_free(&compaction->arena);
    return ok ? timeline_load(&editor->table->timeline, err) : err_wrap(err, "compacting");
}

static bool is_due(const struct editor *editor)
{
    const struct timeline *timeline = &editor->table->timeline;
    size_t since = 0;
    for (const struct instant *at = timeline->items; at < timeline->items + timeline->count; at++) {
        if (at->action <= ACTION_DELTACOMMIT && !at->reached[COMPLETED])
            return false;
        if (at->action == ACTION_COMMIT || at->action == ACTION_COMPACTION)
            since = 0;
        since += at->action == ACTION_DELTACOMMIT;
    }
    return editor->compact_after > 0 && since >= editor->compact_after;
}

static void add_operation(struct buf *plan, const struct file_group *group)
{
    double base_mib = group->base ? (double)group->base->size / (1 << 20) : 0;
    uint64_t log_bytes = group_size(group) - (group->base ? group->base->size : 0);
    add_json_comma(plan);
    buf_add_char(plan, '{');
    add_json_member(plan, "baseInstantTime", group->log_time);
    add_json_member(plan, "fileId", group->id);
    add_json_member(plan, "partitionPath", group->partition);
    if (group->base)
        add_json_member(plan, "dataFilePath", path_name(group->base->path));
    buf_add_text(plan, ",\"deltaFilePaths\":[");
    for (size_t i = 0; i < group->logs.count; i++) {
        add_json_comma(plan);
        json_write_string(plan, bytes_of(path_name(group->logs.items[i].path)));
    }
    double read_mib = base_mib + (double)log_bytes / (1 << 20);
    buf_printf(plan,
               "],\"metrics\":{\"TOTAL_LOG_FILES\":%zu,\"TOTAL_LOG_FILES_SIZE\":%.0f,\"TOTAL_IO_READ_MB\":%.0f,"
               "\"TOTAL_IO_WRITE_MB\":%.0f,\"TOTAL_IO_MB\":%.0f}}",
               group->logs.count, (double)log_bytes, read_mib, base_mib, read_mib + base_mib);
}

static bool plan_groups(struct compaction *compaction, const struct hudi_table *table, struct buf *plan,
                        struct err *err)
{
    struct strings partitions;
    if (!groups_list_written(table, NULL, NULL, &compaction->arena, &partitions, err))
        return false;
    buf_add_text(plan, "{\"version\":2,\"extraMetadata\":{\"" OUR_MARK "\":\"1\"},\"operations\":[");
    for (size_t p = 0; p < partitions.count; p++) {
        struct file_groups groups;
        if (!groups_list(table, partitions.items[p], &compaction->arena, &groups, err))
            return false;
        for (const struct file_group *group = groups.items; group < groups.items + groups.count; group++) {
            if (group->fate || group->logs.count == 0)
                continue;
            add_operation(plan, group);
            if (!add_group(compaction, *group, err))
                return false;
        }
    }
    buf_add_text(plan, "]}");
    return true;
}

bool compact_if_due(struct editor *editor, struct err *err)
{
    if (!is_due(editor))
        return true;
    struct compaction compaction = {.transaction = transaction_new(editor)};
    AUTO_BUF plan = {0};
    bool ok = plan_groups(&compaction, editor->table, &plan, err) &&
              (compaction.count == 0 || (transaction_request(&compaction.transaction, ACTION_COMPACTION, &plan, err) &&
                                         carry_out(&compaction, err)));
    return end(&compaction, editor, ok, err);
}

/* Removes what an earlier attempt wrote. Logs that carry the plan's time came after it, and stay on top. */
static bool recall_partition(struct compaction *compaction, const struct hudi_table *table, const char *partition,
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
        if (group->fate && strcmp(group->fate->time, time) == 0 && !add_group(compaction, *group, err))
            return false;
    }
    return true;
}

bool compact_as_planned(struct editor *editor, struct instant instant, struct err *err)
{
    const struct hudi_table *table = editor->table;
    AUTO_ARENA arena = {0};
    const struct json *plan = timeline_read(&table->timeline, &instant, REQUESTED, &arena, err);
    const struct json *operations = json_get(plan, "operations");
    if (!plan || !operations || !json_get(json_get(plan, "extraMetadata"), OUR_MARK))
        return plan != NULL;
    struct compaction compaction = {.transaction = transaction_new(editor)};
    compaction.transaction.instant = instant;
    bool ok = editor_forget(editor, instant.time, err) && editor_beat(editor, instant.time, err);
    const char *last = NULL;
    for (size_t i = 0; ok && i < operations->count; i++) {
        const char *partition = json_get_string(&operations->items[i], "partitionPath");
        if (partition && (!last || strcmp(last, partition) != 0))
            ok = recall_partition(&compaction, table, last = partition, err);
    }
    return end(&compaction, editor, ok && carry_out(&compaction, err), err);
}
