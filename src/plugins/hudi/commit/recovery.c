/* Settles the instants that dead writers have left pending. A rollback finds a write's files by listing the table, so
 * it does not depend on markers, and can be done again after a crash. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/json/write.h"
#include "base/log.h"
#include "plugins/hudi/commit/editor.h"
#include "plugins/hudi/commit/records.h"
#include "plugins/hudi/table/log_file.h"

enum { LOOK_AGAIN_MS = 1000 };

struct rollback {
    const struct hudi_table *table;
    struct instant dead, own;
    const char *location;
    bool acts; /* Otherwise it only plans. */
    struct buf requests, results;
    size_t removed;
};

/* A log that the write began goes whole. One that it appended to needs a block that cancels its part. */
static bool judge_log(const struct rollback *rollback, const struct data_file *file, bool *goes, bool *cancels,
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
    *goes |= own > 0 && own == blocks.count;
    *cancels |= own > 0 && !*goes;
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
    return buf_ok(&block, err) &&
           files_put_new(rollback->table->store, name ? hudi_path(rollback->table, partition, name, &arena) : NULL,
                         buf_bytes(&block), err);
}

static void note_partition(struct rollback *rollback, const char *partition, struct buf *paths)
{
    add_json_comma(&rollback->requests);
    buf_printf(&rollback->requests,
               "{\"filesToBeDeleted\":[%s],\"fileId\":\"\",\"latestBaseInstant\":\"\","
               "\"logBlocksToBeDeleted\":{}",
               buf_text(paths));
    add_json_member(&rollback->requests, "partitionPath", partition);
    buf_add_char(&rollback->requests, '}');
    add_json_comma(&rollback->results);
    json_write_string(&rollback->results, bytes_of(partition));
    buf_printf(&rollback->results, ":{\"successDeleteFiles\":[%s],\"failedDeleteFiles\":[]", buf_text(paths));
    add_json_member(&rollback->results, "partitionPath", partition);
    buf_add_char(&rollback->results, '}');
}

static bool roll_back_partition(struct rollback *rollback, const char *partition, struct err *err)
{
    const struct hudi_table *table = rollback->table;
    AUTO_ARENA arena = {0};
    AUTO_BUF paths = {0};
    struct data_files files;
    bool is_partition, cancels = false;
    if (!groups_list_files(table, partition, &arena, &files, &is_partition, err))
        return false;
    for (const struct data_file *file = files.items, *end = file + files.count; file < end; file++) {
        bool goes = strcmp(file->time, rollback->dead.time) == 0;
        if (file->version > 0 && !goes && !judge_log(rollback, file, &goes, &cancels, err))
            return false;
        if (goes) {
            const char *path = arena_printf(&arena, "%s/%s%s%s", rollback->location, partition, *partition ? "/" : "",
                                            path_name(file->path));
            if (!(path || err_no_memory(err)) || (rollback->acts && !files_remove(table->store, file->path, err)))
                return false;
            add_json_comma(&paths);
            json_write_string(&paths, bytes_of(path));
            rollback->removed += rollback->acts;
        }
        if (cancels &&
            (file + 1 == end || strcmp(file[1].id, file->id) != 0 || strcmp(file[1].time, file->time) != 0)) {
            cancels = false;
            if (rollback->acts && !cancel_blocks(rollback, partition, file, err))
                return false;
        }
    }
    if (paths.size == 0)
        return buf_ok(&paths, err);
    note_partition(rollback, partition, &paths);
    const char *folder = hudi_path(table, partition, NULL, &arena);
    return buf_ok(&paths, err) && (folder || err_no_memory(err)) &&
           table->store->calls->sync_folder(table->store, folder, err);
}

static bool go_through(struct rollback *rollback, struct strings partitions, bool acts, struct err *err)
{
    rollback->acts = acts;
    rollback->results.size = 0;
    for (size_t i = 0; i < partitions.count; i++)
        if (!roll_back_partition(rollback, partitions.items[i], err))
            return false;
    return buf_ok(&rollback->requests, err) && buf_ok(&rollback->results, err);
}

