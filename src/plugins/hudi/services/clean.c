#include "plugins/hudi/services/clean.h"

#include "base/json/write.h"
#include "plugins/hudi/commit/avro_schemas.h"
#include "plugins/hudi/table/groups.h"

#define POLICY "KEEP_LATEST_COMMITS"
#define FILES_KEY "filePathsToBeDeletedPerPartition"

struct planning {
    const struct hudi_table *table;
    const char *earliest, *location;
    struct json_writer plan;
    size_t count; /* Files in the plan. */
};

static const char *planned_name(const struct json *partition, size_t index)
{
    const char *path = json_get_string(&partition->items[index], "filePath");
    return path ? path_name(path) : NULL;
}

static bool remove_planned(const struct hudi_table *table, const struct json *partition, struct err *err)
{
    AUTO_ARENA arena = {0};
    for (size_t i = 0; i < partition->count; i++) {
        const char *name = planned_name(partition, i);
        if (!name)
            continue;
        if (!hudi_check_cancel(table, err) ||
            !files_remove(table->store, hudi_path(table, partition->key.data, name, &arena), err))
            return false;
    }
    return true;
}

static void put_names(struct json_writer *json, const char *key, const struct json *partition)
{
    json_begin_array(json, key);
    for (size_t i = 0; i < partition->count; i++)
        if (planned_name(partition, i))
            json_put_string(json, NULL, planned_name(partition, i));
    json_end_array(json);
}

