/* arena.h: many allocations with one lifetime and one owner. Not thread-safe. A zeroed arena is ready for use. */
#ifndef ROWFERRY_ARENA_H
#define ROWFERRY_ARENA_H

#include <stddef.h>

#include "rowferry/err.h"

struct arena_block;

struct arena {
    char *next, *end;
    size_t used; /* Bytes handed out since the last reset. */
    struct arena_block *blocks, *spare;
};

/* This many bytes after any allocation may be read, so vector code can overshoot. */
#define ARENA_SLACK 64

/* Every function that allocates returns NULL when memory runs out. This one is only for arena_bytes. */
char *arena_bytes_slow(struct arena *arena, size_t size) EXPORTED(arena_bytes_slow);

/* Not aligned, not zeroed. */
static inline char *arena_bytes(struct arena *arena, size_t size)
{
    if (size >= (size_t)(arena->end - arena->next))
        return arena_bytes_slow(arena, size);
    char *start = arena->next;
    arena->next += size;
    arena->used += size;
    return start;
}

/* Aligned for any type, not zeroed. */
void *arena_aligned(struct arena *arena, size_t size) EXPORTED(arena_aligned);
/* Aligned for any type, and zeroed. */
void *arena_array(struct arena *arena, size_t count, size_t size) EXPORTED(arena_array);
#define ARENA_NEW(arena, type, count) ((type *)arena_array(arena, count, sizeof(type)))
/* Returns the array `items`, which has `count` items, with room for one more, zeroed. The array may move. It starts as
 * NULL, and must only ever grow this way. */
void *arena_grow(struct arena *arena, void *items, size_t count, size_t size) EXPORTED(arena_grow);

/* The copies end with a zero byte. */
char *arena_copy(struct arena *arena, const char *data, size_t size) EXPORTED(arena_copy);
char *arena_string(struct arena *arena, const char *text) EXPORTED(arena_string);
char *arena_printf(struct arena *arena, const char *fmt, ...) EXPORTED(arena_printf) PRINTF_LIKE(2);

/* Forgets every allocation, and keeps a bounded amount of memory for the next round. */
void arena_reset(struct arena *arena) EXPORTED(arena_reset);
void arena_free(struct arena *arena) EXPORTED(arena_free);

#endif
