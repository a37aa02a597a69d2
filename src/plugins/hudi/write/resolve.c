/* Goes through the events key by key. A change of key ties two keys together, so the events of such keys are set aside,
 * and then applied in the order in which they came. */
#include <endian.h>
#include <search.h>

#include "base/parallel.h"
#include "data/packed_row.h"
#include "plugins/hudi/write/key_state.h"

enum { SORT_BYTES = 8 << 20, MAX_WAITING_BYTES = 128 << 20, STOP_CHECK_STEP = 4096 };

/* Among the records that were set aside under one event's order. */
enum phase { PHASE_STORED, PHASE_EVENT, PHASE_LAST };

struct resolving {
    struct hudi_job *job;
    struct sorter *aside;
};

struct bucket {
    struct deciding deciding;
    struct key_state state;
    struct sort_lane *aside;
    struct buf key, stored; /* The second has the payloads of a moving key's stored rows, each after its size. */
    bool moves;
    uint64_t last_order;
};

struct waiting_key {
    struct bytes key;
    struct key_state state;
};

static bool set_aside(struct bucket *bucket, uint64_t order, enum phase phase, struct bytes payload, struct err *err)
{
    order = htobe64(order);
    struct buf *record =
        sorter_begin_record(bucket->aside, 0, (struct bytes){(const char *)&order, sizeof order}, phase);
    buf_add_sized(record, buf_bytes(&bucket->key));
    buf_add_bytes(record, payload);
    return sorter_end_record(bucket->aside, err);
}

static bool take_event(struct bucket *bucket, const struct sort_record *record, struct err *err)
{
    bucket->moves |= record->order == ORDER_OF_MOVES;
    if (!bucket->moves)
        return key_state_apply(&bucket->deciding, &bucket->state, record->payload, record->order, err);
    if (record->order == ORDER_OF_STORED)
        buf_add_sized(&bucket->stored, record->payload);
    if (record->order <= ORDER_OF_STORED)
        return true;
    for (struct bytes rest = buf_bytes(&bucket->stored); !bucket->stored.failed && rest.size > 0;)
        if (!set_aside(bucket, record->order, PHASE_STORED, bytes_take_sized(&rest), err))
            return false;
    bucket->stored.size = 0;
    bucket->last_order = record->order;
    return buf_ok(&bucket->stored, err) && set_aside(bucket, record->order, PHASE_EVENT, record->payload, err);
}

static bool end_key(struct bucket *bucket, struct err *err)
{
    bool moved = bucket->moves;
    bucket->moves = false;
    return buf_ok(&bucket->key, err) && (moved ? set_aside(bucket, bucket->last_order, PHASE_LAST, bytes_of(""), err)
                                               : key_state_finish(&bucket->deciding, &bucket->state, err));
}

static bool resolve_bucket(void *context, size_t index, struct err *err)
{
    struct resolving *resolving = context;
    struct hudi_job *job = resolving->job;
    struct bucket bucket = {0};
    struct sort_cursor *cursor = NULL;
    const struct sort_record *record = NULL;
    bool ok = deciding_begin(&bucket.deciding, job, err) && (bucket.aside = sorter_take_lane(resolving->aside, err)) &&
              (cursor = sorter_open(job->events, index, err)) && sorter_next(cursor, &record, err);
    for (size_t keys = 1; ok && record; keys++) {
        buf_set(&bucket.key, record->key);
        do
            ok = take_event(&bucket, record, err) && sorter_next(cursor, &record, err);
        while (ok && record && bytes_equal(record->key, buf_bytes(&bucket.key)));
        ok = ok && end_key(&bucket, err) && (keys % STOP_CHECK_STEP != 0 || hudi_goes_on(&job->table, err));
    }
    sorter_close(cursor);
    sorter_return_lane(bucket.aside);
    deciding_end(&bucket.deciding);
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
    return key->state.row.capacity + key->state.greatest.capacity + key->state.homes.capacity;
}

static bool replay(struct deciding *deciding, void **tree, size_t *memory, const struct sort_record *record,
                   struct err *err)
{
    struct bytes payload = record->payload;
    struct waiting_key *key = find_key(tree, bytes_take_sized(&payload));
    if (!key)
        return err_no_memory(err);
    *memory -= memory_of(key);
    if (record->order == PHASE_LAST) {
        bool ok = key_state_finish(deciding, &key->state, err);
        (void)tdelete(key, tree, compare_keys);
        free_key(key);
        return ok && hudi_goes_on(&deciding->job->table, err);
    }
    if (!key_state_apply(deciding, &key->state, payload, load_be64(record->key.data), err))
        return false;
    *memory += memory_of(key);
    return *memory <= MAX_WAITING_BYTES ||
           err_set(err, ERR_FATAL,
                   "more than %d MiB of rows wait between a change of their key and another change; apply fewer "
                   "messages in one run",
                   MAX_WAITING_BYTES >> 20);
}

static bool resolve_moves(struct resolving *resolving, struct err *err)
{
    struct deciding deciding;
    struct sort_cursor *cursor = NULL;
    const struct sort_record *record = NULL;
    void *tree = NULL;
    size_t memory = 0;
    sorter_seal(resolving->aside);
    bool ok = deciding_begin(&deciding, resolving->job, err) && (cursor = sorter_open(resolving->aside, 0, err));
    while (ok && (ok = sorter_next(cursor, &record, err)) && record)
        ok = replay(&deciding, &tree, &memory, record, err);
    tdestroy(tree, free_key);
    sorter_close(cursor);
    deciding_end(&deciding);
    return ok;
}

bool resolve_events(struct hudi_job *job, struct err *err)
{
    struct resolving resolving = {job, sorter_new(SORT_BYTES, err)};
    struct parallel_work work = {EVENT_BUCKETS, job->editor.threads, resolve_bucket, .context = &resolving};
    sorter_seal(job->events);
    bool ok = resolving.aside && parallel_run(work, err) && resolve_moves(&resolving, err);
    sorter_free(resolving.aside);
    sorter_free(job->events);
    job->events = NULL;
    return ok;
}
