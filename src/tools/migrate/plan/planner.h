/* planner.h: what the parts of plan.h work with. Private to this folder.
 *
 * Once memory runs out, `names->failed` is set and the functions that add to the script do nothing. So they give no
 * result, and plan_script checks once. */
#ifndef TOOLS_MIGRATE_PLAN_PLANNER_H
#define TOOLS_MIGRATE_PLAN_PLANNER_H

#include "sql/expression/translate.h"
#include "tools/migrate/plan/casts.h"
#include "tools/migrate/plan/plan.h"

struct planner {
    const struct plan_input *input;
    struct names *names;
    struct script *script;
    bool alike; /* Both sides have one driver, so the source's SQL is tried as it is. */
    bool same;  /* They have one dialect too, which MySQL and MariaDB do not. */
};

/* One table on both sides. Its columns have the same indexes in all of these. */
struct planned_table {
    struct planner *planner;
    const struct table_definition *source;
    const struct table_names *names;
    struct table_script *script;
    struct sql_translation translation;
};

static inline bool planner_can(const struct planner *planner, unsigned ability)
{
    return (planner->input->abilities & ability) != 0;
}

/* The index of a source's column, or SIZE_MAX. */
size_t planned_column(const struct table_definition *source, const char *name);
/* Whether the column is a part of one of its table's foreign keys. */
bool planned_column_refers(const struct table_definition *source, const struct column_definition *column);

void plan_todo(struct planner *planner, struct todo todo);
void plan_note(const struct planned_table *table, const char *fmt, ...) PRINTF_LIKE(2);
void plan_step(struct planner *planner, enum sql_phase phase, struct script_step step);
void plan_clause(const struct planned_table *table, struct table_clause clause);
/* Lists what could not be translated, for the reason in `why`. */
void plan_untranslated(const struct planned_table *table, struct todo todo, const struct err *why);

/* Starts each table's design, and gives it its key and its types. */
MUST_USE bool plan_types(struct planner *planner, struct planned_table *tables, struct err *err);
void plan_columns(const struct planned_table *table);
/* Chooses the design's key. */
void plan_key(const struct planned_table *table);
void plan_indexes(const struct planned_table *table);
void plan_foreign_keys(const struct planned_table *table, const struct planned_table *all);
void plan_checks(const struct planned_table *table);
void plan_objects(struct planner *planner);

#endif
