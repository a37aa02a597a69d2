/* incoming_keys.h: a summary, in bounded memory, of the keys that an upsert touches. It lets the lookup skip the files
 * and the stored rows that cannot have one of them. Tasks add at the same time; the lookup comes after they end. */
#ifndef PLUGINS_HUDI_BUFFER_INCOMING_KEYS_H
#define PLUGINS_HUDI_BUFFER_INCOMING_KEYS_H

#include <pthread.h>

#include "data/packed_row.h"
#include "plugins/hudi/table/bloom.h"
#include "plugins/hudi/table/key_filter.h"

struct incoming_keys {
    struct key_filter filter; /* Needs no lock. */

    pthread_mutex_t mutex; /* Guards the members below. */
    struct key_range range;
    struct arena arena;
    struct bytes *listed; /* All the keys, until there are too many to test each against a Bloom filter. */
    size_t listed_count;
};

/* The keys that a task has not yet merged, so that it takes the mutex once for each batch. Zeroed, it is empty. */
struct task_keys {
    struct key_range range;
    struct buf list; /* Each with its size in front. */
};

struct incoming_keys *incoming_keys_new(struct err *err);
void incoming_keys_free(struct incoming_keys *keys); /* Accepts NULL. */

static inline void incoming_keys_add(struct incoming_keys *keys, struct task_keys *own, struct bytes key)
{
    key_filter_add(&keys->filter, key_hash(key));
    key_range_add(&own->range, key);
    buf_add_sized(&own->list, key);
}

MUST_USE bool incoming_keys_merge(struct incoming_keys *keys, struct task_keys *own, struct err *err);
void task_keys_free(struct task_keys *own);

/* False only if the key was never added. */
static inline bool incoming_keys_may_have(const struct incoming_keys *keys, struct bytes key)
{
    return key_filter_has(&keys->filter, key_hash(key));
}

/* False only if the base file's footer shows that it has none of the keys. */
bool incoming_keys_may_be_in(const struct incoming_keys *keys, const struct table_file *file);

#endif
