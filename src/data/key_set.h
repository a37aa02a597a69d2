/* key_set.h: the keys that a run has seen, each with the row that had it. It keeps 96 bits of each key's hash: in
 * memory for the last million keys or so, and in a scratch file for the earlier ones. One thread at a time. */
#ifndef DATA_KEY_SET_H
#define DATA_KEY_SET_H

#include "base/buf.h"

struct key_digest {
    uint64_t hash; /* Never 0. */
    uint32_t check;
};

/* The row that had a key. */
struct key_holder {
    uint32_t table;
    uint64_t row;
};

/* A hash table, in memory or in a file. */
struct key_table {
    struct key_slot *slots; /* All slots, or in a file the block that was used last. */
    size_t capacity, count;
    int file;
    size_t block;
    bool in_file, block_changed;
};

/* A zeroed set is empty. */
struct key_set {
    struct key_table recent, earlier;
    uint64_t *filter; /* A Bloom filter of the earlier keys, so that a new key seldom costs a read. */
};

/* The result of key_set_find. */
struct key_place {
    bool found;
    struct key_holder holder; /* If it was found. */
    size_t slot;              /* Among the recent keys. */
    struct key_digest key;
};

/* Equal bytes are one key only within one scope, such as the digest of a table's name. */
struct key_digest key_digest_of(struct key_digest scope, struct bytes key);
/* Extends a key by a value that is not NULL. Equal numbers are equal, however they are written. `text` is room to work
 * in, which the caller checks for a lack of memory. */
struct key_digest key_digest_add(struct key_digest key, enum type type, const union cell *cell, struct buf *text);

MUST_USE bool key_set_find(struct key_set *set, struct key_digest key, struct key_place *place, struct err *err);
/* Stores the key that key_set_find last looked for, with `holder` as its row. */
void key_set_put(struct key_set *set, const struct key_place *place, struct key_holder holder);
/* Forgets the keys, and keeps the memory for as many again. */
void key_set_clear(struct key_set *set);
void key_set_free(struct key_set *set);

#endif
