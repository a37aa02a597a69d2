#include "plugins/hudi/commit/transaction.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/assert.h"
#include "base/json/write.h"
#include "base/log.h"
#include "base/parallel.h"
#include "base/unique_id.h"
#include "plugins/hudi/commit/avro_schemas.h"
#include "plugins/hudi/commit/heartbeat.h"

enum { HEARTBEAT_MS = 30000 };

struct transaction transaction_new(const struct table_lock *lock, struct write_settings settings)
{
    ASSERT(lock->claim);
    return (struct transaction){lock, settings, pthread_self(), .files_mutex = PTHREAD_MUTEX_INITIALIZER};
}

/* Whether another writer's `instant` conflicts with ours, which is `own`, given the timeline that we planned with.
 * We leave the groups of a pending plan alone, so it may complete. A write that began after ours will notice ours when
 * it commits, but one that began before may not. */
static bool is_conflict(const struct timeline *known, const struct instant *own, const struct instant *instant)
{
    if (instant_is_pending_write(instant) && !*own->time)
        return true;
    const struct instant *before = timeline_find(known, instant->time);
    if (instant->action == ACTION_RESTORE)
        return known->count == 0 || strcmp(instant->time, known->items[known->count - 1].time) > 0;
    if (!instant_writes(instant))
        return false;
    if (before && before->empty_plan) /* We did not know which groups to leave alone. */
        return !instant->empty_plan;
    if (before && (before->reached[COMPLETED] || before->clustering || before->action == ACTION_COMPACTION))
        return false;
    return instant->reached[COMPLETED] || instant->action > ACTION_DELTACOMMIT;
}

static bool look_for_conflicts(const struct transaction *transaction, struct timeline *now, struct err *err)
{
    const struct hudi_table *table = transaction->lock->table;
    if (!timeline_load(now, err) || !hudi_table_check_unchanged(table, err))
        return false;
    for (const struct instant *at = now->items; at < now->items + now->count; at++)
        if (strcmp(at->time, transaction->instant.time) != 0 &&
            is_conflict(&table->timeline, &transaction->instant, at))
            return err_set(err, ERR_HELD, "another writer got in between with the %s %s; run the job again",
                           instant_action_name(at, REQUESTED), at->time);
    return true;
}

/* Under the timeline lock. `now` is loaded here. */
static bool publish_request(struct transaction *transaction, struct timeline *now, enum action action,
                            const struct buf *plan, struct err *err)
{
    const struct table_lock *lock = transaction->lock;
    if (!look_for_conflicts(transaction, now, err) || !hudi_table_check_columns(lock->table, now, err))
        return false;
    if (!table_lock_new_instant(lock, now, action, &transaction->instant, err))
        return false;
    if (!heartbeat_write(lock->table, transaction->instant.time, err) || !timeline_lock_check(lock, err))
        return false;
    const char *schema = action == ACTION_REPLACECOMMIT ? replace_plan_schema : compaction_plan_schema;
    return timeline_publish(now, &transaction->instant, REQUESTED, schema, plan, err);
}

bool transaction_request(struct transaction *transaction, enum action action, const struct buf *plan, struct err *err)
{
    ASSERT_THREAD(transaction->owner);
    const struct table_lock *lock = transaction->lock;
    struct timeline now = {lock->table->store, .folder = lock->table->timeline.folder};
    if (!timeline_lock_acquire(lock, err))
        return false;
    bool ok = publish_request(transaction, &now, action, plan, err);
    timeline_lock_release(lock);
    arena_free(&now.arena);
    return ok;
}

bool transaction_start(struct transaction *transaction, struct err *err)
{
    return transaction->instant.reached[INFLIGHT] ||
           timeline_publish(&transaction->lock->table->timeline, &transaction->instant, INFLIGHT, NULL, NULL, err);
}

bool transaction_replace_group(struct transaction *transaction, const struct file_group *group, struct err *err)
{
    ASSERT_THREAD(transaction->owner);
    const struct file_group **grown = (const struct file_group **)arena_grow(
        &transaction->arena, (void *)transaction->replaced, transaction->replaced_count, sizeof(void *));
    if (!grown)
        return err_no_memory(err);
    transaction->replaced = grown;
    transaction->replaced[transaction->replaced_count++] = group;
    return true;
}

