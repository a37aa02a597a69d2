/* pushdown.h: filter push-down. readerWhereSql and readerParamSql are queries on the target, whose answers go into
 * the reader's SQL. Planning thread only. */
#ifndef SQL_WRITE_PUSHDOWN_H
#define SQL_WRITE_PUSHDOWN_H

#include "sql/write/target/plan.h"

/* `*filters` is NULL, or the JSON that `ask_for_narrowing` of `struct writer_plugin` describes. */
MUST_USE bool pushdown_ask(struct write_plan *plan, const char **filters, struct err *err);

#endif
