/* staged.h: statements on rows that lie in a staging table, on their way into tables that foreign keys link. Each
 * runs in the caller's transaction, on the planning thread. */
#ifndef SQL_WRITE_LINKS_STAGED_H
#define SQL_WRITE_LINKS_STAGED_H

#include "sql/write/links/links.h"

/* In a condition, the staged row is called this. */
#define STAGED_ROW "rowferry_new"

/* Tables whose staged rows go in together. */
struct staged_tables {
    struct write_plan *plan;
    const struct links *links;
    struct sql_conn *conn;
    struct table_list tables;
    /* Gives a table's staging table, or NULL if it has none. */
    const char *(*staging_of)(const void *owner, const struct target_table *table);
    const void *owner;
    bool replace; /* The staged rows are all that their tables will have. */
};

/* Removes the staged rows that meet the condition, and gives their number. With a `reason` they are rejected, which
 * fails if that crosses the job's error limit. */
MUST_USE bool staged_remove(const struct staged_tables *staged, const struct target_table *table, const char *condition,
                            const char *reason, uint64_t *count, struct err *err);

/* Rejects each staged row that refers to a row which will not be there, until none is left. */
MUST_USE bool staged_reject_orphans(const struct staged_tables *staged, struct err *err);

/* Inserts the staged rows of one circle, or of a table that is in none. With `only_new`, it leaves out the rows whose
 * key the table has. */
MUST_USE bool staged_insert(const struct staged_tables *staged, struct table_list circle, bool only_new,
                            struct err *err);

#endif
