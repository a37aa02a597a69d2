#include "plugins/hudi/buffer/events.h"

bool truncates_add(struct truncates *truncates, uint64_t order, const struct buf *condition, struct err *err)
{
    pthread_mutex_lock(&truncates->mutex);
    const char *kept = buf_keep(condition, &truncates->arena, err);
    struct truncate *items = arena_grow(&truncates->arena, truncates->items, truncates->count, sizeof *items);
    if (kept && items) {
        items[truncates->count++] = (struct truncate){order, {kept, condition->size}};
        truncates->items = items;
    }
    pthread_mutex_unlock(&truncates->mutex);
    return (kept && items) || err_no_memory(err);
}

void truncates_free(struct truncates *truncates)
{
    arena_free(&truncates->arena);
    pthread_mutex_destroy(&truncates->mutex);
}
