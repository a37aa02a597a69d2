#include "data/key_set.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/decimal.h"
#include "base/hash.h"
#include "base/scratch.h"
#include "data/value_text.h"

enum { FIRST_CAPACITY = 1 << 9, GROWTH = 4, MOST_IN_MEMORY = 1 << 21 };

struct key_slot {
    uint64_t hash; /* 0 in a free one. */
    uint32_t check, table;
    uint64_t row;
};

void key_add_value(struct buf *key, struct value value)
{
    size_t start = key->size;
    struct decimal decimal;
    if (value.type == TYPE_DECIMAL && decimal_parse(value.as.bytes, &decimal) && decimal.class == DECIMAL_FINITE)
        (void)decimal_write(key, &decimal, decimal_needed_scale(&decimal));
    else
        value_format_canonical(key, value);
    size_t size = key->size - start;
    buf_add(key, &size, sizeof size);
}

static bool read_slot(const struct key_set *set, size_t index, struct key_slot *slot, struct err *err)
{
    if (set->in_file)
        return scratch_read(set->file, index * sizeof *slot, slot, sizeof *slot, err);
    *slot = set->slots[index];
    return true;
}

static bool write_slot(const struct key_set *set, size_t index, struct key_slot slot, struct err *err)
{
    if (set->in_file)
        return scratch_write(set->file, index * sizeof slot, (struct bytes){(const char *)&slot, sizeof slot}, err);
    set->slots[index] = slot;
    return true;
}

/* Slots are in the order of their hashes, so growing reads and writes the files from start to end. */
static bool probe(const struct key_set *set, struct key_place *place, struct err *err)
{
    place->slot = place->hash >> (64 - __builtin_ctzll(set->capacity));
    for (struct key_slot slot;; place->slot = (place->slot + 1) & (set->capacity - 1)) {
        if (!read_slot(set, place->slot, &slot, err))
            return false;
        place->found = slot.hash == place->hash && slot.check == place->check;
        place->holder = (struct key_holder){slot.table, slot.row};
        if (place->found || slot.hash == 0)
            return true;
    }
}

static bool allocate(struct key_set *set, struct err *err)
{
    if (set->capacity <= MOST_IN_MEMORY) {
        set->slots = calloc(set->capacity, sizeof *set->slots);
        return set->slots || err_no_memory(err);
    }
    set->file = scratch_open(err);
    set->in_file = set->file >= 0;
    return set->in_file && (ftruncate(set->file, (off_t)(set->capacity * sizeof(struct key_slot))) == 0 ||
                            err_errno(err, errno, "growing a scratch file"));
}

static bool grow(struct key_set *set, struct err *err)
{
    struct key_set larger = {.capacity = MAX_OF(set->capacity * GROWTH, (size_t)FIRST_CAPACITY), .count = set->count};
    bool ok = allocate(&larger, err);
    for (size_t i = 0; ok && i < set->capacity; i++) {
        struct key_slot slot;
        ok = read_slot(set, i, &slot, err);
        if (!ok || slot.hash == 0)
            continue;
        struct key_place place = {.hash = slot.hash, .check = slot.check};
        ok = probe(&larger, &place, err) && write_slot(&larger, place.slot, slot, err);
    }
    key_set_free(ok ? set : &larger);
    if (ok)
        *set = larger;
    return ok;
}

/* The finaliser of SplitMix64. */
static uint64_t mix(uint64_t bits)
{
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

bool key_set_find(struct key_set *set, struct bytes key, struct key_place *place, struct err *err)
{
    if (set->count * 3 >= set->capacity * 2 && !grow(set, err))
        return false;
    uint64_t check = key.size;
    for (size_t i = 0; i < key.size; i += sizeof check) {
        uint64_t word = 0;
        memcpy(&word, key.data + i, MIN_OF(sizeof word, key.size - i));
        check = mix(check ^ word);
    }
    *place = (struct key_place){.hash = mix(hash_bytes(key)) | 1, .check = (uint32_t)check};
    return probe(set, place, err);
}

bool key_set_put(struct key_set *set, const struct key_place *place, struct key_holder holder, struct err *err)
{
    set->count += !place->found;
    return write_slot(set, place->slot, (struct key_slot){place->hash, place->check, holder.table, holder.row}, err);
}

void key_set_free(struct key_set *set)
{
    free(set->slots);
    if (set->in_file)
        (void)close(set->file);
    *set = (struct key_set){0};
}
