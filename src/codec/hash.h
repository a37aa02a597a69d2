/* hash.h: a 64-bit hash, as a short name for a long text. Saved progress holds such hashes, so the function must never
 * change. */
#ifndef CODEC_HASH_H
#define CODEC_HASH_H

#include "rowferry/value.h"

/* FNV-1a, 64 bits. It is no defence against someone who wants a collision. */
static inline uint64_t hash_more(uint64_t hash, struct bytes text)
{
    for (size_t i = 0; i < text.size; i++)
        hash = (hash ^ (unsigned char)text.data[i]) * UINT64_C(0x100000001B3);
    return hash;
}

static inline uint64_t hash_bytes(struct bytes text)
{
    return hash_more(UINT64_C(0xCBF29CE484222325), text);
}

#endif