static bool carry_out(struct rollback *rollback, struct arena *arena, struct err *err)
{
    const struct timeline *timeline = &rollback->table->timeline;
    const char *target = arena_printf(arena, "{\"commitTime\":\"%s\",\"action\":\"%s\"}", rollback->dead.time,
                                      instant_action_name(&rollback->dead, REQUESTED));
    struct strings partitions;
    AUTO_BUF text = {0};
    if (!((target && rollback->location) || err_no_memory(err)) ||
        !groups_list_partitions(rollback->table, arena, &partitions, err))
        return false;
    if (!rollback->own.reached[REQUESTED]) {
        if (!go_through(rollback, partitions, false, err))
            return false;
        buf_printf(&text, "{\"instantToRollback\":%s,\"RollbackRequests\":[%s]}", target,
                   buf_text(&rollback->requests));
        if (!timeline_publish(timeline, &rollback->own, REQUESTED, rollback_plan_schema, &text, err))
            return false;
    }
    if ((!rollback->own.reached[INFLIGHT] && !timeline_publish(timeline, &rollback->own, INFLIGHT, NULL, NULL, err)) ||
        !go_through(rollback, partitions, true, err))
        return false;
    buf_clear(&text);
    buf_printf(&text,
               "{\"startRollbackTime\":\"%s\",\"timeTakenInMillis\":0,\"totalFilesDeleted\":%zu,"
               "\"commitsRollback\":[\"%s\"],\"partitionMetadata\":{%s},\"instantsRollback\":[%s]}",
               rollback->own.time, rollback->removed, rollback->dead.time, buf_text(&rollback->results), target);
    return timeline_publish(timeline, &rollback->own, COMPLETED, rollback_result_schema, &text, err);
}

static bool roll_back(struct editor *editor, struct instant dead, struct instant own, struct err *err)
{
    struct timeline *timeline = &editor->table->timeline;
    AUTO_ARENA arena = {0};
    struct rollback rollback = {editor->table, dead, own, .location = hudi_table_location(editor->table, &arena)};
    bool ok = editor_check_claim(editor, err) && carry_out(&rollback, &arena, err) &&
              timeline_remove(timeline, &dead, INFLIGHT, err) && timeline_remove(timeline, &dead, REQUESTED, err) &&
              editor_forget(editor, dead.time, err);
    buf_free(&rollback.requests);
    buf_free(&rollback.results);
    if (ok)
        log_info("rolled back the unfinished write %s, and removed its %zu files", dead.time, rollback.removed);
    return ok ? timeline_load(timeline, err) : err_wrap(err, "rolling back %s", dead.time);
}

static bool resume_rollback(struct editor *editor, struct instant own, struct err *err)
{
    const struct timeline *timeline = &editor->table->timeline;
    AUTO_ARENA arena = {0};
    const struct json *plan = timeline_read(timeline, &own, REQUESTED, &arena, err);
    const char *time = json_get_string(json_get(plan, "instantToRollback"), "commitTime");
    const struct instant *found = time ? timeline_find(timeline, time) : NULL;
    struct instant dead = {.action = editor->table->design.merge_on_read ? ACTION_DELTACOMMIT : ACTION_COMMIT};
    if (!plan)
        return false;
    if (!time || strlen(time) >= INSTANT_SIZE || time[strspn(time, "0123456789")] ||
        (found ? !instant_is_pending_write(found) : timeline_has_committed(timeline, time)))
        return err_set(err, ERR_FATAL,
                       "the rollback %s is unfinished, and is not of a failed write; let Spark finish it", own.time);
    memcpy(dead.time, time, strlen(time) + 1);
    return roll_back(editor, found ? *found : dead, own, err);
}

static bool is_our_beat(const struct file_list *beats, size_t index)
{
    return beats->items[index].size == strlen(OUR_MARK);
}

/* Hudi's cleans and rollbacks have no heartbeat, and it rolls its own failed writes back. */
static bool may_be_in_other_hands(const struct editor *editor, const struct instant *instant, struct file_list beats)
{
    for (size_t i = 0; i < beats.count; i++)
        if (is_our_beat(&beats, i) && strcmp(path_name(beats.items[i].path), instant->time) == 0)
            return false;
    bool tidies = instant->action == ACTION_CLEAN || instant->action == ACTION_ROLLBACK;
    return (instant_is_pending_write(instant) || (tidies && !instant->reached[COMPLETED])) &&
           instant_is_near_now(instant, editor->table->zone, LONGEST_SILENCE_MS);
}

