/* advance.h: the working state of one table's step from its saved cursor to the next, and the arithmetic on its bounds.
 * It lives on the stack of increments_advance. Each group of members names the one file that sets it. */
#ifndef SQL_READ_INCREMENT_ADVANCE_H
#define SQL_READ_INCREMENT_ADVANCE_H

#include "sql/read/increment/watermark.h"
#include "sql/read/source/plan.h"

struct advance {
    /* Set by increment.c. */
    struct sql_conn *conn;
    const struct read_table *table;
    const struct increment *increment;
    const struct json *cursor; /* The saved one; NULL in the first run. */
    struct arena *arena;
    const char *column;

    /* Set by column.c. */
    struct sql_shape shape; /* Of the column alone. */
    struct cursor_type type;
    bool has_type; /* False where only a value could tell the type, and the column has none. */
    bool nullable, indexed, automatic;
    bool scanned;    /* Any query about the column reads the whole table. */
    int64_t overlap; /* As a distance between points. */
    int64_t from;    /* The start of the window, from the saved cursor, or NO_POINT. */

    /* Set by window.c. Each point may be NO_POINT. */
    int64_t newest;    /* The highest value that was found. */
    int64_t to;        /* The end of the window, which is left out. NO_POINT means that nothing is new. */
    int64_t next_from; /* Where the next run may start. */
    int64_t rows;      /* In the window, if it has a start. */

    /* Continues the next cursor's object after "from" and "newest". Each file adds what it needs in the next run. */
    struct json_writer *notes;
};

static inline bool advance_by_id(const struct advance *advance)
{
    return advance->type.kind == CURSOR_ID;
}

/* NO_POINT where the result would lie below all points. */
int64_t point_minus(int64_t point, int64_t amount);
/* Moves a point by whole hours, back (-1) or ahead (1), until it can be written as an exact literal. */
int64_t advance_exact_bound(const struct advance *advance, int64_t point, int direction);
/* The nearest exact bound that lies at least `amount` before the point. */
int64_t advance_step_back(const struct advance *advance, int64_t point, int64_t amount);
/* Appends "column >= from AND column < to" to an empty buf. An end that is NO_POINT is left out. */
void advance_add_range(const struct advance *advance, struct buf *out, int64_t from, int64_t to);

#endif
