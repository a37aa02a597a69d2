/* filter.h: "swapWhere": the reader's filter as a condition on the target. It decides which rows are deleted, so it
 * is accepted only where it is sure to mean there what it meant in the source. Planning thread only. */
#ifndef SQL_WRITE_SWAP_FILTER_H
#define SQL_WRITE_SWAP_FILTER_H

#include "sql/write/target/plan.h"

/* The texts live in the plan's arena. */
struct swap_filter {
    const char *condition; /* The rows that a swap replaces, in the target's SQL; NULL for all. */
    const char *wide;      /* NULL, or `condition` with texts compared as in the source, which may find more rows. */
    const char *other_spelling; /* NULL, or a text in the table that only the source takes for one in the filter. */
};

/* Fails with ERR_CONFIG if the filter could mean something else in the target. */
MUST_USE bool swap_filter_translate(struct write_plan *plan, struct sql_conn *conn, const struct target_table *table,
                                    struct swap_filter *filter, struct err *err);

#endif
