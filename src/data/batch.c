#include "data/batch.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/bytes.h"

enum { MAX_ROWS = 8192, LONGEST_REASON = 1200 };

static bool column_allocate(struct batch *batch, struct column *column)
{
    /* The spare cache line keeps the columns of one row from sharing a cache set. */
    column->cells = arena_aligned(&batch->storage, batch->capacity * sizeof(union cell) + 64);
    column->types = (uint8_t *)arena_bytes(&batch->storage, batch->capacity);
    return column->cells && column->types;
}

bool batch_reset(struct batch *batch, const struct schema *schema, size_t max_rows, size_t max_bytes, struct err *err)
{
    arena_reset(&batch->arena);
    arena_reset(&batch->storage);
    size_t row_size = schema->count * (sizeof(union cell) + 1) + sizeof(uint64_t);
    size_t capacity = MIN_OF(MIN_OF(max_rows, (size_t)MAX_ROWS), max_bytes / 2 / row_size);
    *batch = (struct batch){
        .schema = schema,
        .capacity = MAX_OF(capacity, 1),
        .byte_budget = max_bytes / 2,
        .arena = batch->arena,
        .storage = batch->storage,
        .origin = "",
        .ordinal_name = "row",
        .boundary = true,
        .reject_room = SIZE_MAX,
    };
    batch->columns = ARENA_NEW(&batch->storage, struct column, schema->count);
    batch->as_read = ARENA_NEW(&batch->storage, struct column, schema->count);
    batch->ordinals = arena_aligned(&batch->storage, batch->capacity * sizeof *batch->ordinals);
    batch->rejections = arena_aligned(&batch->storage, batch->capacity * sizeof *batch->rejections);
    batch->fates = ARENA_NEW(&batch->storage, uint8_t, batch->capacity);
    if (!batch->columns || !batch->as_read || !batch->ordinals || !batch->rejections || !batch->fates)
        return err_no_memory(err);
    for (size_t i = 0; i < schema->count; i++) {
        if (!column_allocate(batch, &batch->columns[i]))
            return err_no_memory(err);
        batch->as_read[i] = batch->columns[i];
    }
    return true;
}

bool batch_widen(struct batch *batch, const struct schema *wider)
{
    struct column *columns = ARENA_NEW(&batch->storage, struct column, 2 * wider->count);
    if (!columns)
        return false;
    struct column *as_read = columns + wider->count;
    for (size_t i = 0; i < wider->count; i++) {
        bool is_new = i >= batch->schema->count;
        if (!is_new)
            columns[i] = batch->columns[i];
        else if (!column_allocate(batch, &columns[i]))
            return false;
        as_read[i] = is_new ? columns[i] : batch->as_read[i];
    }
    batch->schema = wider;
    batch->columns = columns;
    batch->as_read = as_read;
    return true;
}

void batch_free(struct batch *batch)
{
    arena_free(&batch->arena);
    arena_free(&batch->storage);
    *batch = (struct batch){0};
}

bool batch_set_bytes(struct batch *batch, struct column *column, size_t row, enum type type, struct bytes bytes)
{
    char *copy = arena_bytes(&batch->arena, bytes.size);
    if (!copy)
        return false;
    if (bytes.size > 0)
        memcpy(copy, bytes.data, bytes.size);
    column->types[row] = (uint8_t)type;
    column->cells[row].bytes = (struct bytes){copy, bytes.size};
    return true;
}

struct column *batch_edit(struct batch *batch, size_t column)
{
    struct column *current = &batch->columns[column];
    if (current->cells != batch->as_read[column].cells)
        return current;
    struct column copy;
    if (!column_allocate(batch, &copy))
        return NULL;
    memcpy(copy.types, current->types, batch->rows);
    memcpy(copy.cells, current->cells, batch->rows * sizeof(union cell));
    *current = copy;
    return current;
}

struct row_shape *batch_shapes(struct batch *batch)
{
    if (batch->shapes)
        return batch->shapes;
    batch->shapes = ARENA_NEW(&batch->storage, struct row_shape, batch->capacity);
    for (size_t row = 0; batch->shapes && row < batch->capacity; row++)
        batch->shapes[row].width = batch->schema->count;
    return batch->shapes;
}

void batch_reject(struct batch *batch, size_t row, int column, const char *fmt, ...)
{
    if (batch->fates[row] != ROW_KEPT)
        return;
    char reason[LONGEST_REASON];
    va_list args;
    va_start(args, fmt);
    (void)vsnprintf(reason, sizeof reason, fmt, args);
    va_end(args);
    const char *kept = arena_string(&batch->storage, reason);
    batch->rejections[row] = (struct rejection){column, kept ? kept : "the reason was lost: out of memory"};
    batch->fates[row] = ROW_REJECTED;
    batch->marked++;
}

void batch_filter(struct batch *batch, size_t row)
{
    if (batch->fates[row] != ROW_KEPT)
        return;
    batch->fates[row] = ROW_FILTERED;
    batch->marked++;
}

static inline void compact_vector(const struct batch *batch, void *vector, size_t size)
{
    if (!vector)
        return;
    char *items = vector;
    size_t kept = 0;
    for (size_t row = 0; row < batch->rows; row++)
        if (batch->fates[row] == ROW_KEPT)
            memmove(items + kept++ * size, items + row * size, size);
}

static void compact_column(const struct batch *batch, const struct column *column)
{
    compact_vector(batch, column->types, 1);
    compact_vector(batch, column->cells, sizeof(union cell));
}

void batch_compact(struct batch *batch)
{
    if (batch->marked == 0)
        return;
    for (size_t i = 0; i < batch->schema->count; i++) {
        compact_column(batch, &batch->columns[i]);
        if (batch->as_read[i].cells != batch->columns[i].cells)
            compact_column(batch, &batch->as_read[i]);
        if (batch->changes.present)
            compact_vector(batch, batch->changes.present[i], 1);
    }
    for (size_t i = 0; batch->changes.old_key && i < batch->schema->key_count; i++)
        compact_column(batch, &batch->changes.old_key[i]);
    compact_vector(batch, batch->changes.operations, 1);
    compact_vector(batch, batch->ordinals, sizeof *batch->ordinals);
    compact_vector(batch, (void *)batch->origins, sizeof *batch->origins);
    compact_vector(batch, batch->shapes, sizeof *batch->shapes);
    memset(batch->fates, ROW_KEPT, batch->rows);
    batch->rows -= batch->marked;
    batch->marked = 0;
}

uint64_t batch_value_bytes(const struct batch *batch)
{
    uint64_t total = 0;
    for (size_t i = 0; i < batch->schema->count; i++) {
        const struct column *column = &batch->columns[i];
        for (size_t row = 0; row < batch->rows; row++)
            total += value_size(column_get(column, row));
    }
    return total;
}

size_t batch_memory(const struct batch *batch)
{
    return batch->arena.used + batch->storage.used;
}
