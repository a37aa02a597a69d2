/* key_set.h: the keys that a run has seen, each with the row that had it. It keeps 96 bits of each key's hash: in
 * memory up to about a million keys, and beyond that in a scratch file. One thread at a time. */
#ifndef DATA_KEY_SET_H
#define DATA_KEY_SET_H

#include "base/buf.h"

struct key_holder {
    uint32_t table;
    uint64_t row;
};

/* All zero is empty. */
struct key_set {
    struct key_slot *slots; /* NULL once they are in the file. */
    int file;
    bool in_file;
    size_t capacity, count;
};

/* A key that was looked for. */
struct key_place {
    bool found;
    struct key_holder holder; /* If it was found. */
    size_t slot;
    uint64_t hash;
    uint32_t check;
};

/* Appends a form of the value in which equal numbers are equal, however they are written. */
void key_add_value(struct buf *key, struct value value);

MUST_USE bool key_set_find(struct key_set *set, struct bytes key, struct key_place *place, struct err *err);
/* Gives the key of the last key_set_find this holder. */
MUST_USE bool key_set_put(struct key_set *set, const struct key_place *place, struct key_holder holder,
                          struct err *err);
void key_set_free(struct key_set *set);

#endif
