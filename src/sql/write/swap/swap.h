/* swap.h: the option "swap". Rows go to a staging table, and replace the target's rows in one transaction at the
 * end. The target itself is never dropped or renamed, so its indexes, grants, triggers and views stay as they are.
 *
 *   table.h      the state that this folder keeps for each table
 *   filter.h     "swapWhere": translates the reader's filter into the target's SQL
 *   spellings.h  finds texts that only the source takes for a value in that filter
 *   linked.h     swaps tables that foreign keys link
 *   checksum.h   notices when others write to a table that is swapped in place
 *
 * The state lives in the plan's arena. Planning thread only, except where a function says otherwise. The functions
 * are in the order of a run. */
#ifndef SQL_WRITE_SWAP_SWAP_H
#define SQL_WRITE_SWAP_SWAP_H

#include "sql/write/links/links.h"
#include "sql/write/steps/locks.h"
#include "sql/write/steps/steps.h"

struct swap;
/* NULL when memory runs out. */
struct swap *swap_new(struct write_plan *plan, struct run_locks *locks, const struct links *links);

/* These may be called in any job. Without "swap" they do nothing. */
MUST_USE bool swap_check_options(const struct write_plan *plan, struct err *err);
MUST_USE bool swap_plan(struct swap *swap, struct err *err); /* Once the plan's tables are named. */
/* Checks that a described table can be swapped, and translates its filter. */
MUST_USE bool swap_check_table(struct swap *swap, struct sql_conn *conn, const struct target_table *table,
                               struct err *err);
/* Once all tables are checked and their links are read: checks the foreign keys that refer to them. */
MUST_USE bool swap_check_links(struct swap *swap, struct err *err);
bool swap_has_filter(const struct swap *swap, const struct target_table *table);
/* Any thread. The table that takes this table's rows; NULL if they go straight into it. */
const char *swap_staging_of(const struct swap *swap, const struct target_table *table);
/* Any thread. Counts rows that a task has committed. */
void swap_count_rows(struct swap *swap, const struct target_table *table, uint64_t rows);

/* The rest is only for a job with "swap". */

/* Takes the run's locks, and names the staging tables. */
MUST_USE bool swap_lock(struct swap *swap, struct err *err);
/* Creates the staging tables, unless the run that is being resumed has. */
MUST_USE bool swap_begin(struct swap *swap, struct steps *steps, struct err *err);
/* Replaces the targets' rows, and drops the staging tables. */
MUST_USE bool swap_finish(struct swap *swap, struct steps *steps, struct err *err);
/* Drops the staging tables, and warns of any that stay. */
void swap_discard(struct swap *swap);

#endif
