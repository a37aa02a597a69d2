/* ordering.h: reads a table in the order of a unique key, so that each batch can say where a later attempt goes on. A
 * position is {"after": CONDITION}. The planning thread sets the orderings, and tasks only read them. */
#ifndef SQL_READ_SCAN_ORDERING_H
#define SQL_READ_SCAN_ORDERING_H

#include "sql/read/source/plan.h"

/* How a table is read in the order of a key. */
struct ordering {
    const struct sql_key *key; /* NULL if the table is read in any order. */
    const char *columns;       /* The job's select list, followed by the key's columns. */
    const char *clause;        /* "ORDER BY ..." */
    struct sql_shape shape;    /* Of `columns`. */
};

struct orderings;

/* It lives in the plan's arena. NULL when memory runs out. */
struct orderings *orderings_new(struct read_plan *plan);
/* Gives an ordering to each table that can have one. With `required`, any other table is an error. */
MUST_USE bool orderings_track(struct orderings *orderings, bool required, struct err *err);
/* Drops the orderings, which no longer hold once the tables are described again. */
void orderings_forget(struct orderings *orderings);

/* Whether orderings_track has been called, so that the run can be resumed. */
bool orderings_are_tracked(const struct orderings *orderings);
const struct ordering *orderings_get(const struct orderings *orderings, size_t table);

/* Reader thread. Sets the position of a batch that has the ordering's columns. The batch gets none if its last key
 * cannot be written as an exact literal. */
MUST_USE bool ordering_mark_position(const struct ordering *ordering, const struct read_plan *plan,
                                     const struct read_table *table, struct batch *batch, struct err *err);

#endif
