#include "data/key_set.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/number/decimal.h"
#include "base/scratch.h"
#include "data/value_text.h"

enum { FIRST_CAPACITY = 1 << 9, GROWTH = 4, MAX_IN_MEMORY = 1 << 21, BLOCK_SLOTS = 128, FILTER_WORDS = 1 << 21 };

struct key_slot {
    uint64_t hash; /* 0 in a free slot. */
    uint32_t check, table;
    uint64_t row;
};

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

static void empty_table(struct key_table *table)
{
    if (table->count > 0)
        memset(table->slots, 0, table->capacity * sizeof *table->slots);
    table->count = 0;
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
    if (recent->capacity < MAX_IN_MEMORY)
        return resize(recent, MAX_OF(recent->capacity * GROWTH, (size_t)FIRST_CAPACITY), false, err);
    if (!set->filter && !(set->filter = calloc(FILTER_WORDS, sizeof *set->filter)))
        return err_no_memory(err);
    if (!has_room(earlier, recent->count) &&
        !resize(earlier, MAX_OF(earlier->capacity * 2, (size_t)MAX_IN_MEMORY), true, err))
        return false;
    if (!move_keys(recent, earlier, err))
        return false;
    for (size_t i = 0; i < recent->capacity; i++)
        if (recent->slots[i].hash != 0)
            *filter_word(set, recent->slots[i].hash) |= filter_bits(recent->slots[i].check);
    empty_table(recent);
    return true;
}

/* The finaliser of SplitMix64. */
static uint64_t mix(uint64_t bits)
{
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

struct key_digest key_digest_of(struct key_digest scope, struct bytes key)
{
    uint64_t hash = mix(scope.hash + key.size), check = mix(~(uint64_t)scope.check - key.size);
    for (size_t i = 0; i < key.size; i += sizeof hash) {
        uint64_t word = 0;
        if (key.size - i >= sizeof word)
            memcpy(&word, key.data + i, sizeof word);
        else
            for (size_t k = i; k < key.size; k++)
                word = word << 8 | (unsigned char)key.data[k];
        hash = mix(hash ^ word);
        check = mix(check + __builtin_bswap64(word));
    }
    return (struct key_digest){hash | 1, (uint32_t)check};
}

/* Most keys are integers, so those of up to 18 digits are hashed as they are, and not as text. */
#define SHORT_INTEGER_END INT64_C(1000000000000000000)

static struct key_digest add_integer(struct key_digest key, int64_t number)
{
    /* The offset keeps 0 apart from empty text. */
    uint64_t spread = mix((uint64_t)number + UINT64_C(0x9E3779B97F4A7C15));
    return (struct key_digest){mix(key.hash ^ spread) | 1, (uint32_t)mix(key.check + __builtin_bswap64(spread))};
}

/* Whether the text is the canonical spelling of an integer of up to 18 digits. */
static bool is_short_integer(struct bytes text, int64_t *number)
{
    size_t sign = text.size > 0 && text.data[0] == '-', digits = text.size - sign;
    if (digits == 0 || digits > 18 || (text.data[sign] == '0' && text.size > 1))
        return false;
    int64_t sum = 0;
    for (size_t i = sign; i < text.size; i++) {
        if (text.data[i] < '0' || text.data[i] > '9')
            return false;
        sum = sum * 10 + (text.data[i] - '0');
    }
    *number = sign ? -sum : sum;
    return true;
}

static struct key_digest add_text(struct key_digest key, struct bytes text)
{
    int64_t number = 0;
    return is_short_integer(text, &number) ? add_integer(key, number) : key_digest_of(key, text);
}

struct key_digest key_digest_add(struct key_digest key, enum type type, const union cell *cell, struct buf *text)
{
    if (type == TYPE_INT && cell->integer > -SHORT_INTEGER_END && cell->integer < SHORT_INTEGER_END)
        return add_integer(key, cell->integer);
    if (type == TYPE_TEXT)
        return add_text(key, cell->bytes);
    struct decimal decimal;
    text->size = 0;
    if (type == TYPE_DECIMAL && decimal_parse(cell->bytes, &decimal) && decimal.class == DECIMAL_FINITE)
        (void)decimal_write(text, &decimal, decimal_needed_scale(&decimal));
    else
        value_format_canonical(text, (struct value){type, *cell});
    return add_text(key, buf_bytes(text));
}

bool key_set_find(struct key_set *set, struct key_digest key, struct key_place *place, struct err *err)
{
    if (!has_room(&set->recent, 1) && !make_room(set, err))
        return false;
    *place = (struct key_place){.key = key};
    if (set->filter)
        __builtin_prefetch(filter_word(set, key.hash));
    const struct key_slot *slot = probe(&set->recent, key.hash, key.check, err);
    if (!slot)
        return false;
    place->slot = (size_t)(slot - set->recent.slots);
    uint64_t bits = filter_bits(key.check);
    if (slot->hash == 0 && set->filter && (*filter_word(set, key.hash) & bits) == bits)
        slot = probe(&set->earlier, key.hash, key.check, err);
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
    *slot = (struct key_slot){place->key.hash, place->key.check, holder.table, holder.row};
}

void key_set_clear(struct key_set *set)
{
    empty_table(&set->recent);
    free_table(&set->earlier);
    free(set->filter);
    set->filter = NULL;
}

void key_set_free(struct key_set *set)
{
    free_table(&set->recent);
    key_set_clear(set);
}