static bool refresh_heartbeat(void *context, struct err *err)
{
    const struct transaction *transaction = context;
    ASSERT_THREAD(transaction->owner);
    if (!table_lock_check(transaction->lock, err))
        return false;
    return heartbeat_write(transaction->lock->table, transaction->instant.time, err);
}

bool transaction_run(struct transaction *transaction, size_t count,
                     bool (*piece)(void *context, size_t index, struct err *err), void *context, struct err *err)
{
    return parallel_run((struct parallel_work){count, transaction->settings.threads, piece, context, refresh_heartbeat,
                                               transaction, HEARTBEAT_MS},
                        err);
}

/* A file id starts with a letter, since Hudi takes one that starts with eight digits for that of a bucket index. */
static const char *new_file_id(struct arena *arena)
{
    char id[UNIQUE_ID_SIZE];
    unique_id(id);
    return arena_printf(arena, "%c%.7s-%.4s-4%.3s-a%.3s-%.12s-0", 'a' + hex_value(*id) % 6, id + 1, id + 8, id + 13,
                        id + 17, id + 20);
}

static int64_t next_log_version(const struct file_group *group)
{
    const struct data_file *last = &group->files.items[group->files.count - 1];
    return strcmp(last->time, group->log_time) == 0 ? last->version + 1 : 1;
}

/* The marker of a log is named after a base file, since every release of Hudi understands that older form. */
static struct written_file *name_file(struct transaction *transaction, struct written_file given, bool log,
                                      const char **marker)
{
    ASSERT_HOLDS(&transaction->files_mutex);
    struct arena *arena = &transaction->arena;
    const struct hudi_table *table = transaction->lock->table;
    const char *time = log ? given.group->log_time : transaction->instant.time;
    struct written_file *file = ARENA_NEW(arena, struct written_file, 1);
    struct written_file **files = arena_grow(arena, transaction->files, transaction->file_count, sizeof(void *));
    given.id = given.group ? arena_string(arena, given.group->id) : new_file_id(arena);
    given.task = transaction->file_count;
    given.log_version = log ? next_log_version(given.group) : 0;
    const char *base_name = given.id ? arena_printf(arena, "%s_%zu-0-0_%s.parquet", given.id, given.task, time) : NULL;
    if (!file || !files || !base_name)
        return NULL;
    given.name =
        log ? arena_printf(arena, ".%s_%s.log.%" PRId64 "_%zu-0-0", given.id, time, given.log_version, given.task)
            : base_name;
    given.path = given.name ? hudi_path(table, given.partition, given.name, arena) : NULL;
    *marker = arena_printf(arena, "%s/.temp/%s/%s%s%s.marker.%s", table->timeline.folder, transaction->instant.time,
                           given.partition, *given.partition ? "/" : "", base_name,
                           log           ? "APPEND"
                           : given.group ? "MERGE"
                                         : "CREATE");
    if (!given.path)
        return NULL;
    *file = given;
    transaction->files = files;
    return files[transaction->file_count++] = file;
}

struct written_file *transaction_add_file(struct transaction *transaction, const char *partition,
                                          const struct file_group *group, bool log, struct err *err)
{
    const char *marker = NULL;
    pthread_mutex_lock(&transaction->files_mutex);
    struct written_file *file = name_file(transaction, (struct written_file){partition, .group = group}, log, &marker);
    pthread_mutex_unlock(&transaction->files_mutex);
    /* The marker is made without a temporary file: Hudi ignores all the markers of an instant whose folder holds any
     * other file. */
    return files_create_empty(transaction->lock->table->store, file ? marker : NULL, err) ? file : NULL;
}

