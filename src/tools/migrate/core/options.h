/* options.h: what the user asks of a migration. */
#ifndef TOOLS_MIGRATE_CORE_OPTIONS_H
#define TOOLS_MIGRATE_CORE_OPTIONS_H

#include "rowferry/options.h"

/* Which columns go on ignoring letter case in another kind of database. */
#define MIGRATE_COLLATION_NAMES "all keys none"
enum kept_collations { COLLATIONS_ALL, COLLATIONS_KEYS, COLLATIONS_NONE };

struct migrate_options {
    struct strings tables, excluded; /* Patterns, which may be joined by commas. */
    struct strings casts;            /* TYPE=NEW or TABLE.COLUMN=NEW */
    enum kept_collations collations;
    bool lower_names;
    bool schema_only, data_only;
    const char *zone; /* Where instants become wall-clock times; NULL leaves that to the servers. */
};

#endif
