#include "change/window.h"

#include <stdlib.h>

#include "base/bytes.h"

enum { BATCH_BYTES = 3 << 20, WINDOW_BYTES = 4 << 20, MIN_CAPACITY = 4 };
/* Tables whose order matters start a batch at each turn, and gain nothing from a long window. */
enum { MAX_EXTRA_BATCHES = 64, MAX_TABLES = 1024 };

struct window_batch {
    struct batch batch;
    struct window_slot *slot;
};

static bool add_vectors(struct batch *batch, const struct change_table *table)
{
    const struct schema *schema = batch->schema;
    struct arena *storage = &batch->storage;
    struct changes *changes = &batch->changes;
    batch->origins = arena_aligned(storage, batch->capacity * sizeof *batch->origins);
    if (!table || !batch->origins)
        return batch->origins != NULL;
    *changes = (struct changes){
        .table = table,
        .operations = (uint8_t *)arena_bytes(storage, batch->capacity),
        .old_key = ARENA_NEW(storage, struct column, schema->key_count),
        .present = ARENA_NEW(storage, uint8_t *, schema->count),
    };
    bool ok = changes->operations && changes->old_key && changes->present;
    for (size_t i = 0; ok && i < schema->count; i++) {
        memset(batch->columns[i].types, TYPE_NULL, batch->capacity);
        changes->present[i] = ARENA_NEW(storage, uint8_t, batch->capacity);
        ok = changes->present[i] != NULL;
    }
    for (size_t i = 0; ok && i < schema->key_count; i++) {
        changes->old_key[i] = (struct column){ARENA_NEW(storage, uint8_t, batch->capacity),
                                              arena_aligned(storage, batch->capacity * sizeof(union cell))};
        ok = changes->old_key[i].types && changes->old_key[i].cells;
    }
    return ok;
}

static struct batch *start_batch(struct change_window *window, struct window_slot *slot,
                                 const struct change_table *table, const struct schema *schema, struct err *err)
{
    if (!window->batches || window->count == window->room) {
        size_t room = MAX_OF(window->room * 2, 8);
        struct window_batch *grown = reallocarray(window->batches, room, sizeof *grown);
        if (!grown) {
            (void)err_no_memory(err);
            return NULL;
        }
        memset(grown + window->room, 0, (room - window->room) * sizeof *grown);
        window->batches = grown;
        window->room = room;
    }
    struct window_batch *item = &window->batches[window->count];
    size_t capacity = MAX_OF(slot->capacity, MIN_CAPACITY);
    /* A small batch must not sit on the memory of a large one that came before it. */
    if (item->batch.capacity > 16 * capacity)
        batch_free(&item->batch);
    if (!batch_reset(&item->batch, schema, capacity, BATCH_BYTES, err))
        return NULL;
    if (!add_vectors(&item->batch, table)) {
        (void)err_no_memory(err);
        return NULL;
    }
    item->slot = slot;
    window->tables += slot->window != window->number;
    window->ordered += table && table->order != ORDER_ALONE && slot->window == window->number;
    *slot = (struct window_slot){window->number, window->count++, capacity};
    window->bytes += item->batch.storage.used;
    if (table && table->order != ORDER_ALONE)
        window->last_linked = slot->batch;
    if (table && table->order == ORDER_STRICT)
        window->first_open = slot->batch;
    return &item->batch;
}

struct batch *window_batch(struct change_window *window, struct window_slot *slot, const struct change_table *table,
                           const struct schema *schema, struct err *err)
{
    window->number += window->count == 0;
    window->rows++;
    enum table_order order = table ? table->order : ORDER_ALONE;
    struct batch *batch = slot->window == window->number ? &window->batches[slot->batch].batch : NULL;
    if (!batch || batch->schema != schema || (table && slot->batch < window->first_open) ||
        (order == ORDER_LINKED && slot->batch != window->last_linked) ||
        (order == ORDER_STRICT && slot->batch + 1 != window->count)) {
        slot->capacity = batch ? batch->rows * 2 : slot->capacity;
        return start_batch(window, slot, table, schema, err);
    }
    if (batch_full(batch)) {
        slot->capacity = batch->rows * 8;
        return start_batch(window, slot, table, schema, err);
    }
    /* A batch that is as large as batches get ends the window, so that the next one starts large too. */
    window->has_full_batch |= batch->rows + 1 == batch->capacity && batch->capacity < slot->capacity;
    return batch;
}

struct batch *window_ending_with(struct change_window *window, const struct window_slot *slot, struct window_row row)
{
    if (window->count == 0 || row.window != window->number || row.batch != slot->batch)
        return NULL;
    struct batch *batch = &window->batches[row.batch].batch;
    return batch->rows == row.row + 1 ? batch : NULL;
}

bool window_is_full(const struct change_window *window, size_t max_rows)
{
    return window->rows >= max_rows || window->has_full_batch || window->bytes >= WINDOW_BYTES ||
           window->ordered >= MAX_EXTRA_BATCHES || window->tables >= MAX_TABLES;
}

void window_give(struct change_window *window, struct batch *batch)
{
    struct window_batch *item = &window->batches[window->given++];
    struct batch spare = *batch;
    *batch = item->batch;
    item->batch = spare;
    item->slot->capacity = batch->rows * 2;
    if (window->given == window->count)
        *window = (struct change_window){.batches = window->batches, .room = window->room, .number = window->number};
}

void window_release(struct change_window *window)
{
    for (size_t i = 0; i < window->room; i++)
        batch_free(&window->batches[i].batch);
    free(window->batches);
}
