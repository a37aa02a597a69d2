/* catalog.h: the tables and other objects of the source that are to be migrated. It lives in the source's arena. */
#ifndef TOOLS_MIGRATE_CORE_CATALOG_H
#define TOOLS_MIGRATE_CORE_CATALOG_H

#include "tools/migrate/core/name_map.h"
#include "tools/migrate/core/options.h"
#include "tools/migrate/core/side.h"

struct source_table {
    const struct sql_listed *listed;
    const char *name;  /* Quoted as SQL needs it. */
    const char *shown; /* For messages. */
    struct table_definition definition;
};

struct catalog {
    struct sql_listing listing; /* All that the source has. */
    struct source_table *tables;
    size_t table_count;
    struct sql_objects objects;
    struct name_map places;         /* From a shown name to its `struct sql_listed`. */
    struct source_table **table_of; /* By place in the listing; NULL for one that is not chosen. */
};

/* Chooses the tables, views and objects, and reads their definitions. */
MUST_USE bool catalog_read(struct catalog *catalog, struct migration_side *source,
                           const struct migrate_options *options, struct err *err);

/* A chosen table, or NULL. `schema` is NULL where the name alone finds it. */
struct source_table *catalog_find_table(const struct catalog *catalog, const char *schema, const char *name);

#endif
