/* Removes the file slices that no query as of the last commits needs: Hudi's policy KEEP_LATEST_COMMITS. */
#include "base/json/write.h"
#include "plugins/hudi/commit/editor.h"
#include "plugins/hudi/commit/records.h"

#define POLICY "KEEP_LATEST_COMMITS"
#define FILES_KEY "filePathsToBeDeletedPerPartition"

struct planning {
    const struct hudi_table *table;
    const char *earliest, *location;
    struct buf plan;
    size_t count;
};

static bool remove_planned(const struct hudi_table *table, const struct json *partition, struct buf *result,
                           struct err *err)
{
    AUTO_ARENA arena = {0};
    AUTO_BUF names = {0};
    for (size_t i = 0; i < partition->count; i++) {
        const char *path = json_get_string(&partition->items[i], "filePath");
        if (!path)
            continue;
        if (!hudi_goes_on(table, err) ||
            !files_remove(table->store, hudi_path(table, partition->key.data, path_name(path), &arena), err))
            return false;
        add_json_comma(&names);
        json_write_string(&names, bytes_of(path_name(path)));
    }
    add_json_comma(result);
    json_write_string(result, partition->key);
    buf_add_text(result, ":{");
    add_json_member(result, "partitionPath", partition->key.data);
    buf_printf(result,
               ",\"policy\":\"" POLICY "\",\"deletePathPatterns\":[%s],\"successDeleteFiles\":[%s],"
               "\"failedDeleteFiles\":[],\"isPartitionDeleted\":false}",
               buf_text(&names), buf_text(&names));
    return buf_ok(&names, err);
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

bool clean_as_planned(struct editor *editor, struct instant instant, struct err *err)
{
    struct timeline *timeline = &editor->table->timeline;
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
    buf_add_text(&text, "{\"partitionMetadata\":{");
    for (size_t i = 0; partitions && partitions->kind == JSON_OBJECT && i < partitions->count; i++) {
        total += partitions->items[i].count;
        if (!remove_planned(editor->table, &partitions->items[i], &text, err))
            return false;
    }
    buf_printf(&text, "},\"startCleanTime\":\"%s\",\"timeTakenInMillis\":0,\"totalFilesDeleted\":%zu,\"version\":2",
               instant.time, total);
    add_json_member(&text, "earliestCommitToRetain",
                    or_empty(json_get_string(json_get(plan, "earliestInstantToRetain"), "timestamp")));
    add_json_member(&text, "lastCompletedCommitTimestamp",
                    or_empty(json_get_string(plan, "lastCompletedCommitTimestamp")));
    buf_add_char(&text, '}');
    return timeline_publish(timeline, &instant, COMPLETED, clean_result_schema, &text, err) &&
           timeline_load(timeline, err);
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

static void plan_group(struct planning *planning, const struct file_group *group, struct buf *files)
{
    const char *next = group_is_replaced(group) ? group->fate->time : NULL, *time = next;
    for (const struct data_file *file = group->files.items + group->files.count; file-- > group->files.items;) {
        if (!timeline_has_committed(&planning->table->timeline, file->time))
            continue;
        if (!time || strcmp(time, file->time) != 0) {
            next = time;
            time = file->time;
        }
        if (is_needed(planning, time, next))
            continue;
        AUTO_BUF path = {0};
        buf_printf(&path, "%s/%s%s%s", planning->location, group->partition, *group->partition ? "/" : "",
                   path_name(file->path));
        add_json_comma(files);
        buf_add_text(files, "{\"isBootstrapBaseFile\":false");
        add_json_member(files, "filePath", buf_text(&path));
        buf_add_char(files, '}');
        files->failed |= path.failed;
        planning->count++;
    }
}

static bool plan_partition(struct planning *planning, const char *partition, struct err *err)
{
    AUTO_ARENA arena = {0};
    AUTO_BUF files = {0};
    struct file_groups groups;
    if (!groups_list(planning->table, partition, &arena, &groups, err))
        return false;
    for (size_t i = 0; i < groups.count; i++)
        plan_group(planning, &groups.items[i], &files);
    if (files.size > 0) {
        add_json_comma(&planning->plan);
        json_write_string(&planning->plan, bytes_of(partition));
        buf_printf(&planning->plan, ":[%s]", buf_text(&files));
    }
    return buf_ok(&files, err);
}

/* Only a commit since the last clean's earliest can have made a slice needless. */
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

/* A pending plan reads the table as of its own time. */
static const struct instant *earliest_to_keep(const struct editor *editor)
{
    const struct timeline *timeline = &editor->table->timeline;
    if (editor->keep_commits == 0 || !timeline_commit_from_end(timeline, editor->keep_commits))
        return NULL;
    const struct instant *earliest = timeline_commit_from_end(timeline, editor->keep_commits - 1), *last = NULL;
    for (const struct instant *at = timeline->items; at < earliest; at++) {
        if (at->clustering)
            return last;
        last = instant_is_commit(at) ? at : last;
    }
    return earliest;
}

bool clean_if_due(struct editor *editor, struct err *err)
{
    struct timeline *timeline = &editor->table->timeline;
    const struct instant *earliest = earliest_to_keep(editor);
    if (!earliest)
        return true;
    AUTO_ARENA arena = {0};
    struct planning planning = {editor->table, earliest->time, .location = hudi_table_location(editor->table, &arena)};
    struct strings partitions;
    struct instant instant;
    bool ok = (planning.location || err_no_memory(err)) && list_candidates(&planning, &arena, &partitions, err);
    buf_printf(&planning.plan,
               "{\"earliestInstantToRetain\":{\"timestamp\":\"%s\",\"action\":\"%s\",\"state\":\"COMPLETED\"},"
               "\"lastCompletedCommitTimestamp\":\"%s\",\"policy\":\"" POLICY "\",\"version\":2,"
               "\"filesToBeDeletedPerPartition\":{},\"partitionsToBeDeleted\":[],\"" FILES_KEY "\":{",
               earliest->time, instant_action_name(earliest, COMPLETED), timeline_commit_from_end(timeline, 0)->time);
    for (size_t i = 0; ok && i < partitions.count; i++)
        ok = plan_partition(&planning, partitions.items[i], err);
    buf_add_text(&planning.plan, "}}");
    ok = ok && (planning.count == 0 ||
                (editor_check_claim(editor, err) && editor_new_instant(editor, timeline, ACTION_CLEAN, &instant, err) &&
                 timeline_publish(timeline, &instant, REQUESTED, clean_plan_schema, &planning.plan, err) &&
                 clean_as_planned(editor, instant, err)));
    buf_free(&planning.plan);
    return ok || err_wrap(err, "cleaning");
}
