/* table.h: a table that changes go to: its columns, the key that finds a row, and how freely its changes may be
 * grouped.
 *
 * The reader's thread finds a table, which then lives in the pool's arena. The applying task only reads it, except
 * for `evidence`, which is that task's own. */
#ifndef SQL_APPLY_TABLE_H
#define SQL_APPLY_TABLE_H

#include "sql/pool.h"

enum sql_grouping {
    GROUP_NEVER,
    GROUP_NEIGHBOURS, /* Only changes of one operation that follow each other, and have distinct keys. */
    GROUP_BY_KEY,     /* Nothing ties one row to another, so each key's changes become one. */
};

enum sql_event { EVENT_INSERT = 1, EVENT_UPDATE = 2, EVENT_DELETE = 4, EVENT_ANY = 7 };

/* What is known so far of triggers that this user cannot list. */
struct trigger_evidence {
    unsigned unchecked; /* The events that have not yet been seen to happen without a trigger. */
    bool fired;         /* A trigger seems to have fired, so no more sets are used. */
    size_t rows_alone;  /* How many changes have been applied one by one. */
};

struct sql_change_table {
    struct change_table base;
    const char *sql_name;
    struct sql_table table;
    const bool *required;     /* By field: an insert must have it. */
    const bool *other_unique; /* By field: it is in a unique key, and not in the one that finds rows. */
    bool hidden_unique;       /* It has a unique index on something other than whole columns. */
    bool exact_key;           /* The server finds two keys equal only if their values are the same bytes. */
    enum sql_grouping grouping;
    struct trigger_evidence *evidence; /* NULL unless the table may have hidden triggers, and could take sets. */
    struct assignment *assignments;    /* With the table's own spelling of each column. */
    size_t assignment_count;
};

/* Answers the writer's `find_table`; `*table` is NULL if there is no such table. If `listed` has names, a table that
 * only a message names must be among them. */
MUST_USE bool sql_change_table_find(struct sql_pool *pool, struct sql_login *login, struct strings listed,
                                    const struct table_request *request, struct change_table **table, struct err *err);

static inline const struct sql_change_table *sql_table_of(const struct batch *batch)
{
    return (const struct sql_change_table *)batch->changes.table;
}

/* The events that could still fire a trigger which has not shown itself. */
static inline unsigned sql_unchecked_events(const struct sql_change_table *table)
{
    return table->evidence && !table->evidence->fired ? table->evidence->unchecked : 0;
}

/* Whether the change has more than a key, so that it updates a row that exists. */
bool sql_sets_something(const struct batch *batch, size_t row);

#endif
