/* profile.h: profiles a source that is no database, by reading its rows once before the copy. A database is profiled
 * by a query instead (sql/read/origin.h). Planning thread only. */
#ifndef SQL_WRITE_TABLES_PROFILE_H
#define SQL_WRITE_TABLES_PROFILE_H

#include "sql/write/target/plan.h"

/* Sets `out_of_range` in the design's columns. It reads nothing unless one of the `risks` concerns a column. */
MUST_USE bool design_profile_rows(struct write_plan *plan, const struct target_table *table, unsigned risks,
                                  struct sql_design *design, struct err *err);

#endif