bool transaction_add_partition(const struct transaction *transaction, const char *partition, struct err *err)
{
    const struct hudi_table *table = transaction->lock->table;
    AUTO_ARENA arena = {0};
    size_t depth = *partition != '\0';
    for (const char *at = partition; *at; at++)
        depth += *at == '/';
    const char *text = arena_printf(&arena, "commitTime=%s\npartitionDepth=%zu\n", transaction->instant.time, depth);
    if (!text)
        return err_no_memory(err);
    return files_put_new(table->store, hudi_path(table, partition, PARTITION_FILE, &arena), bytes_of(text), err);
}

static void put_log_details(struct json_writer *json, const struct written_file *file)
{
    const struct file_group *group = file->group;
    bool has_base = group->base && strcmp(group->base->time, group->log_time) == 0;
    json_put_string(json, "baseFile", has_base ? path_name(group->base->path) : "");
    json_put_int(json, "logVersion", file->log_version);
    json_put_int(json, "logOffset", 0);
    json_begin_array(json, "logFiles");
    for (const struct data_file *log = group->logs.items; log < group->logs.items + group->logs.count; log++)
        if (strcmp(log->time, group->log_time) == 0)
            json_put_string(json, NULL, path_name(log->path));
    json_put_string(json, NULL, file->name);
    json_end_array(json);
}

static void put_write_stat(struct json_writer *json, const struct written_file *file)
{
    AUTO_ARENA arena = {0};
    const struct file_group *group = file->group;
    const char *path = path_join(&arena, file->partition, file->name);
    json->out->failed |= !path;
    json_begin_object(json, NULL);
    json_put_string(json, "fileId", file->id);
    json_put_string(json, "path", path);
    json_put_string(json, "partitionPath", file->partition);
    json_put_string(json, "prevCommit",
                    !group                                  ? "null"
                    : group->base && file->log_version == 0 ? group->base->time
                                                            : group->log_time);
    json_put_uint(json, "numWrites", file->rows);
    json_put_uint(json, "numInserts", file->inserts);
    json_put_uint(json, "numUpdateWrites", file->updates);
    json_put_uint(json, "numDeletes", file->deletes);
    json_put_uint(json, "totalWriteErrors", 0);
    json_put_uint(json, "totalWriteBytes", file->size);
    json_put_uint(json, "fileSizeInBytes", file->size);
    if (group && file->log_version > 0)
        put_log_details(json, file);
    json_end_object(json);
}

static int compare_partitions(const void *left, const void *right)
{
    return strcmp((*(struct written_file *const *)left)->partition, (*(struct written_file *const *)right)->partition);
}

static bool starts_partition(const struct transaction *transaction, size_t index)
{
    return index == 0 || compare_partitions(&transaction->files[index - 1], &transaction->files[index]) != 0;
}

static void put_replaced_groups(struct json_writer *json, const struct transaction *transaction)
{
    const struct file_group *const *groups = transaction->replaced;
    json_begin_object(json, "partitionToReplaceFileIds");
    for (size_t i = 0; i < transaction->replaced_count; i++) {
        if (i == 0 || strcmp(groups[i - 1]->partition, groups[i]->partition) != 0)
            json_begin_array(json, groups[i]->partition);
        json_put_string(json, NULL, groups[i]->id);
        if (i + 1 == transaction->replaced_count || strcmp(groups[i + 1]->partition, groups[i]->partition) != 0)
            json_end_array(json);
    }
    json_end_object(json);
}

/* The files are sorted by partition. */
static void describe_commit(const struct transaction *transaction, const char *operation, const char *progress,
                            struct buf *out)
{
    struct json_writer json = json_compact(out);
    json_begin_object(&json, NULL);
    json_begin_object(&json, "partitionToWriteStats");
    for (size_t i = 0; i < transaction->file_count; i++) {
        if (starts_partition(transaction, i))
            json_begin_array(&json, transaction->files[i]->partition);
        put_write_stat(&json, transaction->files[i]);
        if (i + 1 == transaction->file_count || starts_partition(transaction, i + 1))
            json_end_array(&json);
    }
    json_end_object(&json);
    if (transaction->instant.action == ACTION_REPLACECOMMIT)
        put_replaced_groups(&json, transaction);
    json_put_bool(&json, "compacted", transaction->instant.action == ACTION_COMPACTION);
    json_begin_object(&json, "extraMetadata");
    json_put_string(&json, "schema", transaction->lock->table->columns.avro_of_data);
    if (progress)
        json_put_string(&json, PROGRESS_KEY, progress);
    json_end_object(&json);
    json_put_string(&json, "operationType", operation);
    json_end_object(&json);
    buf_add_char(out, '\n');
}

