/* dictionary.h: numbers a column's distinct values in the order that they come. It holds words or bytes, never both.
 * A zeroed dictionary is ready for use. */
#ifndef FORMAT_COLUMNAR_DICTIONARY_H
#define FORMAT_COLUMNAR_DICTIONARY_H

#include "base/buf.h"

struct dictionary {
    uint32_t count;
    uint32_t hashed;  /* How many entries are in the hash table. Words that have only risen so far need not be there. */
    struct buf words; /* A uint64_t for each entry: its value, or where its bytes end. */
    struct buf bytes;
    struct dictionary_slot *slots;
    size_t slot_count;
};

/* Both set an index for each value, and are false when memory runs out. */
MUST_USE bool dictionary_add_words(struct dictionary *self, const uint64_t *words, size_t count, uint32_t *indexes);
MUST_USE bool dictionary_add_bytes(struct dictionary *self, const struct bytes *values, size_t count,
                                   uint32_t *indexes);

static inline const uint64_t *dictionary_words(const struct dictionary *self)
{
    return (const uint64_t *)self->words.data;
}

static inline struct bytes dictionary_entry(const struct dictionary *self, uint32_t index)
{
    uint64_t start = index > 0 ? dictionary_words(self)[index - 1] : 0;
    return (struct bytes){buf_bytes(&self->bytes).data + start, dictionary_words(self)[index] - start};
}

size_t dictionary_memory(const struct dictionary *self);
/* Keeps the entries, but takes no more. */
void dictionary_close(struct dictionary *self);
void dictionary_free(struct dictionary *self);

#endif
