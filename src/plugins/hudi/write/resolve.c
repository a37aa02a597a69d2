#include "plugins/hudi/write/resolve.h"

#include <endian.h>
#include <search.h>

#include "base/parallel.h"
#include "data/packed_row.h"

enum { SORT_BYTES = 8 << 20, MAX_WAITING_BYTES = 128 << 20, STOP_CHECK_STEP = 4096 };

/* The second sort is by the events' order, and then by this: a key's stored rows come before its first event, and a
 * mark follows its last. */
enum phase { PHASE_STORED, PHASE_EVENT, PHASE_LAST };

struct resolving {
    const struct binding *binding;
    struct write_buffer *buffer;
    struct sorter *deferred;
    struct resolve_counters counters[EVENT_BUCKETS]; /* Each is written by the worker that has its bucket. */
};

/* A worker's state while it goes through one bucket. */
struct bucket {
    struct key_resolver resolver;
    struct key_state state;
    struct sort_buffer *deferred;
    struct buf key;
    bool is_rekeyed;   /* The key takes part in a change of key. */
    struct buf stored; /* The stored rows of such a key that are not yet deferred, each with its size in front. */
    uint64_t last_order;
};

/* A deferred key that has more events to come. */
struct waiting_key {
    struct bytes key;
    struct key_state state;
};

static bool defer(struct bucket *bucket, uint64_t order, enum phase phase, struct bytes payload, struct err *err)
{
    order = htobe64(order);
    struct buf *record =
        sorter_begin_record(bucket->deferred, 0, (struct bytes){(const char *)&order, sizeof order}, phase);
    buf_add_sized(record, buf_bytes(&bucket->key));
    buf_add_bytes(record, payload);
    return sorter_end_record(bucket->deferred, err);
}

static bool take_event(struct bucket *bucket, const struct sort_record *record, struct err *err)
{
    bucket->is_rekeyed |= record->order == ORDER_OF_REKEY;
    if (!bucket->is_rekeyed)
        return key_state_apply(&bucket->resolver, &bucket->state, record->payload, record->order, err);
    if (record->order == ORDER_OF_STORED)
        buf_add_sized(&bucket->stored, record->payload);
    if (record->order <= ORDER_OF_STORED)
        return true;
    for (struct bytes rest = buf_bytes(&bucket->stored); !bucket->stored.failed && rest.size > 0;)
        if (!defer(bucket, record->order, PHASE_STORED, bytes_take_sized(&rest), err))
            return false;
    bucket->stored.size = 0;
    bucket->last_order = record->order;
    if (!buf_ok(&bucket->stored, err))
        return false;
    return defer(bucket, record->order, PHASE_EVENT, record->payload, err);
}

static bool end_key(struct bucket *bucket, struct err *err)
{
    if (!buf_ok(&bucket->key, err))
        return false;
    if (!bucket->is_rekeyed)
        return key_state_finish(&bucket->resolver, &bucket->state, err);
    bucket->is_rekeyed = false;
    return defer(bucket, bucket->last_order, PHASE_LAST, bytes_of(""), err);
}

static bool resolve_keys(struct bucket *bucket, struct sort_cursor *cursor, struct err *err)
{
    const struct sort_record *record;
    if (!sorter_next(cursor, &record, err))
        return false;
    for (size_t keys = 1; record; keys++) {
        buf_set(&bucket->key, record->key);
        do {
            if (!take_event(bucket, record, err) || !sorter_next(cursor, &record, err))
                return false;
        } while (record && bytes_equal(record->key, buf_bytes(&bucket->key)));
        if (!end_key(bucket, err))
            return false;
        if (keys % STOP_CHECK_STEP == 0 && !hudi_check_cancel(bucket->resolver.binding->table, err))
            return false;
    }
    return true;
}

static bool resolve_bucket(void *context, size_t index, struct err *err)
{
    struct resolving *resolving = context;
    struct bucket bucket = {0};
    struct sort_cursor *cursor = NULL;
    if (key_resolver_begin(&bucket.resolver, resolving->binding, resolving->buffer, err))
        bucket.deferred = sorter_take_buffer(resolving->deferred, err);
    if (bucket.deferred)
        cursor = sorter_open(resolving->buffer->events, index, err);
    bool ok = cursor && resolve_keys(&bucket, cursor, err);
    resolving->counters[index] = bucket.resolver.counters;
    sorter_close(cursor);
    sorter_return_buffer(bucket.deferred);
    key_resolver_end(&bucket.resolver);
    key_state_free(&bucket.state);
    buf_free(&bucket.key);
    buf_free(&bucket.stored);
    return ok;
}

