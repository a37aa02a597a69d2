/* key_set.h: the keys that a run has seen, each with the row that had it. It keeps 96 bits of each key's hash: in
 * memory for the last million keys or so, and in a scratch file for the earlier ones. One thread at a time. */
#ifndef DATA_KEY_SET_H
#define DATA_KEY_SET_H

#include "base/buf.h"

struct key_holder {
    uint32_t table;
    uint64_t row;
};

/* A hash table, in memory or in a file. */
struct key_table {
    struct key_slot *slots; /* All of them, or the block of the file that was used last. */
    size_t capacity, count;
    int file;
    size_t block;
    bool in_file, block_changed;
};

/* All zero is empty. */
struct key_set {
    struct key_table recent, earlier;
    uint64_t *filter; /* A Bloom filter of the earlier keys, so that a new key seldom costs a read. */
};

/* A key that was looked for. */
struct key_place {
    bool found;
    struct key_holder holder; /* If it was found. */
    size_t slot;              /* Among the recent keys. */
    uint64_t hash;
    uint32_t check;
};

/* Appends a form of the value in which equal numbers are equal, however they are written. */
void key_add_value(struct buf *key, struct value value);

MUST_USE bool key_set_find(struct key_set *set, struct bytes key, struct key_place *place, struct err *err);
/* Gives the key of the last key_set_find this holder. */
void key_set_put(struct key_set *set, const struct key_place *place, struct key_holder holder);
void key_set_free(struct key_set *set);

#endif
