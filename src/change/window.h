/* window.h: the changes of some whole messages, sorted into batches of one table each. A change joins its table's last
 * batch unless that would move it ahead of one whose order matters, so interleaved tables still make large batches. */
#ifndef CHANGE_WINDOW_H
#define CHANGE_WINDOW_H

#include "rowferry/batch.h"

/* What is remembered of one table from window to window. Starts zeroed. */
struct window_slot {
    uint64_t window; /* The number of the last window in which the table had a batch. */
    size_t batch;    /* The index of its last batch there. */
    size_t capacity; /* For its next batch. */
};

/* Starts zeroed. */
struct change_window {
    struct window_batch *batches;
    size_t count, room;
    size_t given; /* How many batches window_give has handed out. */
    uint64_t number;
    size_t first_open;  /* Batches before this one take no more changes. */
    size_t last_linked; /* The last batch of a table whose order matters to other tables. */
    size_t rows, bytes, tables;
    size_t ordered; /* The batches, beyond its first, of each table whose order matters. */
    bool has_full_batch;
};

/* The batch that takes a table's next row. With no `table`, it is of plain rows in `schema`. NULL on failure. */
struct batch *window_batch(struct change_window *window, struct window_slot *slot, const struct change_table *table,
                           const struct schema *schema, struct err *err);

/* Where a row is. */
struct window_row {
    uint64_t window;
    size_t batch, row;
};

/* The batch of a row that is still its table's last in the window; otherwise NULL. */
struct batch *window_ending_with(struct change_window *window, const struct window_slot *slot, struct window_row row);

/* Whether the window should end after the current message. */
bool window_is_full(const struct change_window *window, size_t max_rows);

/* Exchanges the next batch for `batch`, whose memory is used again. After the last, the window is empty. */
void window_give(struct change_window *window, struct batch *batch);

void window_release(struct change_window *window);

#endif
