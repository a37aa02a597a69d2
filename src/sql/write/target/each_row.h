/* each_row.h: a result of any size, row by row, for the checks that a writer makes of its target. */
#ifndef SQL_WRITE_TARGET_EACH_ROW_H
#define SQL_WRITE_TARGET_EACH_ROW_H

#include "sql/conn.h"

typedef bool sql_row_fn(void *context, const struct batch *batch, size_t row, struct err *err);

/* Within an open transaction it sets a savepoint, and leaves the transaction open. */
MUST_USE bool sql_each_row(struct sql_conn *conn, struct sql_select select, bool in_transaction, sql_row_fn *visit,
                           void *context, struct err *err);

#endif
