/* tables.h: what a repair knows of each target table, and of each entry of the job. A verifier's plans last only for a
 * pass, so this keeps copies. It is read-only while a pass runs. */
#ifndef TOOLS_REPAIR_TABLES_H
#define TOOLS_REPAIR_TABLES_H

#include "tools/verify/watcher.h"

/* One target table. Its index is that of its comparison. */
struct repair_table {
    const struct verified_table *verified;
    struct table_repair outcome;
    bool upserts;  /* Rows are compared on the target's own key, so a row that is written replaces its old self. */
    bool filtered; /* Some source gives only some of its rows. */
    const char *refusal;    /* Why none of its rows may be deleted, or NULL. */
    size_t entry;           /* The entry whose writer deletes its rows. */
    size_t stage;           /* As in `struct target`. */
    const char *sql_name;   /* For find_table; NULL if rows cannot be deleted. */
    struct schema target;   /* The columns of the target's rows. */
    const size_t *compared; /* Indexes into `target`, with those of the key first. */
};

struct repair_entry {
    struct source source; /* With no tables until a pass has planned it. */
    size_t first_source;  /* The number of its first source table among those of the whole job. */
};

/* It starts zeroed. */
struct repair_tables {
    struct arena arena;
    struct repair_table *items;
    size_t count;
    struct repair_entry *entries;
    size_t source_count;
    const struct zone *last_zone, *last_zone_copy; /* While an entry is added. */
};

/* Notes the entry's tables, unless an earlier pass has. Fails if the entry cannot be repaired, or has changed. */
MUST_USE bool repair_tables_add_entry(struct repair_tables *tables, const struct watched_entry *entry, struct err *err);

#endif
