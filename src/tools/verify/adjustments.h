/* adjustments.h: counts, by table, the values that a reader or a file format adjusts where no cast sees it.
 * The target holds just what the job would write again, so only these counts show such a loss. Any thread may call. */
#ifndef TOOLS_VERIFY_ADJUSTMENTS_H
#define TOOLS_VERIFY_ADJUSTMENTS_H

#include "tools/verify/comparisons.h"

struct adjustments;

struct adjustments *adjustments_new(struct comparisons *comparisons); /* NULL if memory runs out. */
void adjustments_free(struct adjustments *adjustments);               /* Accepts NULL. */

/* What the calling thread counts from now on belongs to `pair`. With NULL it belongs to the entry's pair. */
void adjustments_set_thread_pair(const struct table_pair *pair);
/* The pair for threads that have none, such as a reader's. Set it to NULL before the pair is freed. */
void adjustments_set_entry_pair(struct adjustments *adjustments, const struct table_pair *pair);

/* Leaves out the columns that are not compared. */
void adjustments_count(struct adjustments *adjustments, const struct host *host,
                       const struct adjustment_report *adjustment);

#endif
