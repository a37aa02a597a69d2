#include "plugins/hudi/services/archive.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/number/number.h"
#include "plugins/hudi/commit/avro_schemas.h"
#include "plugins/hudi/table/groups.h"
#include "plugins/hudi/table/log_file.h"

#define NAME_START ".commits_.archive."

/* As by Hudi's defaults, a timeline with more than 30 commits is cut to 20. While the newest archive file is small, it
 * is rewritten with the new block appended. */
enum { MIN_KEPT = 20, STEP = 10, MAX_AT_ONCE = 500, GROWING_FILE_BYTES = 4 << 20 };

static int64_t version_of(const struct file_info *file)
{
    const char *name = path_name(file->path);
    int64_t version = 0;
    if (!starts_with(name, NAME_START))
        return 0;
    name += strlen(NAME_START);
    return int_parse((struct bytes){name, strcspn(name, "_")}, &version) ? version : 0;
}

static int newest_first(const void *left, const void *right)
{
    int64_t a = version_of(left), b = version_of(right);
    return (a < b) - (a > b);
}

static const char *list_archive(const struct hudi_table *table, struct arena *arena, struct file_list *files,
                                struct err *err)
{
    const char *name = properties_get(table->properties, "hoodie.archivelog.folder");
    const char *folder = path_join(arena, table->timeline.folder, name && !strchr(name, '.') ? name : "archived");
    if (!files_list(table->store, folder, arena, files, err))
        return NULL;
    if (files->items)
        qsort(files->items, files->count, sizeof *files->items, newest_first);
    return folder;
}

static bool search_block(struct input *input, const struct log_block *block, const char *key, struct buf *found,
                         struct err *err)
{
    AUTO_ARENA arena = {0};
    AUTO_BUF content = {0};
    if (!log_read_content(input, block, &content, err))
        return false;
    if (!memmem(content.data, content.size, key, strlen(key)))
        return true;
    const struct avro_type *type = avro_parse_schema(bytes_of(block->headers[HEADER_SCHEMA]), &arena, err);
    struct wire in = wire_of(buf_bytes(&content));
    (void)wire_be32(&in);
    for (uint32_t left = wire_be32(&in); type && left > 0; left--) {
        AUTO_ARENA scratch = {0};
        AUTO_BUF text = {0};
        struct wire datum = wire_of(wire_take(&in, wire_be32(&in)));
        const struct json *entry =
            avro_read_json(&datum, type, &text, err) ? json_parse(&scratch, buf_bytes(&text), JSON_STRICT, err) : NULL;
        const struct json *commit = json_get(entry, "hoodieCommitMetadata");
        if (!commit)
            commit = json_get(entry, "hoodieReplaceCommitMetadata");
        const char *value = json_get_string(json_get(commit, "extraMetadata"), key);
        if (!entry)
            return false;
        if (value) {
            buf_clear(found);
            buf_add_text(found, value);
        }
    }
    return type != NULL;
}

bool archive_find_metadata(const struct hudi_table *table, const char *key, struct arena *arena, const char **value,
                           struct err *err)
{
    AUTO_ARENA scratch = {0};
    AUTO_BUF found = {0};
    struct file_list files;
    *value = NULL;
    if (!list_archive(table, &scratch, &files, err))
        return false;
    for (size_t i = 0; found.size == 0 && i < files.count && version_of(&files.items[i]) > 0; i++) {
        struct input *input = table->store->calls->open(table->store, files.items[i].path, 0, err);
        struct log_blocks blocks;
        bool ok = input && log_list_blocks(input, files.items[i].size, &scratch, &blocks, err);
        for (size_t k = ok ? blocks.count : 0; ok && found.size == 0 && k-- > 0;)
            if (blocks.items[k].type == LOG_AVRO && blocks.items[k].headers[HEADER_SCHEMA])
                ok = search_block(input, &blocks.items[k], key, &found, err);
        input_close(input);
        if (!ok)
            return err_wrap(err, "%s", files.items[i].path);
    }
    if (found.size == 0 && !found.failed)
        return true;
    *value = buf_keep(&found, arena, err);
    return *value != NULL;
}

static const char *member_for(const struct instant *instant, enum instant_stage stage)
{
    if (instant->action == ACTION_CLEAN)
        return stage == COMPLETED ? "hoodieCleanMetadata" : "hoodieCleanerPlan";
    if (stage != COMPLETED)
        return instant->action == ACTION_COMPACTION && stage == REQUESTED ? "hoodieCompactionPlan" : NULL;
    if (instant->action == ACTION_ROLLBACK)
        return "hoodieRollbackMetadata";
    return instant->action == ACTION_REPLACECOMMIT ? "hoodieReplaceCommitMetadata" : "hoodieCommitMetadata";
}

/* If our schema cannot hold what another program wrote in an instant, its entry is archived without that content. */
static bool add_entry(const struct timeline *timeline, const struct instant *instant, enum instant_stage stage,
                      const struct avro_type *type, struct buf *out, struct err *err)
{
    static const char *const states[] = {"REQUESTED", "INFLIGHT", "COMPLETED"};
    AUTO_ARENA arena = {0};
    const char *member = member_for(instant, stage);
    const struct json *content = member ? timeline_read(timeline, instant, stage, &arena, err) : NULL;
    if (member && !content)
        return false;
    struct json members[] = {
        {JSON_STRING, bytes_of("commitTime"), .text = bytes_of(instant->time)},
        {JSON_STRING, bytes_of("stateTransitionTime"), .text = bytes_of(instant->time)},
        {JSON_STRING, bytes_of("actionType"), .text = bytes_of(instant_action_name(instant, stage))},
        {JSON_STRING, bytes_of("actionState"), .text = bytes_of(states[stage])},
        {JSON_OBJECT, bytes_of(member ? member : ""), .items = content ? content->items : NULL,
         .count = content ? content->count : 0},
    };
    struct json entry = {JSON_OBJECT, .items = members, .count = COUNT_OF(members)};
    size_t begun = log_begin_record(out);
    if (!avro_write_json(out, type, &entry, err)) {
        out->size = begun;
        entry.count--;
        if (!avro_write_json(out, type, &entry, err))
            return false;
    }
    log_end_record(out, begun);
    return true;
}

