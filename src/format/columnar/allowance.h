/* allowance.h: the memory that reading one file may take. A file states its own sizes, which may be absurd, so each
 * allocation is charged here first. */
#ifndef FORMAT_COLUMNAR_ALLOWANCE_H
#define FORMAT_COLUMNAR_ALLOWANCE_H

#include "rowferry/arena.h"
#include "rowferry/value.h"

struct allowance {
    size_t limit, used;
};

MUST_USE bool allowance_take(struct allowance *allowance, uint64_t size, struct err *err);
/* As arena_array. The charge is never given back. */
void *allowance_array(struct allowance *allowance, struct arena *arena, uint64_t count, size_t size, struct err *err);

/* A buffer that only grows. ARENA_SLACK bytes after it may be read and written. A zeroed room is ready for use. */
struct room {
    char *data;
    size_t capacity;
};

/* Grows the room to at least `size` bytes, and keeps its content. */
MUST_USE bool room_reserve(struct room *room, uint64_t size, struct allowance *allowance, struct err *err);
void room_free(struct room *room, struct allowance *allowance);

#endif
