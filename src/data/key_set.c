#include "data/key_set.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/decimal.h"
#include "base/hash.h"
#include "base/scratch.h"
#include "data/value_text.h"

enum { FIRST_CAPACITY = 1 << 9, GROWTH = 4, MOST_IN_MEMORY = 1 << 21, BLOCK_SLOTS = 128, FILTER_WORDS = 1 << 21 };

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

static bool load_block(struct key_table *table, size_t block, struct err *err)
{
    size_t size = BLOCK_SLOTS * sizeof *table->slots;
    if (table->block_changed &&
        !scratch_write(table->file, table->block * size, (struct bytes){(const char *)table->slots, size}, err))
        return false;
    table->block_changed = false;
    table->block = SIZE_MAX;
    if (!scratch_read(table->file, block * size, table->slots, size, err))
        return false;
    table->block = block;
    return true;
}

/* The key's slot, or the free one that it would take. Slots are in the order of their hashes, so moving one table's
 * keys to another goes through the files from start to end. */
static struct key_slot *probe(struct key_table *table, uint64_t hash, uint32_t check, struct err *err)
{
    for (size_t i = hash >> (64 - __builtin_ctzll(table->capacity));; i = (i + 1) & (table->capacity - 1)) {
        if (table->in_file && table->block != i / BLOCK_SLOTS && !load_block(table, i / BLOCK_SLOTS, err))
            return NULL;
        struct key_slot *slot = &table->slots[table->in_file ? i % BLOCK_SLOTS : i];
        if (slot->hash == 0 || (slot->hash == hash && slot->check == check))
            return slot;
    }
}

static bool move_keys(struct key_table *from, struct key_table *to, struct err *err)
{
    for (size_t i = 0; i < from->capacity; i++) {
        if (from->in_file && i % BLOCK_SLOTS == 0 && !load_block(from, i / BLOCK_SLOTS, err))
            return false;
        struct key_slot key = from->slots[from->in_file ? i % BLOCK_SLOTS : i];
        if (key.hash == 0)
            continue;
        struct key_slot *slot = probe(to, key.hash, key.check, err);
        if (!slot)
            return false;
        to->count += slot->hash == 0;
        to->block_changed = to->in_file;
        *slot = key;
    }
    return true;
}

static void free_table(struct key_table *table)
{
    free(table->slots);
    if (table->in_file)
        (void)close(table->file);
    *table = (struct key_table){0};
}

static bool allocate(struct key_table *table, bool in_file, struct err *err)
{
    table->slots = calloc(in_file ? BLOCK_SLOTS : table->capacity, sizeof *table->slots);
    if (!table->slots)
        return err_no_memory(err);
    if (!in_file)
        return true;
    table->file = scratch_open(err);
    table->in_file = table->file >= 0;
    return table->in_file && (ftruncate(table->file, (off_t)(table->capacity * sizeof *table->slots)) == 0 ||
                              err_errno(err, errno, "growing a scratch file"));
}

static bool has_room(const struct key_table *table, size_t more)
{
    return (table->count + more) * 3 <= table->capacity * 2;
}

static bool resize(struct key_table *table, size_t capacity, bool in_file, struct err *err)
{
    struct key_table larger = {.capacity = capacity};
    bool ok = allocate(&larger, in_file, err) && move_keys(table, &larger, err);
    free_table(ok ? table : &larger);
    if (ok)
        *table = larger;
    return ok;
}

static uint64_t *filter_word(const struct key_set *set, uint64_t hash)
{
    return &set->filter[hash >> (64 - __builtin_ctz(FILTER_WORDS))];
}

static uint64_t filter_bits(uint32_t check)
{
    return UINT64_C(1) << (check & 63) | UINT64_C(1) << (check >> 6 & 63) | UINT64_C(1) << (check >> 12 & 63);
}

static bool make_room(struct key_set *set, struct err *err)
{
    struct key_table *recent = &set->recent, *earlier = &set->earlier;
    if (recent->capacity < MOST_IN_MEMORY)
        return resize(recent, MAX_OF(recent->capacity * GROWTH, (size_t)FIRST_CAPACITY), false, err);
    if (!set->filter && !(set->filter = calloc(FILTER_WORDS, sizeof *set->filter)))
        return err_no_memory(err);
    if (!has_room(earlier, recent->count) &&
        !resize(earlier, MAX_OF(earlier->capacity * 2, (size_t)MOST_IN_MEMORY), true, err))
        return false;
    if (!move_keys(recent, earlier, err))
        return false;
    for (size_t i = 0; i < recent->capacity; i++)
        if (recent->slots[i].hash != 0)
            *filter_word(set, recent->slots[i].hash) |= filter_bits(recent->slots[i].check);
    memset(recent->slots, 0, recent->capacity * sizeof *recent->slots);
    recent->count = 0;
    return true;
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
    if (!has_room(&set->recent, 1) && !make_room(set, err))
        return false;
    uint64_t check = key.size;
    for (size_t i = 0; i < key.size; i += sizeof check) {
        uint64_t word = 0;
        memcpy(&word, key.data + i, MIN_OF(sizeof word, key.size - i));
        check = mix(check ^ word);
    }
    *place = (struct key_place){.hash = mix(hash_bytes(key)) | 1, .check = (uint32_t)check};
    if (set->filter)
        __builtin_prefetch(filter_word(set, place->hash));
    const struct key_slot *slot = probe(&set->recent, place->hash, place->check, err);
    if (!slot)
        return false;
    place->slot = (size_t)(slot - set->recent.slots);
    uint64_t bits = filter_bits(place->check);
    if (slot->hash == 0 && set->filter && (*filter_word(set, place->hash) & bits) == bits)
        slot = probe(&set->earlier, place->hash, place->check, err);
    if (!slot)
        return false;
    place->found = slot->hash != 0;
    place->holder = (struct key_holder){slot->table, slot->row};
    return true;
}

void key_set_put(struct key_set *set, const struct key_place *place, struct key_holder holder)
{
    struct key_slot *slot = &set->recent.slots[place->slot];
    set->recent.count += slot->hash == 0;
    *slot = (struct key_slot){place->hash, place->check, holder.table, holder.row};
}

void key_set_free(struct key_set *set)
{
    free_table(&set->recent);
    free_table(&set->earlier);
    free(set->filter);
    set->filter = NULL;
}
