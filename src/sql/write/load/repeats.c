#include "sql/write/load/repeats.h"

#include "base/assert.h"
#include "data/change_key.h"
#include "data/key_log.h"

enum { ORDINAL_BITS = 40 };

struct repeats {
    const struct write_plan *plan;
    pthread_mutex_t lock; /* Guards the rest. */
    /* Repeats that are only counted can wait for the end of the run, so at first keys only go to `log`. Once a row's
     * fate depends on the keys before it, `looks_up` is set, and they all move to `keys`. */
    struct key_log log;
    struct key_set keys;
    bool looks_up;
};

struct repeats *repeats_new(struct write_plan *plan)
{
    struct repeats *repeats = ARENA_NEW(&plan->pool.arena, struct repeats, 1);
    if (repeats)
        *repeats = (struct repeats){.plan = plan, .lock = PTHREAD_MUTEX_INITIALIZER};
    return repeats;
}

void repeats_free(struct repeats *repeats)
{
    if (!repeats)
        return;
    key_log_free(&repeats->log);
    key_set_free(&repeats->keys);
    pthread_mutex_destroy(&repeats->lock);
}

/* Adds the row's key to the digest. False for a row with NULL in its key, which matches no other. */
static bool add_key(struct key_digest *key, const size_t *fields, size_t count, const struct batch *batch, size_t row,
                    struct buf *text)
{
    for (size_t i = 0; i < count; i++) {
        enum type type = (enum type)batch->columns[fields[i]].types[row];
        if (type == TYPE_NULL)
            return false;
        *key = key_digest_add(*key, type, batch_cell_in_turn(batch, fields[i], row), text);
    }
    return true;
}

static void count_replaced(const struct repeats *repeats, const struct route *route, uint64_t count)
{
    host_count_change(repeats->plan->pool.host, route->target.key->columns[0],
                      "keys that an earlier row had too, whose place the later row took", count);
}

/* After a transient failure a transaction is written again. Its rows then meet their own keys, and those of the rows
 * that followed them, and neither is a repeat. */
static bool was_seen_before(const struct key_place *place, struct key_holder own)
{
    struct key_holder other = place->holder;
    return place->found && other.row >> ORDINAL_BITS == own.row >> ORDINAL_BITS &&
           (other.row > own.row || (other.row == own.row && other.table == own.table));
}

struct replay {
    struct repeats *repeats;
    uint64_t *replaced; /* By route. */
};

static bool replay_key(void *context, struct key_digest key, struct key_holder own, struct err *err)
{
    const struct replay *replay = context;
    struct key_set *keys = &replay->repeats->keys;
    struct key_place place;
    if (!key_set_find(keys, key, &place, err))
        return false;
    if (was_seen_before(&place, own))
        return true;
    replay->replaced[own.table] += place.found;
    key_set_put(keys, &place, own);
    return true;
}

/* Counts the repeats in the log, and empties it. Unless the keys are to be kept, the set holds only one part at a time,
 * which is small enough for the processor's cache. */
static bool replay_log(struct repeats *repeats, bool keep, struct err *err)
{
    ASSERT_HOLDS(&repeats->lock);
    if (!repeats->log.parts)
        return true;
    AUTO_ARENA scratch = {0};
    struct replay replay = {repeats, ARENA_NEW(&scratch, uint64_t, repeats->plan->route_count)};
    if (!replay.replaced)
        return err_no_memory(err);
    bool ok = true;
    for (size_t part = 0; ok && part < KEY_LOG_PARTS; part++) {
        ok = key_log_visit(&repeats->log, part, replay_key, &replay, err);
        if (!keep)
            key_set_clear(&repeats->keys);
    }
    key_log_free(&repeats->log);
    for (size_t i = 0; i < repeats->plan->route_count; i++)
        if (replay.replaced[i] > 0)
            count_replaced(repeats, &repeats->plan->routes[i], replay.replaced[i]);
    /* The log's keys are lost, so writing the transaction again would not mend the failure. */
    if (!ok)
        err->kind = ERR_FATAL;
    return ok;
}

bool repeats_count(struct repeats *repeats, struct err *err)
{
    pthread_mutex_lock(&repeats->lock);
    bool ok = replay_log(repeats, false, err);
    pthread_mutex_unlock(&repeats->lock);
    return ok;
}

