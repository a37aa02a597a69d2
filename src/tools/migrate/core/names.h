/* names.h: what the source's tables, columns, indexes and constraints are called in the target. The names are the same
 * in every run. A function that gives a text sets `failed` when memory runs out, and then gives "". */
#ifndef TOOLS_MIGRATE_CORE_NAMES_H
#define TOOLS_MIGRATE_CORE_NAMES_H

#include "tools/migrate/core/catalog.h"

struct table_names {
    const char *schema, *bare; /* Not quoted. `schema` is NULL for the target's own. */
    const char *quoted;        /* With the schema. */
    const char **columns;      /* Not quoted. */
    bool renamed_columns;      /* Some column's name differs in more than letter case. */
};

struct names {
    struct arena *arena;
    bool failed;
    const struct migration_side *source, *target;
    bool lower;
    struct table_names *tables; /* One for each of the catalog's. */

    struct name_map relations, constraints; /* The names that are taken. */
    struct name_map respelled;              /* From a name in the source's SQL to that in the target's. */
    bool any_respelled;
};

/* Names the tables and their columns. `keeps_schemas` says that the target has the source's schemas, and `folds` that
 * it takes tables' names that differ in case for one. */
MUST_USE bool names_init(struct names *names, const struct catalog *catalog, const struct migration_side *source,
                         const struct migration_side *target, bool lower, bool keeps_schemas, bool folds,
                         struct arena *arena, struct err *err);

const char *names_printf(struct names *names, const char *fmt, ...) PRINTF_LIKE(2);
const char *names_keep(struct names *names, const struct buf *text);
const char *names_quote(struct names *names, const char *name);
/* In lower case, if that was asked for. */
const char *names_spell(struct names *names, const char *name);

/* These give `wanted`, or a name like it that is short enough and not yet taken. The first is for what shares the names
 * of tables, such as an index or a type. */
const char *names_take_relation(struct names *names, const char *table, const char *wanted);
const char *names_take_constraint(struct names *names, const char *table, const char *wanted);

/* Puts the target's names into SQL of the source's, for the same kind of database. NULL stays NULL. */
const char *names_respell(struct names *names, const char *sql);

/* A text that is equal for two spellings of one name or statement, whichever names are quoted. */
const char *names_key(struct names *names, const char *kind, const char *sql);

#endif
