/* create.h: "createTable": creates tables and columns before the rows, and indexes and sequences after them. The
 * state lives in the plan's arena. Planning thread only. */
#ifndef SQL_WRITE_TABLES_CREATE_H
#define SQL_WRITE_TABLES_CREATE_H

#include "sql/write/swap/swap.h"

struct creation;
/* NULL when memory runs out. */
struct creation *creation_new(struct write_plan *plan, const struct run_locks *locks, struct swap *swap);

/* Each may be called twice, and does nothing in a job without "createTable". */
MUST_USE bool create_tables(struct creation *creation, struct err *err);
MUST_USE bool create_indexes_and_sequences(struct creation *creation, struct err *err);

#endif
