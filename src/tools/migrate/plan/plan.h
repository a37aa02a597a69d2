/* plan.h: turns the source's catalog into the script for the target. It asks both servers, and changes neither.
 *
 *   types.c        profiles the rows, and chooses each column's type
 *   columns.c      defaults, formulas, counters and ON UPDATE
 *   indexes.c      keys and indexes
 *   constraints.c  checks and foreign keys
 *   objects.c      views, routines, triggers and the like
 * planner.h is what they share. */
#ifndef TOOLS_MIGRATE_PLAN_PLAN_H
#define TOOLS_MIGRATE_PLAN_PLAN_H

#include "tools/migrate/core/names.h"
#include "tools/migrate/core/script.h"

struct plan_input {
    const struct migrate_options *options;
    struct migration_side *source, *target; /* Both are open. */
    struct catalog *catalog;                /* A profile of the rows completes its definitions. */
    struct names *names;
    unsigned abilities; /* The target's. */
    const char *target_dialect;
    const struct zone *zone; /* Where instants become wall-clock times; NULL is UTC. */
};

/* `script` has its arena and its target, and is otherwise empty. */
MUST_USE bool plan_script(const struct plan_input *input, struct script *script, struct err *err);

#endif
