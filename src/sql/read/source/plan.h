/* plan.h: which databases and tables the job reads, and what their rows look like.
 *
 * config.h has the options, from which plan.c makes the plan without connecting. The other files of this folder then
 * complete it, in this order:
 *   failover.h  chooses the URL of each database
 *   find.h      replaces patterns by tables, with inherit.h
 *   pushdown.h  adds the writer's filter to a table's selection.h
 *   describe.h  asks the server for each table's columns and keys
 *   wanted.h    narrows a table to some ids
 *   rehearse.h  tries each query, and changes nothing
 *
 * Only the planning thread changes the plan, and never while tasks run. So tasks read it without a lock. The pool has
 * a lock of its own, and its arena holds all that is planned. */
#ifndef SQL_READ_SOURCE_PLAN_H
#define SQL_READ_SOURCE_PLAN_H

#include "sql/read/source/config.h"
#include "sql/read/source/selection.h"

/* One entry of `connection`. */
struct read_database {
    struct sql_login **alternatives; /* One for each usable `jdbcUrl`. */
    size_t alternative_count;
    struct sql_login *login; /* The first alternative that works; NULL until it is chosen. */
    size_t table_count;
};

/* A table, or one of the job's queries. */
struct read_table {
    struct read_database *database;
    const char *path;                /* Its place in the job, for messages. */
    const char *found_as;            /* Its name without quotes if a pattern found it, or NULL. */
    const struct sql_listed *listed; /* What that pattern found, or NULL. */
    struct selection written;        /* As the job has it. */
    const struct json *pushdown;     /* The writer's filter for it, or NULL. */
    struct selection select;         /* As it is sent: with that filter, and with "*" spelled out. */
    struct sql_shape shape;
    struct sql_keys keys;
};

struct read_plan {
    const struct sql_reader_config *config;
    struct sql_pool pool;
    struct read_database *databases;
    size_t database_count;
    struct read_table *tables; /* Those of one database follow each other. */
    size_t table_count;
    bool filtered_by_rule; /* Some table has a filter from read_add_filter. */
    bool found;            /* The job had patterns, and tables have replaced them. */
};

/* Follow it with read_plan_destroy, whatever it returns. `config` and `host` must outlive the plan. */
MUST_USE bool read_plan_init(struct read_plan *plan, const struct sql_driver *driver,
                             const struct sql_reader_config *config, const struct host *host, struct err *err);
void read_plan_destroy(struct read_plan *plan);

/* Whether an entry of `table` is to be looked up, and not sent as SQL. `entry` may be NULL. */
bool read_plan_is_pattern(const struct read_plan *plan, const char *entry);
/* After a fault in planning one table: whether the job goes on without it. It never does unless `connected`. */
MUST_USE bool read_plan_give_up(const struct read_plan *plan, const struct read_table *table, bool connected,
                                const struct err *why);

/* The table's number, by which the engine and the reader's other parts know it. */
static inline size_t read_plan_index(const struct read_plan *plan, const struct read_table *table)
{
    return (size_t)(table - plan->tables);
}

/* False for an expression, even if it has been given a column's name. */
bool read_field_is_column(const struct read_plan *plan, const struct read_table *table, size_t field);

/* The query for a table's rows, within `range` if that is not NULL. */
MUST_USE bool read_table_select(const struct read_table *table, const char *range, struct sql_select *select,
                                struct arena *arena, struct err *err);

#endif