/* Also removes what our own runs have left of instants that are no longer pending. */
static bool find_live_writer(const struct editor *editor, const struct instant **live, struct err *err)
{
    const struct timeline *timeline = &editor->table->timeline;
    AUTO_ARENA arena = {0};
    struct file_list beats;
    *live = NULL;
    if (!files_list(timeline->store, path_join(&arena, timeline->folder, ".heartbeat"), &arena, &beats, err))
        return false;
    for (size_t i = 0; i < beats.count; i++) {
        const char *time = path_name(beats.items[i].path);
        const struct instant *instant = timeline_find(timeline, time);
        bool pending = instant && !instant->reached[COMPLETED], ours = is_our_beat(&beats, i);
        if ((ours || starts_with(time, ".rowferry-")) && !pending && !editor_forget(editor, time, err))
            return false;
        if (!ours && pending && !instant->clustering &&
            clock_wall_micros() - beats.items[i].modified / 1000 < (int64_t)LONGEST_SILENCE_MS * 1000)
            *live = instant;
    }
    for (const struct instant *at = timeline->items; editor->shared && at < timeline->items + timeline->count; at++)
        if (may_be_in_other_hands(editor, at, beats))
            *live = at;
    return true;
}

bool await_other_writers(struct editor *editor, struct err *err)
{
    for (int64_t deadline = clock_nanos() + editor->wait_ms * NANOS_PER_MILLI;;) {
        const struct instant *live;
        if (!find_live_writer(editor, &live, err))
            return false;
        if (!live)
            return true;
        if (clock_nanos() >= deadline)
            return err_set(err, ERR_HELD, "another program is writing the table at %s; lockTimeout lets this run wait",
                           live->time);
        if (!host_pause(editor->table->host, LOOK_AGAIN_MS, err) || !timeline_load(&editor->table->timeline, err))
            return false;
    }
}

static const struct instant *next_pending(const struct timeline *timeline, enum action action, const char *after)
{
    for (const struct instant *at = timeline->items; at < timeline->items + timeline->count; at++)
        if (strcmp(at->time, after) > 0 &&
            (action == ACTION_COMMIT ? instant_is_pending_write(at) : at->action == action && !at->reached[COMPLETED]))
            return at;
    return NULL;
}

static const struct instant *still_pending(const struct timeline *timeline, const struct instant *instant)
{
    for (const struct instant *at = timeline->items; at < timeline->items + timeline->count; at++)
        if (at->action == instant->action && !at->reached[COMPLETED] && strcmp(at->time, instant->time) == 0)
            return at;
    return NULL;
}

/* A writer may have begun since the last look at the heartbeats, and one that commits takes its heartbeat away. So an
 * instant is dead only if it is pending both before and after such a look. */
static bool settle(struct editor *editor, struct instant pending, struct err *err)
{
    struct timeline *timeline = &editor->table->timeline;
    if (!await_other_writers(editor, err) || !timeline_load(timeline, err))
        return false;
    const struct instant *dead = still_pending(timeline, &pending);
    if (!dead)
        return true;
    struct instant own;
    pending = *dead;
    if (pending.action == ACTION_ROLLBACK)
        return resume_rollback(editor, pending, err);
    if (pending.action == ACTION_CLEAN)
        return clean_as_planned(editor, pending, err);
    if (pending.action == ACTION_COMPACTION)
        return compact_as_planned(editor, pending, err);
    return editor_new_instant(editor, timeline, ACTION_ROLLBACK, &own, err) && roll_back(editor, pending, own, err);
}

bool recover_table(struct editor *editor, struct err *err)
{
    static const enum action order[] = {ACTION_ROLLBACK, ACTION_COMMIT, ACTION_CLEAN, ACTION_COMPACTION};
    const struct timeline *timeline = &editor->table->timeline;
    for (size_t i = 0; i < timeline->drafts.count; i++)
        if (!files_remove(timeline->store, timeline->drafts.items[i].path, err))
            return false;
    if (!await_other_writers(editor, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        struct instant last = {0};
        for (const struct instant *next; (next = next_pending(timeline, order[i], last.time));)
            if (!settle(editor, last = *next, err))
                return false;
    }
    return true;
}
