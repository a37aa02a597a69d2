#include "plugins/hudi/services/rollback.h"

#include <inttypes.h>

#include "base/json/write.h"
#include "base/log.h"
#include "plugins/hudi/commit/avro_schemas.h"
#include "plugins/hudi/commit/heartbeat.h"
#include "plugins/hudi/table/groups.h"
#include "plugins/hudi/table/log_file.h"

/* The table is walked twice: once to make the plan, and once to remove the files and describe the result. */
struct rollback {
    const struct hudi_table *table;
    struct instant dead; /* The write that is rolled back. */
    struct instant own;  /* The rollback itself. */
    const char *location;
    bool removing; /* False in the first walk. */
    size_t removed;
};

/* A log that has only blocks of the dead write is removed. One that the write appended to needs a command block that
 * cancels those, unless it has one already. */
static bool inspect_log(const struct rollback *rollback, const struct data_file *file, bool *removes, bool *cancels,
                        struct err *err)
{
    AUTO_ARENA arena = {0};
    struct log_blocks blocks;
    if (!log_list_file(rollback->table->store, file->path, file->size, &arena, &blocks, err))
        return false;
    size_t own = 0;
    for (size_t i = 0; i < blocks.count; i++) {
        const char *time = blocks.items[i].headers[HEADER_TIME], *target = blocks.items[i].headers[HEADER_TARGET];
        own += time && strcmp(time, rollback->dead.time) == 0;
        if (target && strcmp(target, rollback->dead.time) == 0)
            *cancels = false;
    }
    *removes |= own > 0 && own == blocks.count;
    *cancels |= own > 0 && !*removes;
    return true;
}

static bool cancel_blocks(const struct rollback *rollback, const char *partition, const struct data_file *last,
                          struct err *err)
{
    AUTO_ARENA arena = {0};
    AUTO_BUF block = {0};
    const char *name = arena_printf(&arena, ".%s_%s.log.%" PRId64 "_1-0-1", last->id, last->time, last->version + 1);
    const char *headers[HEADER_COUNT] = {rollback->own.time, rollback->dead.time, [HEADER_COMMAND] = "0"};
    log_add_block(&block, LOG_COMMAND, headers, 0, bytes_of(""));
    if (!buf_ok(&block, err))
        return false;
    return files_put_new(rollback->table->store, name ? hudi_path(rollback->table, partition, name, &arena) : NULL,
                         buf_bytes(&block), err);
}

/* Adds a partition to the plan or to the result. `paths` is a JSON array. */
static void put_partition(const struct rollback *rollback, struct json_writer *json, const char *partition,
                          const char *paths)
{
    if (rollback->removing) {
        json_begin_object(json, partition);
        json_put_raw(json, "successDeleteFiles", paths);
        json_put_raw(json, "failedDeleteFiles", "[]");
    } else {
        json_begin_object(json, NULL);
        json_put_raw(json, "filesToBeDeleted", paths);
        json_put_string(json, "fileId", "");
        json_put_string(json, "latestBaseInstant", "");
        json_put_raw(json, "logBlocksToBeDeleted", "{}");
    }
    json_put_string(json, "partitionPath", partition);
    json_end_object(json);
}

static bool walk_partition(struct rollback *rollback, const char *partition, struct json_writer *json, struct err *err)
{
    const struct hudi_table *table = rollback->table;
    AUTO_ARENA arena = {0};
    AUTO_BUF paths = {0};
    struct json_writer list = json_compact(&paths);
    struct data_files files;
    bool is_partition, cancels = false, has_files = false;
    if (!groups_list_files(table, partition, &arena, &files, &is_partition, err))
        return false;
    json_begin_array(&list, NULL);
    for (const struct data_file *file = files.items, *end = file + files.count; file < end; file++) {
        bool removes = strcmp(file->time, rollback->dead.time) == 0;
        if (file->version > 0 && !removes && !inspect_log(rollback, file, &removes, &cancels, err))
            return false;
        if (removes) {
            if (rollback->removing && !files_remove(table->store, file->path, err))
                return false;
            json_put_printf(&list, NULL, "%s/%s%s%s", rollback->location, partition, *partition ? "/" : "",
                            path_name(file->path));
            rollback->removed += rollback->removing;
            has_files = true;
        }
        bool ends_slice = file + 1 == end || strcmp(file[1].id, file->id) != 0 || strcmp(file[1].time, file->time) != 0;
        if (cancels && ends_slice) {
            cancels = false;
            if (rollback->removing && !cancel_blocks(rollback, partition, file, err))
                return false;
        }
    }
    json_end_array(&list);
    if (!has_files)
        return true;
    put_partition(rollback, json, partition, buf_text(&paths));
    const char *folder = hudi_path(table, partition, NULL, &arena);
    if (paths.failed || !folder)
        return err_no_memory(err);
    return table->store->calls->sync_folder(table->store, folder, err);
}

