/* increment.h: the window of each table that an incremental run reads, and the cursor that follows it.
 *
 * For one table, increment.c takes these steps, which share the working state in advance.h:
 *   column.h  tells the column's cursor_type.h, and reads the saved cursor
 *   window.h  finds the window's end from the newest row and the watermark.h, and checks ids with restart.h
 *   guards.h  looks for rows that no window would bring
 * They ask the server through aggregate.h. The planning thread sets the windows, and tasks only read them. */
#ifndef SQL_READ_INCREMENT_INCREMENT_H
#define SQL_READ_INCREMENT_INCREMENT_H

#include "sql/read/source/plan.h"

/* The rows of a table that this run reads. It is zeroed where the run is not incremental. */
struct table_window {
    const char *condition; /* NULL for all rows. */
    bool nothing_new;      /* The table is not read at all. */
    bool few_rows;         /* The window is not worth splitting. */
};

struct increments;

/* It lives in the plan's arena. NULL when memory runs out. */
struct increments *increments_new(struct read_plan *plan);
/* Sets the table's window, as `advance` in `struct reader_plugin` describes. */
MUST_USE bool increments_advance(struct increments *increments, size_t table, const struct increment *increment,
                                 const struct json *cursor, const char **next_cursor, struct err *err);
const struct table_window *increments_window(const struct increments *increments, size_t table);

#endif
