#include "plugins/hudi/commit/transaction.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/json/write.h"
#include "base/log.h"
#include "base/parallel.h"
#include "base/unique_id.h"
#include "plugins/hudi/commit/records.h"

enum { BEAT_MS = 30000 };

struct transaction transaction_new(const struct editor *editor)
{
    return (struct transaction){editor, .lock = PTHREAD_MUTEX_INITIALIZER};
}

/* We leave the groups of a pending plan alone, so its end is no conflict. Nor is a write that has begun since `own`: it
 * will meet ours when it commits. One that began before may not. */
static bool is_conflict(const struct timeline *known, const struct instant *own, const struct instant *instant)
{
    if (instant_is_pending_write(instant) && !*own->time)
        return true;
    const struct instant *before = timeline_find(known, instant->time);
    if (instant->action == ACTION_RESTORE)
        return known->count == 0 || strcmp(instant->time, known->items[known->count - 1].time) > 0;
    if (!instant_writes(instant))
        return false;
    if (before && before->blank) /* We did not know which groups to leave alone. */
        return !instant->blank;
    if (before && (before->reached[COMPLETED] || before->clustering || before->action == ACTION_COMPACTION))
        return false;
    return instant->reached[COMPLETED] || instant->action > ACTION_DELTACOMMIT;
}

static bool look_for_conflicts(const struct transaction *transaction, struct timeline *now, struct err *err)
{
    const struct hudi_table *table = transaction->editor->table;
    if (!timeline_load(now, err) || !hudi_table_check_unchanged(table, err))
        return false;
    for (const struct instant *at = now->items; at < now->items + now->count; at++)
        if (strcmp(at->time, transaction->instant.time) != 0 &&
            is_conflict(&table->timeline, &transaction->instant, at))
            return err_set(err, ERR_HELD, "another writer got in between with the %s %s; run the job again",
                           instant_action_name(at, REQUESTED), at->time);
    return true;
}

bool transaction_request(struct transaction *transaction, enum action action, const struct buf *plan, struct err *err)
{
    const struct editor *editor = transaction->editor;
    struct timeline now = {editor->table->store, .folder = editor->table->timeline.folder};
    if (!editor_lock(editor, err))
        return false;
    bool ok = look_for_conflicts(transaction, &now, err) && hudi_table_check_columns(editor->table, &now, err) &&
              editor_new_instant(editor, &now, action, &transaction->instant, err) &&
              editor_beat(editor, transaction->instant.time, err) && editor_check_lock(editor, err) &&
              timeline_publish(&now, &transaction->instant, REQUESTED, compaction_plan_schema, plan, err);
    editor_unlock(editor);
    arena_free(&now.arena);
    return ok;
}

bool transaction_start(struct transaction *transaction, struct err *err)
{
    return transaction->instant.reached[INFLIGHT] ||
           timeline_publish(&transaction->editor->table->timeline, &transaction->instant, INFLIGHT, NULL, NULL, err);
}

static bool beat(void *context, struct err *err)
{
    const struct transaction *transaction = context;
    return editor_check_claim(transaction->editor, err) &&
           editor_beat(transaction->editor, transaction->instant.time, err);
}

bool transaction_run(struct transaction *transaction, size_t count,
                     bool (*piece)(void *context, size_t index, struct err *err), void *context, struct err *err)
{
    return parallel_run(
        (struct parallel_work){count, transaction->editor->threads, piece, context, beat, transaction, BEAT_MS}, err);
}

/* It starts with a letter, since eight digits would make it a bucket's. */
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

/* Under the lock. A log's marker has the older name, which every release of Hudi takes. */
static struct written_file *name_file(struct transaction *transaction, struct written_file given, bool log,
                                      const char **marker)
{
    struct arena *arena = &transaction->arena;
    const struct hudi_table *table = transaction->editor->table;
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
    pthread_mutex_lock(&transaction->lock);
    struct written_file *file = name_file(transaction, (struct written_file){partition, .group = group}, log, &marker);
    pthread_mutex_unlock(&transaction->lock);
    /* Made in place: Hudi ignores all the markers of an instant whose folder holds any other file. */
    return files_create_empty(transaction->editor->table->store, file ? marker : NULL, err) ? file : NULL;
}

bool transaction_add_partition(const struct transaction *transaction, const char *partition, struct err *err)
{
    const struct hudi_table *table = transaction->editor->table;
    AUTO_ARENA arena = {0};
    size_t depth = *partition != '\0';
    for (const char *at = partition; *at; at++)
        depth += *at == '/';
    const char *text = arena_printf(&arena, "commitTime=%s\npartitionDepth=%zu\n", transaction->instant.time, depth);
    return (text || err_no_memory(err)) &&
           files_put_new(table->store, hudi_path(table, partition, PARTITION_FILE, &arena), bytes_of(text), err);
}

static void add_log_details(struct buf *out, const struct written_file *file)
{
    const struct file_group *group = file->group;
    bool has_base = group->base && strcmp(group->base->time, group->log_time) == 0;
    add_json_member(out, "baseFile", has_base ? path_name(group->base->path) : "");
    buf_printf(out, ",\"logVersion\":%" PRId64 ",\"logOffset\":0,\"logFiles\":[", file->log_version);
    for (const struct data_file *log = group->logs.items; log < group->logs.items + group->logs.count; log++) {
        if (strcmp(log->time, group->log_time) == 0) {
            json_write_string(out, bytes_of(path_name(log->path)));
            buf_add_char(out, ',');
        }
    }
    json_write_string(out, bytes_of(file->name));
    buf_add_char(out, ']');
}

