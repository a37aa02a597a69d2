/* design.h: "createTable": works out a table's columns, key and indexes from its source. Planning thread only; a
 * design lives in the plan's arena. */
#ifndef SQL_WRITE_TABLES_DESIGN_H
#define SQL_WRITE_TABLES_DESIGN_H

#include "sql/ddl/design.h"
#include "sql/write/target/plan.h"

/* The name that a source's column gets in a table that we create, or add it to. */
const char *design_column_name(struct write_plan *plan, const struct schema *source, size_t index);
/* Checks that the source has columns, and that the server would cut no name short. */
MUST_USE bool design_check(struct write_plan *plan, const struct target_table *table, struct err *err);
/* If `conn` is NULL the source's rows are not profiled, and only the design's key and indexes can be relied on. */
MUST_USE bool design_table(struct write_plan *plan, struct sql_conn *conn, const struct target_table *table,
                           struct sql_design *design, struct err *err);
/* Appends a name for the index that is the same in every run, and short enough for any server. */
void design_add_index_name(struct buf *name, const struct sql_ddl *ddl, const struct target_table *table,
                           const struct sql_design *design, const struct index_definition *index);

#endif
