#include "plugins/hudi/services/recovery.h"

#include "base/assert.h"
#include "base/clock.h"
#include "plugins/hudi/commit/heartbeat.h"
#include "plugins/hudi/services/clean.h"
#include "plugins/hudi/services/compaction.h"
#include "plugins/hudi/services/rollback.h"

enum { LOOK_AGAIN_MS = 1000 };

/* In a shared table, a recent instant that is not ours counts as live even without a heartbeat: Hudi's cleans and
 * rollbacks have none, and Hudi rolls its own failed writes back. */
static bool may_be_live(const struct table_lock *lock, const struct instant *instant, struct file_list heartbeats)
{
    for (size_t i = 0; i < heartbeats.count; i++)
        if (heartbeat_is_ours(&heartbeats.items[i]) && strcmp(path_name(heartbeats.items[i].path), instant->time) == 0)
            return false;
    bool is_service = instant->action == ACTION_CLEAN || instant->action == ACTION_ROLLBACK;
    return (instant_is_pending_write(instant) || (is_service && !instant->reached[COMPLETED])) &&
           instant_is_near_now(instant, lock->table->zone, HEARTBEAT_TIMEOUT_MS);
}

/* Sets `*live` to an instant that another program is working on, or to NULL. On the way, it removes our own heartbeats
 * and markers of instants that are no longer pending. */
static bool find_live_writer(const struct table_lock *lock, const struct instant **live, struct err *err)
{
    const struct timeline *timeline = &lock->table->timeline;
    AUTO_ARENA arena = {0};
    struct file_list heartbeats;
    *live = NULL;
    if (!heartbeat_list(lock->table, &arena, &heartbeats, err))
        return false;
    for (size_t i = 0; i < heartbeats.count; i++) {
        const char *time = path_name(heartbeats.items[i].path);
        const struct instant *instant = timeline_find(timeline, time);
        bool pending = instant && !instant->reached[COMPLETED], ours = heartbeat_is_ours(&heartbeats.items[i]);
        if ((ours || starts_with(time, ".rowferry-")) && !pending && !heartbeat_remove(lock->table, time, err))
            return false;
        if (!ours && pending && !instant->clustering &&
            clock_wall_micros() - heartbeats.items[i].modified / 1000 < (int64_t)HEARTBEAT_TIMEOUT_MS * 1000)
            *live = instant;
    }
    for (const struct instant *at = timeline->items; lock->shared && at < timeline->items + timeline->count; at++)
        if (may_be_live(lock, at, heartbeats))
            *live = at;
    return true;
}

bool await_other_writers(const struct table_lock *lock, struct err *err)
{
    ASSERT(lock->claim);
    for (int64_t deadline = clock_nanos() + lock->wait_ms * NANOS_PER_MILLI;;) {
        const struct instant *live;
        if (!find_live_writer(lock, &live, err))
            return false;
        if (!live)
            return true;
        if (clock_nanos() >= deadline)
            return err_set(err, ERR_HELD, "another program is writing the table at %s; lockTimeout lets this run wait",
                           live->time);
        if (!host_pause(lock->table->host, LOOK_AGAIN_MS, err) || !timeline_load(&lock->table->timeline, err))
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
static bool recover_instant(const struct table_lock *lock, struct write_settings settings, struct instant pending,
                            struct err *err)
{
    struct timeline *timeline = &lock->table->timeline;
    if (!await_other_writers(lock, err) || !timeline_load(timeline, err))
        return false;
    const struct instant *dead = still_pending(timeline, &pending);
    if (!dead)
        return true;
    pending = *dead;
    if (pending.action == ACTION_ROLLBACK)
        return rollback_as_planned(lock, pending, err);
    if (pending.action == ACTION_CLEAN)
        return clean_as_planned(lock, pending, err);
    if (pending.action == ACTION_COMPACTION)
        return compact_as_planned(lock, settings, pending, err);
    return rollback_write(lock, pending, err);
}

bool recover_table(const struct table_lock *lock, struct write_settings settings, struct err *err)
{
    static const enum action order[] = {ACTION_ROLLBACK, ACTION_COMMIT, ACTION_CLEAN, ACTION_COMPACTION};
    const struct timeline *timeline = &lock->table->timeline;
    for (size_t i = 0; i < timeline->temporary_files.count; i++)
        if (!files_remove(timeline->store, timeline->temporary_files.items[i].path, err))
            return false;
    if (!await_other_writers(lock, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        struct instant last = {0};
        for (const struct instant *next; (next = next_pending(timeline, order[i], last.time));) {
            last = *next;
            if (!recover_instant(lock, settings, last, err))
                return false;
        }
    }
    return true;
}