static int compare_keys(const void *left, const void *right)
{
    struct bytes a = ((const struct waiting_key *)left)->key, b = ((const struct waiting_key *)right)->key;
    return a.size != b.size ? (a.size > b.size) - (a.size < b.size) : memcmp(a.data, b.data, a.size);
}

static void free_key(void *key)
{
    key_state_free(&((struct waiting_key *)key)->state);
    free(key);
}

static struct waiting_key *find_key(void **tree, struct bytes key)
{
    struct waiting_key **found = tfind(&(struct waiting_key){.key = key}, tree, compare_keys);
    struct waiting_key *made = found ? NULL : calloc(1, sizeof *made + key.size);
    if (made) {
        made->key = (struct bytes){memcpy(made + 1, key.data, key.size), key.size};
        if (!(found = tsearch(made, tree, compare_keys)))
            free(made);
    }
    return found ? *found : NULL;
}

static size_t memory_of(const struct waiting_key *key)
{
    return key->state.row.capacity + key->state.greatest.capacity + key->state.locations.capacity;
}

static bool replay(struct key_resolver *resolver, void **tree, size_t *memory, const struct sort_record *record,
                   struct err *err)
{
    struct bytes payload = record->payload;
    struct waiting_key *key = find_key(tree, bytes_take_sized(&payload));
    if (!key)
        return err_no_memory(err);
    *memory -= memory_of(key);
    if (record->order == PHASE_LAST) {
        bool ok = key_state_finish(resolver, &key->state, err);
        (void)tdelete(key, tree, compare_keys);
        free_key(key);
        return ok && hudi_check_cancel(resolver->binding->table, err);
    }
    if (!key_state_apply(resolver, &key->state, payload, load_be64(record->key.data), err))
        return false;
    *memory += memory_of(key);
    return *memory <= MAX_WAITING_BYTES ||
           err_set(err, ERR_FATAL,
                   "more than %d MiB of rows wait between a change of their key and another change; apply fewer "
                   "messages in one run",
                   MAX_WAITING_BYTES >> 20);
}

static void add_counters(struct resolve_counters *sum, const struct resolve_counters *part)
{
    sum->stale += part->stale;
    sum->missing += part->missing;
    sum->superseded += part->superseded;
}

static bool resolve_deferred(struct resolving *resolving, struct resolve_counters *counters, struct err *err)
{
    struct key_resolver resolver;
    struct sort_cursor *cursor = NULL;
    void *tree = NULL;
    size_t memory = 0;
    sorter_seal(resolving->deferred);
    if (key_resolver_begin(&resolver, resolving->binding, resolving->buffer, err))
        cursor = sorter_open(resolving->deferred, 0, err);
    bool ok = cursor != NULL;
    while (ok) {
        const struct sort_record *record;
        ok = sorter_next(cursor, &record, err);
        if (!ok || !record)
            break;
        ok = replay(&resolver, &tree, &memory, record, err);
    }
    add_counters(counters, &resolver.counters);
    tdestroy(tree, free_key);
    sorter_close(cursor);
    key_resolver_end(&resolver);
    return ok;
}

bool resolve_events(const struct binding *binding, struct write_buffer *buffer, size_t threads,
                    struct resolve_counters *counters, struct err *err)
{
    struct resolving resolving = {binding, buffer, .deferred = sorter_new(SORT_BYTES, err)};
    if (!resolving.deferred)
        return false;
    sorter_seal(buffer->events);
    bool ok = parallel_run((struct parallel_work){EVENT_BUCKETS, threads, resolve_bucket, .context = &resolving}, err);
    ok = ok && resolve_deferred(&resolving, counters, err);
    for (size_t i = 0; i < EVENT_BUCKETS; i++)
        add_counters(counters, &resolving.counters[i]);
    sorter_free(resolving.deferred);
    sorter_free(buffer->events);
    buffer->events = NULL;
    return ok;
}