struct screening {
    struct repeats *repeats;
    const struct route *route;
    struct batch *batch;
    size_t split;
    bool may_wait; /* No row's fate depends on the keys before it. */
    uint64_t replaced;
};

typedef void key_visitor(struct screening *screening, size_t row, const struct key_place *place, struct key_holder own);

static bool visit_key(struct screening *screening, size_t row, struct key_digest key, key_visitor *visit,
                      struct err *err)
{
    struct repeats *repeats = screening->repeats;
    struct key_holder own = {(uint32_t)(screening->route - screening->repeats->plan->routes),
                             (uint64_t)screening->split << ORDINAL_BITS | screening->batch->ordinals[row]};
    if (!repeats->looks_up)
        return key_log_add(&repeats->log, key, own, err);
    struct key_place place;
    if (!key_set_find(&repeats->keys, key, &place, err))
        return false;
    visit(screening, row, &place, own);
    return true;
}

static bool visit_keys(struct screening *screening, key_visitor *visit, struct err *err)
{
    const struct route *route = screening->route;
    struct repeats *repeats = screening->repeats;
    AUTO_ARENA scratch = {0};
    AUTO_BUF text = {0};
    size_t *fields = ARENA_NEW(&scratch, size_t, route->target.key->column_count);
    if (!fields)
        return err_no_memory(err);
    for (size_t i = 0; i < route->target.key->column_count; i++)
        fields[i] = schema_find_field(&route->target.schema, route->target.key->columns[i]);
    uintptr_t login = (uintptr_t)route->table->login;
    struct key_digest database = key_digest_of((struct key_digest){0}, (struct bytes){(char *)&login, sizeof login});
    struct key_digest table = key_digest_of(database, bytes_of(route->table->name));
    pthread_mutex_lock(&repeats->lock);
    repeats->looks_up |= !screening->may_wait;
    bool ok = !repeats->looks_up || replay_log(screening->repeats, true, err);
    for (size_t row = 0; ok && row < screening->batch->rows; row++) {
        struct key_digest key = table;
        if (add_key(&key, fields, route->target.key->column_count, screening->batch, row, &text))
            ok = buf_ok(&text, err) && visit_key(screening, row, key, visit, err);
    }
    pthread_mutex_unlock(&repeats->lock);
    return ok;
}

static void screen_row(struct screening *screening, size_t row, const struct key_place *place, struct key_holder own)
{
    const struct route *route = screening->route;
    struct key_holder other = place->holder;
    bool same_table = other.table == own.table;
    if (place->found && same_table && (other.row == own.row || route->repeats == REPEATS_ONLY_ACROSS_TABLES))
        return;
    if (place->found && (same_table ? route->repeats == REPEATS_REJECTED : route->from_database)) {
        batch_reject(screening->batch, row, NO_COLUMN,
                     "%s row of %s has the same key in the target; give the target a key that tells them apart",
                     same_table ? "another" : "a", screening->repeats->plan->routes[other.table].source_name);
        return;
    }
    if (was_seen_before(place, own))
        return;
    screening->replaced += place->found;
    key_set_put(&screening->repeats->keys, place, own);
}

bool repeats_screen(struct repeats *repeats, const struct route *route, size_t split, struct batch *batch,
                    struct err *err)
{
    struct screening screening = {repeats, route, batch, .split = split,
                                  .may_wait = route->repeats == REPEATS_COUNTED && !route->from_database};
    if (route->repeats == REPEATS_IMPOSSIBLE)
        return true;
    bool ok = visit_keys(&screening, screen_row, err);
    count_replaced(repeats, route, screening.replaced);
    return ok;
}

static void drop_if_overtaken(struct screening *screening, size_t row, const struct key_place *place,
                              struct key_holder own)
{
    if (place->found && (place->holder.table != own.table || place->holder.row != own.row))
        batch_filter(screening->batch, row);
}

bool repeats_drop_overtaken(struct repeats *repeats, const struct route *route, size_t split, struct batch *batch,
                            struct err *err)
{
    struct screening screening = {repeats, route, batch, .split = split};
    return route->repeats != REPEATS_COUNTED || visit_keys(&screening, drop_if_overtaken, err);
}
