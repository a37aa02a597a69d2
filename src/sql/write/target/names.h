/* names.h: a target table for each source table, named after it by "@table". Planning thread only. */
#ifndef SQL_WRITE_TARGET_NAMES_H
#define SQL_WRITE_TARGET_NAMES_H

#include "sql/write/target/plan.h"

/* Whether the job's one table is a pattern that target_name_tables has yet to expand. */
bool target_names_follow_source(const struct write_plan *plan);
/* Replaces `plan->tables` by one table for each of the source's. */
MUST_USE bool target_name_tables(struct write_plan *plan, const struct source *source, struct err *err);
/* The table's name for reports, without the quotes that we gave it. */
const char *target_shown_name(struct write_plan *plan, const struct target_table *table);

#endif
