/* checksum.h: a swap onto a table that the job also reads would undo what others write to it meanwhile. So a
 * checksum of the rows that it replaces is taken before the reader starts, and again under the swap's lock. The
 * first is kept in a table beside the staging table, where a resumed run and other shards find it.
 *
 * Planning thread only. Each function does nothing unless the table `is_read`. */
#ifndef SQL_WRITE_SWAP_CHECKSUM_H
#define SQL_WRITE_SWAP_CHECKSUM_H

#include "sql/write/swap/table.h"

MUST_USE bool swap_checksum_save(struct write_plan *plan, struct sql_conn *conn, const struct swap_table *table,
                                 struct err *err);
/* Runs within the swap's transaction, and keeps other writers out from then on. `*swapped` says that an earlier run
 * has already committed that transaction. */
MUST_USE bool swap_checksum_compare(struct write_plan *plan, struct sql_conn *conn, const struct swap_table *table,
                                    bool *swapped, struct err *err);
MUST_USE bool swap_checksum_drop(struct sql_conn *conn, const struct swap_table *table, struct err *err);

#endif
