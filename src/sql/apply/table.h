/* table.h: a table that changes go to: its columns, the key that finds a row, and how freely its changes may be
 * grouped.
 *
 * The reader's thread finds a table, which then lives in the pool's arena. The applying task only reads it. */
#ifndef SQL_APPLY_TABLE_H
#define SQL_APPLY_TABLE_H

#include "sql/apply/referrers.h"
#include "sql/pool.h"

enum sql_grouping {
    GROUP_NEVER,
    GROUP_NEIGHBOURS, /* Only changes of one operation that follow each other, and have distinct keys. */
    GROUP_BY_KEY,     /* Nothing ties one row to another, so each key's changes become one. */
};

struct sql_change_table {
    struct change_table base;
    const char *sql_name;
    struct sql_table table;
    const bool *required;     /* By field: an insert must have it. */
    const bool *other_unique; /* By field: it is in a unique key, and not in the one that finds rows. */
    bool hidden_unique;       /* It has a unique index on something other than whole columns. */
    bool exact_key;           /* The server finds two keys equal only if their values are the same bytes. */
    bool keys_never_collide;  /* As in `struct table_request`. */
    enum sql_grouping grouping;
    struct sql_referrers referrers; /* In a repair: a row that one of these keys refers to is not deleted. */
    struct assignment *assignments; /* With the table's own spelling of each column. */
    size_t assignment_count;
    bool probed, has_hidden_trigger;        /* The second is known only if the first is set. */
    const struct sql_change_table *earlier; /* The answer to the request before this one. */
};

/* Where a writer looks for the tables of changes. */
struct sql_change_tables {
    struct sql_pool *pool;
    struct sql_login *login;
    struct strings listed; /* If it has names, a table that only a message names must be among them. */
    bool may_probe;        /* The run has begun, so statements that are rolled back may be tried on a table. */
    const struct sql_change_table *latest;

    /* The last answer to the dialect's query for parents, in the pool's arena. */
    struct sql_rows parents;
    uint64_t parents_key;  /* A hash of that query, and of the tables that there were. */
    int64_t parents_until; /* On clock_nanos. */

    struct referrer_cache foreign_keys; /* In a repair. */
};

/* Answers the writer's `find_table`; `*table` is NULL if there is no such table. */
MUST_USE bool sql_change_table_find(struct sql_change_tables *tables, const struct table_request *request,
                                    struct change_table **table, struct err *err);

static inline const struct sql_change_table *sql_table_of(const struct batch *batch)
{
    return (const struct sql_change_table *)batch->changes.table;
}

/* Whether the change has more than a key, so that it updates a row that exists. */
bool sql_sets_something(const struct batch *batch, size_t row);

#endif
