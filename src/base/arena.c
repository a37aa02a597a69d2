#include "rowferry/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"

enum { FIRST_BLOCK = 4096, LARGEST_BLOCK = 128 * 1024, MAX_KEPT = 2 * 1024 * 1024 };

struct arena_block {
    struct arena_block *next;
    size_t size;
    alignas(max_align_t) char data[];
};

static struct arena_block *take_spare(struct arena *arena, size_t size)
{
    for (struct arena_block **link = &arena->spare; *link; link = &(*link)->next) {
        struct arena_block *block = *link;
        if (block->size >= size) {
            *link = block->next;
            return block;
        }
    }
    return NULL;
}

char *arena_bytes_slow(struct arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        return NULL;
    struct arena_block *block = take_spare(arena, size);
    if (!block) {
        size_t usual = MIN_OF(MAX_OF(arena->used, (size_t)FIRST_BLOCK), (size_t)LARGEST_BLOCK);
        size_t block_size = MAX_OF(size, usual);
        block = malloc(sizeof *block + block_size + ARENA_SLACK);
        if (!block)
            return NULL;
        block->size = block_size;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    arena->used += size;
    /* Go on in whichever block has more room, so one large value does not waste the current block. */
    if (block->size - size >= (size_t)(arena->end - arena->next)) {
        arena->next = block->data + size;
        arena->end = block->data + block->size;
    }
    return block->data;
}

void *arena_aligned(struct arena *arena, size_t size)
{
    size_t padding = -(uintptr_t)arena->next % alignof(max_align_t);
    if (size > SIZE_MAX / 2 || size + padding >= (size_t)(arena->end - arena->next))
        return arena_bytes_slow(arena, size);
    return arena_bytes(arena, size + padding) + padding;
}

void *arena_array(struct arena *arena, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        return NULL;
    void *items = arena_aligned(arena, total);
    return items ? memset(items, 0, total) : NULL;
}

void *arena_grow(struct arena *arena, void *items, size_t count, size_t size)
{
    /* The capacity is the next power of two, so it need not be stored. */
    if (count & (count - 1))
        return items;
    void *grown = arena_array(arena, count ? count * 2 : 1, size);
    return grown && count ? memcpy(grown, items, count * size) : grown;
}

char *arena_copy(struct arena *arena, const char *data, size_t size)
{
    char *copy = arena_bytes(arena, size + 1);
    if (!copy)
        return NULL;
    if (size > 0)
        memcpy(copy, data, size);
    copy[size] = '\0';
    return copy;
}

char *arena_string(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text));
}

char *arena_printf(struct arena *arena, const char *fmt, ...)
{
    va_list args;
    va_start(args, fmt);
    int size = vsnprintf(NULL, 0, fmt, args);
    va_end(args);
    char *text = size < 0 ? NULL : arena_bytes(arena, (size_t)size + 1);
    if (!text)
        return NULL;
    va_start(args, fmt);
    (void)vsnprintf(text, (size_t)size + 1, fmt, args);
    va_end(args);
    return text;
}

static void free_blocks(struct arena_block *block)
{
    while (block) {
        struct arena_block *next = block->next;
        free(block);
        block = next;
    }
}

void arena_reset(struct arena *arena)
{
    /* Spare blocks that this round did not need go back to the system. */
    free_blocks(arena->spare);
    struct arena_block *spare = NULL;
    size_t kept = 0;
    for (struct arena_block *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        if (kept + block->size > MAX_KEPT) {
            free(block);
            continue;
        }
        kept += block->size;
        block->next = spare;
        spare = block;
    }
    *arena = (struct arena){.spare = spare};
}

void arena_free(struct arena *arena)
{
    free_blocks(arena->blocks);
    free_blocks(arena->spare);
    *arena = (struct arena){0};
}
