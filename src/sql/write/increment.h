/* increment.h: what the engine asks about the target's rows before it runs an increment. Planning thread only. */
#ifndef SQL_WRITE_INCREMENT_H
#define SQL_WRITE_INCREMENT_H

#include "sql/write/target/plan.h"

/* These are `find_empty` and `own_cursor` of `struct writer_plugin`. */
MUST_USE bool increment_find_empty(struct write_plan *plan, size_t table_count, bool *empty, struct err *err);
const char *increment_own_cursor(const struct write_plan *plan);

#endif
