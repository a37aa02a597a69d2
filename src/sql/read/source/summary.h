/* summary.h: lists the plan's tables with their sizes and keys, for `rowferry tables`. A server is asked about all its
 * tables at once. Planning thread. */
#ifndef SQL_READ_SOURCE_SUMMARY_H
#define SQL_READ_SOURCE_SUMMARY_H

#include "rowferry/plugin.h"
#include "sql/read/source/plan.h"

/* Follows read_find_tables. Gives one for each of the plan's tables. */
struct table_summary *read_summarize(struct read_plan *plan, struct err *err);

#endif