static bool sync_partitions(const struct transaction *transaction, struct err *err)
{
    const struct hudi_table *table = transaction->lock->table;
    AUTO_ARENA arena = {0};
    for (size_t i = 0; i < transaction->file_count; i++) {
        const char *folder = hudi_path(table, transaction->files[i]->partition, NULL, &arena);
        if (!folder)
            return err_no_memory(err);
        if (starts_partition(transaction, i) && !table->store->calls->sync_folder(table->store, folder, err))
            return false;
    }
    return true;
}

static bool check_alive(const struct transaction *transaction, const struct timeline *now, struct err *err)
{
    const char *time = transaction->instant.time;
    const struct instant *own = timeline_find(now, time);
    bool alive = own && own->reached[INFLIGHT] && !own->reached[COMPLETED];
    for (const struct instant *at = now->items; at < now->items + now->count; at++)
        alive &= at->action != ACTION_ROLLBACK || at->reached[COMPLETED] || strcmp(at->time, time) < 0;
    return alive || err_set(err, ERR_HELD, "another writer has rolled the instant %s back; run the job again", time);
}

/* Under the timeline lock. `now` is loaded here. */
static bool publish_commit(struct transaction *transaction, struct timeline *now, const struct buf *content,
                           struct err *err)
{
    if (!look_for_conflicts(transaction, now, err) || !check_alive(transaction, now, err))
        return false;
    if (!timeline_lock_check(transaction->lock, err) || !hudi_check_cancel(transaction->lock->table, err))
        return false;
    transaction->publishing = true;
    return timeline_publish(now, &transaction->instant, COMPLETED, NULL, content, err) ||
           err_wrap(err, "it is unknown whether the instant %s has committed", transaction->instant.time);
}

bool transaction_commit(struct transaction *transaction, const char *operation, const char *progress, struct err *err)
{
    ASSERT_THREAD(transaction->owner);
    const struct table_lock *lock = transaction->lock;
    struct timeline now = {lock->table->store, .folder = lock->table->timeline.folder};
    AUTO_BUF content = {0};
    if (transaction->file_count > 1)
        qsort(transaction->files, transaction->file_count, sizeof(void *), compare_partitions);
    describe_commit(transaction, operation, progress, &content);
    if (!buf_ok(&content, err) || !sync_partitions(transaction, err))
        return false;

    if (!timeline_lock_acquire(lock, err))
        return false;
    bool ok = publish_commit(transaction, &now, &content, err);
    timeline_lock_release(lock);
    arena_free(&now.arena);
    return ok;
}

static bool undo(const struct transaction *transaction, struct err *err)
{
    const struct timeline *timeline = &transaction->lock->table->timeline;
    for (size_t i = 0; i < transaction->file_count; i++)
        if (!files_remove(timeline->store, transaction->files[i]->path, err))
            return false;
    return timeline_remove_pending(timeline, &transaction->instant, err);
}

/* A compaction's files stay, since another program may have taken its plan over. The next run finishes it. */
void transaction_end(struct transaction *transaction)
{
    ASSERT_THREAD(transaction->owner);
    const struct instant *instant = &transaction->instant;
    bool undoes = *instant->time && !transaction->publishing && instant->action != ACTION_COMPACTION;
    struct err err;
    bool ok = !undoes || undo(transaction, &err);
    if (ok && (undoes || instant->reached[COMPLETED]))
        ok = heartbeat_remove(transaction->lock->table, instant->time, &err);
    if (!ok)
        log_warn("the next run clears away what is left of the instant %s: %s", instant->time, err.text);
    pthread_mutex_destroy(&transaction->files_mutex);
    arena_free(&transaction->arena);
}
