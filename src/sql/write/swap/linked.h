/* linked.h: swaps tables that foreign keys link. They can only change together: all the old rows go, children first,
 * and then all the new rows come, parents first. Private to this folder. */
#ifndef SQL_WRITE_SWAP_LINKED_H
#define SQL_WRITE_SWAP_LINKED_H

#include "sql/write/links/staged.h"
#include "sql/write/swap/table.h"

/* Fails if the swap would take the parents from rows that it does not replace. `tables` is as in the plan. */
MUST_USE bool linked_check_referrers(const struct write_plan *plan, const struct links *links, struct sql_conn *conn,
                                     const struct swap_table *tables, const struct target_table *table,
                                     struct err *err);

/* Within a transaction, replaces the rows of the component that `table` is in. */
MUST_USE bool linked_replace_rows(struct write_plan *plan, const struct links *links, struct sql_conn *conn,
                                  const struct swap_table *tables, const struct target_table *table, struct err *err);

#endif