static void add_stat(struct buf *out, const struct written_file *file)
{
    AUTO_ARENA arena = {0};
    const struct file_group *group = file->group;
    const char *path = path_join(&arena, file->partition, file->name);
    out->failed |= !path;
    add_json_comma(out);
    buf_add_char(out, '{');
    add_json_member(out, "fileId", file->id);
    add_json_member(out, "path", path ? path : "");
    add_json_member(out, "partitionPath", file->partition);
    add_json_member(out, "prevCommit",
                    !group                                  ? "null"
                    : group->base && file->log_version == 0 ? group->base->time
                                                            : group->log_time);
    buf_printf(out,
               ",\"numWrites\":%" PRIu64 ",\"numInserts\":%" PRIu64 ",\"numUpdateWrites\":%" PRIu64
               ",\"numDeletes\":%" PRIu64 ",\"totalWriteErrors\":0,\"totalWriteBytes\":%" PRIu64
               ",\"fileSizeInBytes\":%" PRIu64,
               file->rows, file->inserts, file->updates, file->deletes, file->size, file->size);
    if (group && file->log_version > 0)
        add_log_details(out, file);
    buf_add_char(out, '}');
}

static int compare_partitions(const void *left, const void *right)
{
    return strcmp((*(struct written_file *const *)left)->partition, (*(struct written_file *const *)right)->partition);
}

static bool starts_partition(const struct transaction *transaction, size_t index)
{
    return index == 0 || compare_partitions(&transaction->files[index - 1], &transaction->files[index]) != 0;
}

static void describe_commit(const struct transaction *transaction, const char *operation, const char *progress,
                            struct buf *out)
{
    buf_add_text(out, "{\"partitionToWriteStats\":{");
    for (size_t i = 0; i < transaction->file_count; i++) {
        if (starts_partition(transaction, i)) {
            buf_add(out, "],", i > 0 ? 2 : 0);
            json_write_string(out, bytes_of(transaction->files[i]->partition));
            buf_add_text(out, ":[");
        }
        add_stat(out, transaction->files[i]);
    }
    buf_printf(out, "%s},\"compacted\":%s,\"extraMetadata\":{", transaction->file_count > 0 ? "]" : "",
               transaction->instant.action == ACTION_COMPACTION ? "true" : "false");
    add_json_member(out, "schema", transaction->editor->table->columns.avro_of_data);
    if (progress)
        add_json_member(out, PROGRESS_KEY, progress);
    buf_printf(out, "},\"operationType\":\"%s\"}\n", operation);
}

static bool sync_partitions(const struct transaction *transaction, struct err *err)
{
    const struct hudi_table *table = transaction->editor->table;
    AUTO_ARENA arena = {0};
    for (size_t i = 0; i < transaction->file_count; i++) {
        const char *folder = hudi_path(table, transaction->files[i]->partition, NULL, &arena);
        if (!(folder || err_no_memory(err)) ||
            (starts_partition(transaction, i) && !table->store->calls->sync_folder(table->store, folder, err)))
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

bool transaction_commit(struct transaction *transaction, const char *operation, const char *progress, struct err *err)
{
    const struct editor *editor = transaction->editor;
    struct timeline now = {editor->table->store, .folder = editor->table->timeline.folder};
    AUTO_BUF content = {0};
    if (transaction->file_count > 1)
        qsort(transaction->files, transaction->file_count, sizeof(void *), compare_partitions);
    describe_commit(transaction, operation, progress, &content);
    if (!buf_ok(&content, err) || !sync_partitions(transaction, err) || !editor_lock(editor, err))
        return false;
    transaction->publishing = look_for_conflicts(transaction, &now, err) && check_alive(transaction, &now, err) &&
                              editor_check_lock(editor, err) && hudi_goes_on(editor->table, err);
    bool ok = transaction->publishing && timeline_publish(&now, &transaction->instant, COMPLETED, NULL, &content, err);
    editor_unlock(editor);
    arena_free(&now.arena);
    if (transaction->publishing && !ok)
        err_prefix(err, "it is unknown whether the instant %s has committed", transaction->instant.time);
    return ok;
}

static bool undo(const struct transaction *transaction, struct err *err)
{
    const struct timeline *timeline = &transaction->editor->table->timeline;
    for (size_t i = 0; i < transaction->file_count; i++)
        if (!files_remove(timeline->store, transaction->files[i]->path, err))
            return false;
    return timeline_remove(timeline, &transaction->instant, INFLIGHT, err) &&
           timeline_remove(timeline, &transaction->instant, REQUESTED, err);
}

/* A compaction's files stay, since another program may have taken its plan over. The next run settles it. */
void transaction_end(struct transaction *transaction)
{
    const struct instant *instant = &transaction->instant;
    bool undoes = *instant->time && !transaction->publishing && instant->action != ACTION_COMPACTION;
    struct err err;
    if ((undoes || instant->reached[COMPLETED]) &&
        !((!undoes || undo(transaction, &err)) && editor_forget(transaction->editor, instant->time, &err)))
        log_warn("the next run clears away what is left of the instant %s: %s", instant->time, err.text);
    pthread_mutex_destroy(&transaction->lock);
    arena_free(&transaction->arena);
}
