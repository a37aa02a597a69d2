#include "plugins/hudi/buffer/incoming_keys.h"

#include "base/assert.h"

enum { FILTER_BYTES = 8 << 20, MAX_LISTED_KEYS = 20000 };

struct incoming_keys *incoming_keys_new(struct err *err)
{
    struct incoming_keys *keys = malloc(sizeof *keys);
    if (keys)
        *keys = (struct incoming_keys){key_filter_new(FILTER_BYTES), .mutex = PTHREAD_MUTEX_INITIALIZER};
    if (keys && keys->filter.words)
        return keys;
    free(keys);
    (void)err_no_memory(err);
    return NULL;
}

void incoming_keys_free(struct incoming_keys *keys)
{
    if (!keys)
        return;
    free(keys->filter.words);
    key_range_free(&keys->range);
    arena_free(&keys->arena);
    pthread_mutex_destroy(&keys->mutex);
    free(keys);
}

/* The list stops at one key over its limit, which marks it as incomplete. False when memory runs out. */
static bool list_keys(struct incoming_keys *keys, struct bytes rest)
{
    ASSERT_HOLDS(&keys->mutex);
    while (rest.size > 0 && keys->listed_count <= MAX_LISTED_KEYS) {
        struct bytes key = bytes_take_sized(&rest);
        key.data = arena_copy(&keys->arena, key.data, key.size);
        struct bytes *listed = arena_grow(&keys->arena, keys->listed, keys->listed_count, sizeof *listed);
        if (!key.data || !listed)
            return false;
        listed[keys->listed_count++] = key;
        keys->listed = listed;
    }
    return true;
}

bool incoming_keys_merge(struct incoming_keys *keys, struct task_keys *own, struct err *err)
{
    if (own->list.failed || own->range.min.failed || own->range.max.failed)
        return err_no_memory(err);
    pthread_mutex_lock(&keys->mutex);
    bool ok = list_keys(keys, buf_bytes(&own->list));
    if (own->range.known) {
        key_range_add(&keys->range, buf_bytes(&own->range.min));
        key_range_add(&keys->range, buf_bytes(&own->range.max));
    }
    ok &= !keys->range.min.failed && !keys->range.max.failed;
    pthread_mutex_unlock(&keys->mutex);
    own->list.size = 0;
    return ok || err_no_memory(err);
}

void task_keys_free(struct task_keys *own)
{
    key_range_free(&own->range);
    buf_free(&own->list);
}

bool incoming_keys_may_be_in(const struct incoming_keys *keys, const struct table_file *file)
{
    bool complete = keys->listed_count <= MAX_LISTED_KEYS;
    return bloom_may_hold(file, &keys->range, complete ? keys->listed : NULL, keys->listed_count);
}
