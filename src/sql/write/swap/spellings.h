/* spellings.h: a source may take 'EU', 'éu' or 'eu ' for 'eu' where the target does not. Only the source knows its
 * collation, so it is shown the target's texts that could be such spellings. Planning thread only. */
#ifndef SQL_WRITE_SWAP_SPELLINGS_H
#define SQL_WRITE_SWAP_SPELLINGS_H

#include "sql/write/target/plan.h"

/* A text column, and the values that a filter wants in it. */
struct swap_comparison {
    const char *source_column, *target_column;
    const char *values;    /* Literals, with commas between them. */
    bool folds;            /* The source ignores more than trailing spaces. */
    const char *collation; /* Of the source's column, or NULL. */
};

struct spellings {
    struct buf literals; /* In the target's SQL, with commas between them. The caller frees it. */
    const char *first;   /* The first text that was found, for messages; it lives in the plan's arena. */
};

/* Adds the other texts in the target's column that the source takes for one of the values. */
MUST_USE bool swap_find_spellings(struct write_plan *plan, struct sql_conn *conn, const struct target_table *table,
                                  struct swap_comparison comparison, struct spellings *found, struct err *err);

#endif
