/* define.h: the definitions of the tables that the reader reads. They live in the plan's arena. Planning thread only.
 */
#ifndef SQL_READ_DEFINE_H
#define SQL_READ_DEFINE_H

#include "sql/read/split/splitter.h"

struct read_definitions;
/* NULL when memory runs out. */
struct read_definitions *read_definitions_new(struct read_plan *plan, const struct splitter *splitter);
/* The tables have been described again. */
void read_definitions_forget(struct read_definitions *definitions);

/* The reader plugin's `define`. The server is asked for a table's definition only once. */
MUST_USE bool read_define(struct read_definitions *definitions, size_t table, unsigned risks,
                          struct table_definition *definition, struct err *err);

#endif
