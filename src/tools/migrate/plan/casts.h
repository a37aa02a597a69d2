/* casts.h: the types that the user gives with --cast. */
#ifndef TOOLS_MIGRATE_PLAN_CASTS_H
#define TOOLS_MIGRATE_PLAN_CASTS_H

#include "tools/migrate/core/catalog.h"

struct cast_rules {
    struct cast_rule *items;
    size_t count;
};

/* A wrong rule is ERR_CONFIG. The rules live in `arena`. */
MUST_USE bool casts_parse(struct cast_rules *rules, struct strings given, struct arena *arena, struct err *err);
/* The type for a column, or NULL. A rule for columns wins over one for a type, and a later one over an earlier. */
const char *casts_find(struct cast_rules *rules, const struct source_table *table,
                       const struct column_definition *column);
/* Once every column has been asked about: refuses a rule that met none, since it is likely misspelt. */
MUST_USE bool casts_check_used(const struct cast_rules *rules, struct err *err);

#endif
