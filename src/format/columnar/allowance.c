#include "format/columnar/allowance.h"

#include <stdlib.h>
#include <string.h>

bool allowance_take(struct allowance *allowance, uint64_t size, struct err *err)
{
    if (size > allowance->limit - allowance->used)
        return err_set(err, ERR_FATAL,
                       "reading on would take more than %zu MiB of memory; if the file is not damaged, raise "
                       "maxReadMemory or read fewer columns",
                       allowance->limit >> 20);
    allowance->used += size;
    return true;
}

void *allowance_array(struct allowance *allowance, struct arena *arena, uint64_t count, size_t size, struct err *err)
{
    uint64_t total;
    if (!allowance_take(allowance, __builtin_mul_overflow(count, size, &total) ? UINT64_MAX : total, err))
        return NULL;
    void *items = arena_array(arena, count, size);
    if (!items)
        (void)err_no_memory(err);
    return items;
}

bool room_reserve(struct room *room, uint64_t size, struct allowance *allowance, struct err *err)
{
    if (room->data && size <= room->capacity)
        return true;
    if (!allowance_take(allowance, size - room->capacity, err))
        return false;
    char *data = realloc(room->data, size + ARENA_SLACK);
    if (!data)
        return err_no_memory(err);
    memset(data + size, 0, ARENA_SLACK);
    *room = (struct room){data, size};
    return true;
}

void room_free(struct room *room, struct allowance *allowance)
{
    allowance->used -= room->capacity;
    free(room->data);
    *room = (struct room){0};
}