static void put_partition_result(struct json_writer *json, const struct json *partition)
{
    json_begin_object(json, partition->key.data);
    json_put_bytes(json, "partitionPath", partition->key);
    json_put_string(json, "policy", POLICY);
    put_names(json, "deletePathPatterns", partition);
    put_names(json, "successDeleteFiles", partition);
    json_put_raw(json, "failedDeleteFiles", "[]");
    json_put_bool(json, "isPartitionDeleted", false);
    json_end_object(json);
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

bool clean_as_planned(const struct table_lock *lock, struct instant instant, struct err *err)
{
    struct timeline *timeline = &lock->table->timeline;
    AUTO_ARENA arena = {0};
    AUTO_BUF text = {0};
    const struct json *plan =
        timeline_read(timeline, &instant, instant.reached[REQUESTED] ? REQUESTED : INFLIGHT, &arena, err);
    const struct json *partitions = json_get(plan, FILES_KEY);
    if (!plan)
        return false;
    json_write(&text, plan, 0);
    if (!instant.reached[INFLIGHT] &&
        !timeline_publish(timeline, &instant, INFLIGHT, clean_plan_schema, plan->count > 0 ? &text : NULL, err))
        return false;
    size_t total = 0;
    buf_clear(&text);
    struct json_writer json = json_compact(&text);
    json_begin_object(&json, NULL);
    json_begin_object(&json, "partitionMetadata");
    for (size_t i = 0; partitions && partitions->kind == JSON_OBJECT && i < partitions->count; i++) {
        total += partitions->items[i].count;
        if (!remove_planned(lock->table, &partitions->items[i], err))
            return false;
        put_partition_result(&json, &partitions->items[i]);
    }
    json_end_object(&json);
    json_put_string(&json, "startCleanTime", instant.time);
    json_put_int(&json, "timeTakenInMillis", 0);
    json_put_uint(&json, "totalFilesDeleted", total);
    json_put_int(&json, "version", 2);
    json_put_string(&json, "earliestCommitToRetain",
                    or_empty(json_get_string(json_get(plan, "earliestInstantToRetain"), "timestamp")));
    json_put_string(&json, "lastCompletedCommitTimestamp",
                    or_empty(json_get_string(plan, "lastCompletedCommitTimestamp")));
    json_end_object(&json);
    if (!timeline_publish(timeline, &instant, COMPLETED, clean_result_schema, &text, err))
        return false;
    return timeline_load(timeline, err);
}

/* A slice is seen by queries from its own time until `next`, which is NULL for one that nothing has followed. */
static bool is_needed(const struct planning *planning, const char *time, const char *next)
{
    const struct timeline *timeline = &planning->table->timeline;
    if (!next || strcmp(next, planning->earliest) >= 0)
        return true;
    for (const struct instant *at = timeline->items; at < timeline->items + timeline->count; at++)
        if (at->action == ACTION_SAVEPOINT && strcmp(at->time, time) >= 0 && strcmp(at->time, next) < 0)
            return true;
    return false;
}

/* `*listed` says whether the partition's list in the plan has been begun. */
static void plan_group(struct planning *planning, const struct file_group *group, bool *listed)
{
    const char *next = group_is_replaced(group) ? group->pending_action->time : NULL, *time = next;
    for (const struct data_file *file = group->files.items + group->files.count; file-- > group->files.items;) {
        if (!timeline_has_committed(&planning->table->timeline, file->time))
            continue;
        if (!time || strcmp(time, file->time) != 0) {
            next = time;
            time = file->time;
        }
        if (is_needed(planning, time, next))
            continue;
        if (!*listed)
            json_begin_array(&planning->plan, group->partition);
        *listed = true;
        json_begin_object(&planning->plan, NULL);
        json_put_bool(&planning->plan, "isBootstrapBaseFile", false);
        json_put_printf(&planning->plan, "filePath", "%s/%s%s%s", planning->location, group->partition,
                        *group->partition ? "/" : "", path_name(file->path));
        json_end_object(&planning->plan);
        planning->count++;
    }
}

static bool plan_partition(struct planning *planning, const char *partition, struct err *err)
{
    AUTO_ARENA arena = {0};
    bool listed = false;
    struct file_groups groups;
    if (!groups_list(planning->table, partition, &arena, &groups, err))
        return false;
    for (size_t i = 0; i < groups.count; i++)
        plan_group(planning, &groups.items[i], &listed);
    if (listed)
        json_end_array(&planning->plan);
    return true;
}

/* Lists the partitions that were written since the earliest commit that the last clean kept. No other can have a slice
 * to remove. */
static bool list_candidates(const struct planning *planning, struct arena *arena, struct strings *partitions,
                            struct err *err)
{
    const struct timeline *timeline = &planning->table->timeline;
    const char *since = NULL;
    for (size_t i = timeline->count; i-- > 0;) {
        if (timeline->items[i].action != ACTION_CLEAN || !timeline->items[i].reached[COMPLETED])
            continue;
        const struct json *last = timeline_read(timeline, &timeline->items[i], COMPLETED, arena, err);
        if (!last)
            return false;
        since = json_get_string(last, "earliestCommitToRetain");
        break;
    }
    return groups_list_written(planning->table, since, planning->earliest, arena, partitions, err);
}

/* The oldest commit that must stay readable, or NULL if nothing is to be cleaned. A pending clustering reads the table
 * as of its own time, so it holds cleaning back. */
static const struct instant *earliest_to_keep(const struct timeline *timeline, size_t keep_commits)
{
    if (keep_commits == 0 || !timeline_commit_from_end(timeline, keep_commits))
        return NULL;
    const struct instant *earliest = timeline_commit_from_end(timeline, keep_commits - 1), *last = NULL;
    for (const struct instant *at = timeline->items; at < earliest; at++) {
        if (at->clustering)
            return last;
        last = instant_is_commit(at) ? at : last;
    }
    return earliest;
}

/* `*count` is the number of files in the plan. */
static bool make_plan(const struct hudi_table *table, const struct instant *earliest, struct buf *plan, size_t *count,
                      struct err *err)
{
    AUTO_ARENA arena = {0};
    struct planning planning = {table, earliest->time, hudi_table_location(table, &arena), .plan = json_compact(plan)};
    struct json_writer *json = &planning.plan;
    struct strings partitions;
    if (!planning.location)
        return err_no_memory(err);
    if (!list_candidates(&planning, &arena, &partitions, err))
        return false;
    json_begin_object(json, NULL);
    json_begin_object(json, "earliestInstantToRetain");
    json_put_string(json, "timestamp", earliest->time);
    json_put_string(json, "action", instant_action_name(earliest, COMPLETED));
    json_put_string(json, "state", "COMPLETED");
    json_end_object(json);
    json_put_string(json, "lastCompletedCommitTimestamp", timeline_commit_from_end(&table->timeline, 0)->time);
    json_put_string(json, "policy", POLICY);
    json_put_int(json, "version", 2);
    json_put_raw(json, "filesToBeDeletedPerPartition", "{}");
    json_put_raw(json, "partitionsToBeDeleted", "[]");
    json_begin_object(json, FILES_KEY);
    for (size_t i = 0; i < partitions.count; i++)
        if (!plan_partition(&planning, partitions.items[i], err))
            return false;
    json_end_object(json);
    json_end_object(json);
    *count = planning.count;
    return true;
}

static bool clean_before(const struct table_lock *lock, const struct instant *earliest, struct err *err)
{
    const struct timeline *timeline = &lock->table->timeline;
    AUTO_BUF plan = {0};
    size_t count = 0;
    if (!make_plan(lock->table, earliest, &plan, &count, err))
        return false;
    if (count == 0)
        return true;
    struct instant instant;
    if (!table_lock_check(lock, err) || !table_lock_new_instant(lock, timeline, ACTION_CLEAN, &instant, err))
        return false;
    if (!timeline_publish(timeline, &instant, REQUESTED, clean_plan_schema, &plan, err))
        return false;
    return clean_as_planned(lock, instant, err);
}

bool clean_if_due(const struct table_lock *lock, size_t keep_commits, struct err *err)
{
    const struct instant *earliest = earliest_to_keep(&lock->table->timeline, keep_commits);
    if (!earliest)
        return true;
    return clean_before(lock, earliest, err) || err_wrap(err, "cleaning");
}