static bool is_archived(const struct instant *instant)
{
    return instant->reached[COMPLETED] && instant->action <= ACTION_ROLLBACK;
}

static bool make_block(const struct timeline *timeline, const struct instant *end, struct buf *block, struct err *err)
{
    AUTO_ARENA arena = {0};
    AUTO_BUF schema = {0};
    AUTO_BUF records = {0};
    for (const char *const *piece = archive_entry_schema; *piece; piece++)
        buf_add_text(&schema, *piece);
    const struct avro_type *type = buf_ok(&schema, err) ? avro_parse_schema(buf_bytes(&schema), &arena, err) : NULL;
    uint32_t count = 0;
    for (const struct instant *at = timeline->items; type && at < end; at++) {
        for (enum instant_stage stage = REQUESTED; is_archived(at) && stage <= COMPLETED; stage++) {
            count += at->reached[stage];
            if (at->reached[stage] && !add_entry(timeline, at, stage, type, &records, err))
                return false;
        }
    }
    log_add_block(block, LOG_AVRO, (const char *[HEADER_COUNT]){[HEADER_SCHEMA] = buf_text(&schema)}, count,
                  buf_bytes(&records));
    return type && buf_ok(&records, err) && buf_ok(block, err);
}

static bool write_archive(const struct hudi_table *table, const struct instant *end, struct err *err)
{
    AUTO_ARENA arena = {0};
    AUTO_BUF content = {0};
    struct file_list files;
    struct bytes earlier = {0};
    const char *folder = list_archive(table, &arena, &files, err);
    for (size_t i = 0; folder && i < files.count; i++)
        if (starts_with(path_name(files.items[i].path), ".rowferry-") &&
            !files_remove(table->store, files.items[i].path, err))
            return false;
    if (!folder)
        return false;
    int64_t version = files.count > 0 ? version_of(files.items) : 0;
    bool grows = version > 0 && files.items->size < GROWING_FILE_BYTES;
    const char *path =
        grows ? files.items->path : arena_printf(&arena, "%s/" NAME_START "%" PRId64 "_1-0-1", folder, version + 1);
    if (grows && !files_read(table->store, path, &arena, &earlier, err))
        return false;
    buf_add_bytes(&content, earlier);
    if (!make_block(&table->timeline, end, &content, err))
        return false;
    return files_replace(table->store, path, buf_bytes(&content), err);
}

/* A replacecommit must stay while files that it replaced exist, since they would count again without it. */
static bool has_replaced_files(const struct hudi_table *table, const struct instant *instant, bool *found,
                               struct err *err)
{
    AUTO_ARENA arena = {0};
    struct strings partitions;
    if (!groups_list_written(table, instant->time, instant->time, &arena, &partitions, err))
        return false;
    for (size_t p = 0; p < partitions.count; p++) {
        struct file_groups groups;
        if (!groups_list(table, partitions.items[p], &arena, &groups, err))
            return false;
        for (size_t i = 0; i < groups.count; i++)
            *found |= groups.items[i].pending_action == instant;
    }
    return true;
}

/* Moves `*end`, the first commit that stays, back before anything that is pending or must still be seen. */
static bool hold_back(const struct hudi_table *table, const struct instant **end, struct err *err)
{
    const struct instant *first = table->timeline.items, *last = first;
    for (const struct instant *at = first; at <= *end; at++) {
        bool holds = at->action == ACTION_SAVEPOINT || !at->reached[COMPLETED] || at - first > MAX_AT_ONCE;
        last = instant_is_commit(at) ? at : last;
        if (!holds && at->action == ACTION_REPLACECOMMIT && !has_replaced_files(table, at, &holds, err))
            return false;
        if (holds) {
            *end = last;
            break;
        }
    }
    return true;
}

static bool archive_before(const struct table_lock *lock, const struct instant *end, struct err *err)
{
    const struct timeline *timeline = &lock->table->timeline;
    bool has_commit = false;
    for (const struct instant *at = timeline->items; at < end; at++)
        has_commit |= instant_is_commit(at);
    if (!has_commit)
        return true;
    if (!table_lock_check(lock, err) || !write_archive(lock->table, end, err))
        return false;
    for (enum instant_stage stage = REQUESTED; stage <= COMPLETED; stage++)
        for (const struct instant *at = timeline->items; at < end; at++)
            if (is_archived(at) && !timeline_remove(timeline, at, stage, err))
                return false;
    return true;
}

bool archive_if_due(const struct table_lock *lock, size_t keep_commits, size_t compact_after, struct err *err)
{
    struct timeline *timeline = &lock->table->timeline;
    size_t kept = MAX_OF(MAX_OF(keep_commits + STEP, compact_after + 1), (size_t)MIN_KEPT);
    if (!timeline_commit_from_end(timeline, kept + STEP))
        return true;
    const struct instant *end = timeline_commit_from_end(timeline, kept - 1);
    if (!hold_back(lock->table, &end, err) || !archive_before(lock, end, err))
        return err_wrap(err, "archiving");
    return timeline_load(timeline, err);
}
