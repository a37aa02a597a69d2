/* masks.h: keeps the clear values of the columns that transformers mask out of the reject file and the log. */
#ifndef ENGINE_REPORT_MASKS_H
#define ENGINE_REPORT_MASKS_H

#include "base/buf.h"
#include "job/job.h"

/* Which columns of one table are masked. Read-only once made. */
struct masks {
    size_t *last_step; /* By column: how many transformers must have run before it may be shown; 0 for no mask. */
    bool whole_rows;   /* The table's rows are unparsed messages, in which any part may be one to mask. */
};

/* `*masks` is NULL if no transformer of the entry masks anything. `schema` is NULL for a table of unparsed messages. */
MUST_USE bool masks_find(const struct job_entry *entry, const struct schema *schema, const struct masks **masks,
                         struct arena *arena, struct err *err);

/* Turns the transformers' masks into those for rows that the job's rules have yet to change. `hidden` has the columns
 * that the rules hide. */
MUST_USE bool masks_before_rules(const bool *hidden, size_t count, const struct masks **masks, struct arena *arena,
                                 struct err *err);

/* A rejected row as it may be shown. A zeroed one is ready for use, and may be filled again. */
struct shown_row {
    struct value *values;
    size_t width, room; /* `values` has the schema's width at least, with NULL where the row is short. */
    struct buf reason;
};

/* Fills `shown` with a rejected row as it was read, except that a masked column has the value that the transformers
 * gave it, or
 * "***" if the row has not yet passed them all. `masks` may be NULL. False when memory runs out. */
MUST_USE bool masks_show_row(const struct masks *masks, size_t steps_done, const struct batch *batch, size_t row,
                             size_t columns, struct shown_row *shown);
void shown_row_free(struct shown_row *shown);

#endif