static void put_dead_instant(const struct rollback *rollback, struct json_writer *json, const char *key)
{
    json_begin_object(json, key);
    json_put_string(json, "commitTime", rollback->dead.time);
    json_put_string(json, "action", instant_action_name(&rollback->dead, REQUESTED));
    json_end_object(json);
}

static bool publish_plan(struct rollback *rollback, struct strings partitions, struct err *err)
{
    AUTO_BUF text = {0};
    struct json_writer json = json_compact(&text);
    json_begin_object(&json, NULL);
    put_dead_instant(rollback, &json, "instantToRollback");
    json_begin_array(&json, "RollbackRequests");
    for (size_t i = 0; i < partitions.count; i++)
        if (!walk_partition(rollback, partitions.items[i], &json, err))
            return false;
    json_end_array(&json);
    json_end_object(&json);
    return timeline_publish(&rollback->table->timeline, &rollback->own, REQUESTED, rollback_plan_schema, &text, err);
}

/* The result is stored as Avro, so the order of its keys here does not matter. */
static bool remove_and_complete(struct rollback *rollback, struct strings partitions, struct err *err)
{
    AUTO_BUF text = {0};
    struct json_writer json = json_compact(&text);
    rollback->removing = true;
    json_begin_object(&json, NULL);
    json_begin_object(&json, "partitionMetadata");
    for (size_t i = 0; i < partitions.count; i++)
        if (!walk_partition(rollback, partitions.items[i], &json, err))
            return false;
    json_end_object(&json);
    json_put_string(&json, "startRollbackTime", rollback->own.time);
    json_put_int(&json, "timeTakenInMillis", 0);
    json_put_uint(&json, "totalFilesDeleted", rollback->removed);
    json_begin_array(&json, "commitsRollback");
    json_put_string(&json, NULL, rollback->dead.time);
    json_end_array(&json);
    json_begin_array(&json, "instantsRollback");
    put_dead_instant(rollback, &json, NULL);
    json_end_array(&json);
    json_end_object(&json);
    return timeline_publish(&rollback->table->timeline, &rollback->own, COMPLETED, rollback_result_schema, &text, err);
}

static bool carry_out(struct rollback *rollback, struct arena *arena, struct err *err)
{
    const struct timeline *timeline = &rollback->table->timeline;
    struct strings partitions;
    if (!rollback->location)
        return err_no_memory(err);
    if (!groups_list_partitions(rollback->table, arena, &partitions, err))
        return false;
    if (!rollback->own.reached[REQUESTED] && !publish_plan(rollback, partitions, err))
        return false;
    if (!rollback->own.reached[INFLIGHT] && !timeline_publish(timeline, &rollback->own, INFLIGHT, NULL, NULL, err))
        return false;
    if (!remove_and_complete(rollback, partitions, err))
        return false;
    if (!timeline_remove_pending(timeline, &rollback->dead, err))
        return false;
    return heartbeat_remove(rollback->table, rollback->dead.time, err);
}

static bool roll_back(const struct table_lock *lock, struct instant dead, struct instant own, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct rollback rollback = {lock->table, dead, own, .location = hudi_table_location(lock->table, &arena)};
    if (!table_lock_check(lock, err) || !carry_out(&rollback, &arena, err))
        return err_wrap(err, "rolling back %s", dead.time);
    log_info("rolled back the unfinished write %s, and removed its %zu files", dead.time, rollback.removed);
    return timeline_load(&lock->table->timeline, err);
}

bool rollback_write(const struct table_lock *lock, struct instant dead, struct err *err)
{
    struct instant own;
    if (!table_lock_new_instant(lock, &lock->table->timeline, ACTION_ROLLBACK, &own, err))
        return false;
    return roll_back(lock, dead, own, err);
}

bool rollback_as_planned(const struct table_lock *lock, struct instant own, struct err *err)
{
    const struct timeline *timeline = &lock->table->timeline;
    AUTO_ARENA arena = {0};
    const struct json *plan = timeline_read(timeline, &own, REQUESTED, &arena, err);
    const char *time = json_get_string(json_get(plan, "instantToRollback"), "commitTime");
    const struct instant *found = time ? timeline_find(timeline, time) : NULL;
    struct instant dead = {.action = lock->table->config.merge_on_read ? ACTION_DELTACOMMIT : ACTION_COMMIT};
    if (!plan)
        return false;
    if (!time || strlen(time) >= INSTANT_SIZE || time[strspn(time, "0123456789")] ||
        (found ? !instant_is_pending_write(found) : timeline_has_committed(timeline, time)))
        return err_set(err, ERR_FATAL,
                       "the rollback %s is unfinished, and is not of a failed write; let Spark finish it", own.time);
    memcpy(dead.time, time, strlen(time) + 1);
    return roll_back(lock, found ? *found : dead, own, err);
}
