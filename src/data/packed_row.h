/* packed_row.h: a row as a run of bytes, for holding it within one process. A row may leave values out: those past
 * its end, and those that are marked so. */
#ifndef DATA_PACKED_ROW_H
#define DATA_PACKED_ROW_H

#include "base/buf.h"
#include "rowferry/batch.h"

#define PACKED_ABSENT 0xFF

static inline void packed_add_absent(struct buf *row)
{
    buf_add_char(row, (char)PACKED_ABSENT);
}

static inline void packed_add(struct buf *row, enum type type, const union cell *cell)
{
    uint32_t size = type_holds_bytes(type) ? (uint32_t)cell->bytes.size : 0;
    char *out = buf_reserve(row, 1 + sizeof *cell + size);
    if (!out)
        return;
    *out++ = (char)type;
    if (type_holds_bytes(type))
        out = mempcpy(mempcpy(out, &size, sizeof size), cell->bytes.data, size);
    else if (type_holds_datetime(type))
        out = mempcpy(out, &cell->datetime, sizeof cell->datetime);
    else if (type != TYPE_NULL)
        out = mempcpy(out, &cell->natural, sizeof cell->natural);
    buf_end_at(row, out);
}

/* Takes the next value off the row, and gives its type or PACKED_ABSENT. Its bytes point into the row. */
static inline uint8_t packed_take(struct bytes *row, union cell *cell)
{
    if (row->size == 0)
        return PACKED_ABSENT;
    const char *at = row->data + 1;
    uint8_t type = (uint8_t)*row->data;
    if (type == TYPE_NULL || type == PACKED_ABSENT) {
        *row = (struct bytes){at, row->size - 1};
        return type;
    }
    if (type_holds_bytes((enum type)type)) {
        uint32_t size;
        memcpy(&size, at, sizeof size);
        cell->bytes = (struct bytes){at + sizeof size, size};
        at += sizeof size + size;
    } else if (type_holds_datetime((enum type)type)) {
        memcpy(&cell->datetime, at, sizeof cell->datetime);
        at += sizeof cell->datetime;
    } else {
        memcpy(&cell->natural, at, sizeof cell->natural);
        at += sizeof cell->natural;
    }
    *row = bytes_between(at, row->data + row->size);
    return type;
}

/* A run of bytes with its size in front, so that several can follow each other. */
static inline void buf_add_sized(struct buf *out, struct bytes bytes)
{
    packed_add(out, TYPE_BYTES, &(union cell){.bytes = {bytes.data ? bytes.data : "", bytes.size}});
}

static inline struct bytes bytes_take_sized(struct bytes *rest)
{
    union cell cell = {.bytes = {"", 0}};
    (void)packed_take(rest, &cell);
    return cell.bytes;
}

/* Both give NULL for a value that the row leaves out. */
struct value packed_get(struct bytes row, size_t column);
void packed_to_values(struct bytes row, struct value *values, size_t count);

void packed_add_values(struct buf *row, const struct value *values, size_t count);
void packed_add_batch_row(struct buf *row, const struct batch *batch, size_t index);

/* Adds a copy of the row to the batch. What it leaves out is NULL. False when memory runs out. */
MUST_USE bool packed_to_batch(struct bytes row, struct batch *batch, uint64_t ordinal);

/* Appends `over`, with the values that it leaves out taken from `under`. */
void packed_overlay(struct buf *out, struct bytes under, struct bytes over);

#endif
