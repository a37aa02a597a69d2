/* aggregate.h: queries such as MAX and COUNT over the job's rows of a table. Where each would scan the whole table,
 * several go into one statement. Planning thread. */
#ifndef SQL_READ_INCREMENT_AGGREGATE_H
#define SQL_READ_INCREMENT_AGGREGATE_H

#include "sql/read/increment/advance.h"

enum { MAX_AGGREGATES = 4 };

/* A function, a count or both, over the rows that meet a condition. */
struct aggregate {
    const char *condition;           /* "" for all rows. With NULL, the aggregate is skipped. */
    const char *function, *argument; /* Such as "MAX" and a column; NULL for none. */
    bool counts;

    const char *value; /* The function's result; may be NULL. */
    int64_t rows;      /* The count. */
};

/* Sets the condition to a range of the cursor column, as advance_add_range writes it. */
MUST_USE bool aggregate_limit(const struct advance *advance, struct aggregate *aggregate, int64_t from, int64_t to,
                              struct err *err);
/* Fills in the results of at most MAX_AGGREGATES. */
MUST_USE bool aggregates_query(const struct advance *advance, struct aggregate *const *aggregates, size_t count,
                               struct err *err);
/* Queries the highest value of the cursor column in a range, and counts the rows if the range has a start. */
MUST_USE bool aggregate_newest(const struct advance *advance, struct aggregate *newest, int64_t from, int64_t to,
                               struct err *err);

#endif
