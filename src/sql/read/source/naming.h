/* naming.h: the full name of a table that is read. Planning thread. */
#ifndef SQL_READ_SOURCE_NAMING_H
#define SQL_READ_SOURCE_NAMING_H

#include "rowferry/plugin.h"
#include "sql/read/source/plan.h"

/* A part that is not known stays NULL. */
void read_name_table(struct read_plan *plan, const struct read_table *table, struct table_name *name);

#endif
