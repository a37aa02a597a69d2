#include "format/columnar/dictionary.h"

#include <stdlib.h>

#include "codec/wire.h"
#include "format/columnar/huge_pages.h"

enum { FIRST_SLOTS = 256, STRIDE = 64 };

struct dictionary_slot {
    uint32_t hash, number; /* The index plus one; 0 is an empty slot. */
};

#define MANY_SLOTS (HUGE_PAGE / sizeof(struct dictionary_slot))

static inline uint64_t mix(uint64_t a, uint64_t b)
{
    unsigned __int128 product =
        (unsigned __int128)(a ^ UINT64_C(0x9E3779B97F4A7C15)) * (b ^ UINT64_C(0xD1B54A32D192ED03));
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint32_t hash_bytes(struct bytes value)
{
    const char *at = value.data, *end = at + value.size;
    uint64_t hash = value.size;
    if (value.size >= 8) {
        for (; end - at > 8; at += 8)
            hash = mix(hash, word_load(at));
        return (uint32_t)mix(hash, word_load(end - 8));
    }
    if (value.size >= 4)
        return (uint32_t)mix(hash, load_le32(at) | (uint64_t)load_le32(end - 4) << 32);
    for (; at < end; at++)
        hash = hash << 8 | (uint8_t)*at;
    return (uint32_t)mix(hash, 0);
}

static inline void place_slot(struct dictionary_slot *slots, size_t count, struct dictionary_slot slot)
{
    size_t place = slot.hash & (count - 1);
    while (slots[place].number)
        place = (place + 1) & (count - 1);
    slots[place] = slot;
}

/* Makes sure that STRIDE more entries leave the table at most five eighths full. */
static bool make_room(struct dictionary *self)
{
    size_t count = MAX_OF(self->slot_count, (size_t)FIRST_SLOTS);
    while (((size_t)self->count + STRIDE) * 8 > count * 5)
        count *= count < MANY_SLOTS ? 4 : 2;
    if (!buf_reserve(&self->words, STRIDE * sizeof(uint64_t)))
        return false;
    if (count == self->slot_count)
        return true;
    struct dictionary_slot *slots =
        count < MANY_SLOTS ? calloc(count, sizeof *slots) : huge_pages_map(count * sizeof *slots, true);
    if (!slots)
        return false;
    size_t used = 0;
    for (size_t i = 0; i < self->slot_count; i++) {
        self->slots[used] = self->slots[i];
        used += self->slots[used].number != 0;
    }
    for (size_t i = 0; i < used; i++)
        place_slot(slots, count, self->slots[i]);
    dictionary_close(self);
    self->slots = slots;
    self->slot_count = count;
    for (; self->hashed < self->count; self->hashed++)
        place_slot(slots, count,
                   (struct dictionary_slot){(uint32_t)mix(dictionary_words(self)[self->hashed], 0), self->hashed + 1});
    return true;
}

static inline void add_entry(struct dictionary *self, struct dictionary_slot *slot, uint32_t hash, uint64_t word)
{
    ((uint64_t *)self->words.data)[self->count] = word;
    self->words.size += sizeof word;
    self->hashed = ++self->count;
    *slot = (struct dictionary_slot){hash, self->count};
}

/* Adds words for as long as each is greater than all before it, and so must be new. Keys and times often come so.
 * Returns how many it took. */
static size_t add_rising(struct dictionary *self, const uint64_t *words, size_t count, uint32_t *indexes)
{
    if (self->slots || !buf_reserve(&self->words, count * sizeof *words))
        return 0;
    uint64_t *known = (uint64_t *)self->words.data;
    uint32_t size = self->count;
    size_t taken = 0;
    for (; taken < count && (size == 0 || words[taken] >= known[size - 1]); taken++) {
        if (size == 0 || words[taken] > known[size - 1])
            known[size++] = words[taken];
        indexes[taken] = size - 1;
    }
    self->count = size;
    self->words.size = size * sizeof *words;
    return taken;
}

/* The hashes of a whole stride are computed first, so that the cache misses of its lookups overlap. */
bool dictionary_add_words(struct dictionary *self, const uint64_t *words, size_t count, uint32_t *indexes)
{
    for (size_t first = add_rising(self, words, count, indexes); first < count; first += STRIDE) {
        if (!make_room(self))
            return false;
        size_t end = MIN_OF(first + STRIDE, count), mask = self->slot_count - 1;
        struct dictionary_slot *slots = self->slots;
        const uint64_t *known = dictionary_words(self);
        for (size_t i = first; i < end; i++)
            __builtin_prefetch(&slots[(indexes[i] = (uint32_t)mix(words[i], 0)) & mask]);
        for (size_t i = first; i < end; i++) {
            uint32_t hash = indexes[i];
            size_t place = hash & mask;
            while (slots[place].number && (slots[place].hash != hash || known[slots[place].number - 1] != words[i]))
                place = (place + 1) & mask;
            if (!slots[place].number)
                add_entry(self, &slots[place], hash, words[i]);
            indexes[i] = slots[place].number - 1;
        }
    }
    return true;
}

bool dictionary_add_bytes(struct dictionary *self, const struct bytes *values, size_t count, uint32_t *indexes)
{
    for (size_t first = 0; first < count; first += STRIDE) {
        if (!make_room(self))
            return false;
        size_t end = MIN_OF(first + STRIDE, count), mask = self->slot_count - 1;
        struct dictionary_slot *slots = self->slots;
        for (size_t i = first; i < end; i++)
            __builtin_prefetch(&slots[(indexes[i] = hash_bytes(values[i])) & mask]);
        for (size_t i = first; i < end; i++) {
            uint32_t hash = indexes[i];
            size_t place = hash & mask;
            while (slots[place].number && (slots[place].hash != hash ||
                                           !bytes_equal(dictionary_entry(self, slots[place].number - 1), values[i])))
                place = (place + 1) & mask;
            if (!slots[place].number) {
                buf_add_bytes(&self->bytes, values[i]);
                if (self->bytes.failed)
                    return false;
                add_entry(self, &slots[place], hash, self->bytes.size);
            }
            indexes[i] = slots[place].number - 1;
        }
    }
    return true;
}

size_t dictionary_memory(const struct dictionary *self)
{
    return self->words.size + self->bytes.size + self->slot_count * sizeof *self->slots;
}

void dictionary_close(struct dictionary *self)
{
    if (self->slot_count < MANY_SLOTS)
        free(self->slots);
    else
        huge_pages_unmap(self->slots, self->slot_count * sizeof *self->slots);
    self->slots = NULL;
    self->slot_count = 0;
}

void dictionary_free(struct dictionary *self)
{
    dictionary_close(self);
    buf_free(&self->words);
    buf_free(&self->bytes);
    self->count = self->hashed = 0;
}
