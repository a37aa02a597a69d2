/* waiting.h: rows of tables whose foreign keys form a circle, as when a row refers to a later row of its own table.
 *
 * No order of loading suits such tables. So a row whose parent is missing goes to a waiting table, in the transaction
 * that would have stored it. Once all the circle's rows have come, one transaction moves the waiting rows in together.
 *
 * The state lives in the plan's arena. Planning thread only, except where a function says otherwise. */
#ifndef SQL_WRITE_LINKS_WAITING_H
#define SQL_WRITE_LINKS_WAITING_H

#include "sql/write/links/links.h"
#include "sql/write/steps/locks.h"

struct waiting;
/* NULL when memory runs out. */
struct waiting *waiting_new(struct write_plan *plan, const struct links *links, const struct run_locks *locks);

/* Creates a waiting table for each table in a circle, unless the run that is being resumed has. */
MUST_USE bool waiting_begin(struct waiting *waiting, struct err *err);

/* Any thread. The name of the table's waiting table, or NULL if it has none. */
const char *waiting_table_of(const struct waiting *waiting, const struct target_table *table);
/* Any thread. Counts a row that has had to wait. */
void waiting_count_row(struct waiting *waiting, const struct target_table *table);
/* Any thread. Whether the route's further rows should wait without a try. */
bool waiting_takes_all(const struct waiting *waiting, const struct route *route);

/* Moves in the rows of the stage's circles, and drops their waiting tables. A circle fails as a whole. */
MUST_USE bool waiting_end_stage(struct waiting *waiting, size_t stage, struct err *err);
/* Drops the waiting tables that are left, unless a later run may go on with them. */
void waiting_discard(struct waiting *waiting);

#endif
