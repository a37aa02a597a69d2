#include "plugins/hudi/commit/table_lock.h"

#include <pthread.h>

#include "base/assert.h"
#include "base/clock.h"
#include "base/log.h"
#include "rowferry/state.h"

enum { MIN_LOCK_WAIT_MS = 10000, LOCK_STEP_MS = 200 };

/* The table locks that this process holds. No other lock is taken under the mutex. */
static pthread_mutex_t held_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct table_lock *held_locks;

/* An entry of `content` that saves progress stays open until its job ends, so a later entry must take its lock over.
 * Entries run one after another, and only those of one job share their `rules`. */
static struct table_lock *earlier_entry(const struct table_lock *lock)
{
    pthread_mutex_lock(&held_mutex);
    struct table_lock *other = held_locks;
    while (other &&
           (other->table->host->rules != lock->table->host->rules || strcmp(other->location, lock->location) != 0))
        other = other->next_held;
    pthread_mutex_unlock(&held_mutex);
    return other;
}

bool table_lock_acquire(struct table_lock *lock, struct err *err)
{
    struct hudi_table *table = lock->table;
    if (lock->claim)
        return true;
    const char *path = path_join(&table->arena, table->base, ".rowferry.lock");
    if (!path)
        return err_no_memory(err);
    if (!table->store->calls->make_folders(table->store, table->base, err))
        return false;
    lock->location = hudi_table_location(table, &table->arena);
    if (!lock->location)
        return err_no_memory(err);
    struct table_lock *earlier = earlier_entry(lock);
    if (earlier)
        table_lock_release(earlier);
    lock->claim = store_claim_patiently(table->store, path, MAX_OF(lock->wait_ms, STATE_LOCK_WAIT_MS), err);
    if (!lock->claim)
        return err->kind == ERR_HELD &&
               err_wrap(err, "another run is writing the table; lockTimeout lets this one wait");
    pthread_mutex_lock(&held_mutex);
    lock->next_held = held_locks;
    held_locks = lock;
    pthread_mutex_unlock(&held_mutex);
    return true;
}

bool table_lock_check(const struct table_lock *lock, struct err *err)
{
    struct store *store = lock->table->store;
    return !store->calls->check_claim || store->calls->check_claim(store, lock->claim, err);
}

void table_lock_release(struct table_lock *lock)
{
    if (!lock->claim)
        return;
    pthread_mutex_lock(&held_mutex);
    struct table_lock **link = &held_locks;
    while (*link != lock)
        link = &(*link)->next_held;
    *link = lock->next_held;
    pthread_mutex_unlock(&held_mutex);
    lock->table->store->calls->release(lock->table->store, lock->claim);
    lock->claim = NULL;
}

static const char *lock_path(const struct table_lock *lock, struct arena *arena)
{
    return path_join(arena, lock->table->timeline.folder, "lock");
}

static bool lock_is_ours(const struct table_lock *lock, bool *ours, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct bytes content;
    bool ok = files_read(lock->table->store, lock_path(lock, &arena), &arena, &content, err);
    *ours = ok && bytes_is(content, OUR_MARK);
    return ok;
}

/* Since we hold the table lock, a timeline lock with our mark was left by a run that has died, and is taken over. */
bool timeline_lock_acquire(const struct table_lock *lock, struct err *err)
{
    ASSERT(lock->claim);
    AUTO_ARENA arena = {0};
    const char *path = lock_path(lock, &arena);
    int64_t deadline = clock_nanos() + MAX_OF(lock->wait_ms, MIN_LOCK_WAIT_MS) * NANOS_PER_MILLI;
    while (!files_put_new(lock->table->store, path, bytes_of(OUR_MARK), err)) {
        bool ours;
        if (err->kind != ERR_HELD || !lock_is_ours(lock, &ours, err))
            return false;
        if (ours)
            break;
        if (clock_nanos() > deadline)
            return err_set(err, ERR_HELD, "another writer holds %s; if none is alive, remove that file", path);
        if (!host_pause(lock->table->host, LOCK_STEP_MS, err))
            return false;
    }
    return true;
}

/* A writer of Hudi's that gives up waiting removes the lock, whoever holds it. */
bool timeline_lock_check(const struct table_lock *lock, struct err *err)
{
    bool ours;
    if (!table_lock_check(lock, err) || !lock_is_ours(lock, &ours, err))
        return false;
    return ours || err_set(err, ERR_HELD, "another writer has taken the table's lock away");
}

void timeline_lock_release(const struct table_lock *lock)
{
    AUTO_ARENA arena = {0};
    struct err err;
    bool ours;
    bool known = lock_is_ours(lock, &ours, &err);
    /* A job that is stopping cannot read the file, but must not leave its lock behind. */
    if (!known && err.kind == ERR_CANCELLED)
        known = ours = true;
    if (!known || (ours && !files_remove(lock->table->store, lock_path(lock, &arena), &err)))
        log_warn("the table's lock stays until the next run: %s", err.text);
}

/* Hudi's writers choose a time well before they put it on the timeline. A whole commit of ours fits in between, where
 * they see no conflict, and a later time of ours would then hide their files. So ours stay behind the clock. */
bool table_lock_new_instant(const struct table_lock *lock, const struct timeline *timeline, enum action action,
                            struct instant *instant, struct err *err)
{
    ASSERT(lock->claim);
    int64_t lag_ms = lock->shared ? HEARTBEAT_TIMEOUT_MS : 0;
    return timeline_new_instant(timeline, lock->table->zone, lag_ms, action, instant, err);
}
