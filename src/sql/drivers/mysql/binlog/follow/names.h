/* names.h: all table names that the log has shown, each with what is known of its table. */
#ifndef SQL_DRIVERS_MYSQL_BINLOG_FOLLOW_NAMES_H
#define SQL_DRIVERS_MYSQL_BINLOG_FOLLOW_NAMES_H

#include "sql/drivers/mysql/binlog/rows.h"

struct known_table {
    struct binlog_name name;
    const char *member;                /* Its name in the position, if it is or was tracked. */
    struct row_source now;             /* `now.table` is NULL unless it is tracked. */
    const struct binlog_table *shadow; /* What is being built to replace it, or NULL. */
    const struct row_plan *plan;
    struct bytes layout; /* Of the map that the plan is for. */
    bool announced;

    bool changed;                                    /* Since the run began. */
    const struct binlog_table *saved, *saved_shadow; /* As of the last commit. */

    bool renamed;               /* During a RENAME: the statement has named it, */
    struct known_table *holder; /* and the table that had this name before now has it; NULL for none. */
};

struct known_tables {
    struct arena *arena;
    bool any_case; /* lower_case_table_names. */
    struct known_table **items;
    size_t count;
};

struct known_table *names_find(const struct known_tables *tables, struct bytes schema, struct bytes table);
/* Adds the name if it is new. NULL when memory runs out. */
struct known_table *names_get(struct known_tables *tables, struct bytes schema, struct bytes table, struct err *err);
bool names_equal(const struct known_tables *tables, const char *a, const char *b);
/* The tracked table for which an online schema change uses this name, or NULL. */
struct known_table *names_find_owner(const struct known_tables *tables, struct binlog_name name);

#endif
