/* key_filter.h: a set of keys in a fixed size, which may also hold keys that were never added. */
#ifndef PLUGINS_HUDI_TABLE_KEY_FILTER_H
#define PLUGINS_HUDI_TABLE_KEY_FILTER_H

#include <stdlib.h>

#include "codec/hash.h"

struct key_filter {
    uint64_t *words;
    size_t mask;
};

/* Each bit of the hash depends on the whole key. */
static inline uint64_t key_hash(struct bytes key)
{
    uint64_t hash = hash_bytes(key);
    hash = (hash ^ hash >> 32) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ hash >> 29;
}

/* `bytes` is a power of two. `words` is NULL when memory runs out; the caller frees it. */
static inline struct key_filter key_filter_new(size_t bytes)
{
    return (struct key_filter){calloc(bytes / sizeof(uint64_t), sizeof(uint64_t)), bytes / sizeof(uint64_t) - 1};
}

static inline uint64_t key_filter_bits(uint64_t hash)
{
    return UINT64_C(1) << (hash >> 40 & 63) | UINT64_C(1) << (hash >> 46 & 63);
}

/* Any thread. */
static inline void key_filter_add(struct key_filter *filter, uint64_t hash)
{
    __atomic_fetch_or(&filter->words[hash & filter->mask], key_filter_bits(hash), __ATOMIC_RELAXED);
}

static inline bool key_filter_has(const struct key_filter *filter, uint64_t hash)
{
    return (~filter->words[hash & filter->mask] & key_filter_bits(hash)) == 0;
}

#endif
