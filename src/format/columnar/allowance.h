/* allowance.h: the memory that reading one file may take. A file names its own sizes, so each is charged here first. */
#ifndef FORMAT_COLUMNAR_ALLOWANCE_H
#define FORMAT_COLUMNAR_ALLOWANCE_H

#include "rowferry/arena.h"
#include "rowferry/value.h"

struct allowance {
    size_t limit, used;
};

MUST_USE bool allowance_take(struct allowance *allowance, uint64_t size, struct err *err);
/* As arena_array, and charged for good. */
void *allowance_array(struct allowance *allowance, struct arena *arena, uint64_t count, size_t size, struct err *err);

/* A buffer that only grows. ARENA_SLACK bytes after it may be read and written. A zeroed room is ready for use. */
struct room {
    char *data;
    size_t capacity;
};

/* Keeps the content. */
MUST_USE bool room_fit(struct room *room, uint64_t size, struct allowance *allowance, struct err *err);
void room_free(struct room *room, struct allowance *allowance);

#endif
