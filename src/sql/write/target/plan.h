/* plan.h: the writer's plan: its options, its connections, its target tables, and where each source table goes.
 *
 * This folder holds the plan and the questions that can be asked of it:
 *   config.h       the options
 *   names.h        target tables that are named after the source's
 *   columns.h      finding and naming columns
 *   pairs.h        pairing a target's columns with a source's
 *   inheritance.h  leaving out the rows of child tables
 *   pre_sql.h      what preSql does, judged by its text (with removals.h)
 *   each_row.h     reading a result of any size
 *
 * The writer owns the plan. The planning thread fills it in, and tasks only read it. `pool` has its own lock. */
#ifndef SQL_WRITE_TARGET_PLAN_H
#define SQL_WRITE_TARGET_PLAN_H

#include "sql/ddl/definition.h"
#include "sql/write/target/config.h"

/* What must be done to a table before it can take the source's rows. */
enum table_need { NEEDS_NOTHING, NEEDS_TABLE, NEEDS_COLUMNS };

/* A change to a column that the table has. */
struct column_step {
    enum column_step_kind { STEP_RENAME, STEP_ALLOW_NULL, STEP_WIDEN } kind;
    const char *column;
    const char *name;                /* The new one. */
    const struct sql_design *design; /* Of the wider column alone. */
};

struct target_table {
    struct sql_login *login;
    const char *name;
    const char *path;            /* In the job, for messages. */
    const struct schema *source; /* Of the first source table that goes here and has columns; may be NULL. */
    struct earlier_run earlier;  /* Of that table. */
    size_t source_index;         /* Of that table. */

    /* What tables/examine.h has found. */
    struct sql_table table;
    struct sql_target target; /* Its fields are not yet adapted to a source; a route's are. */
    enum table_need need;
    bool described;                          /* `table` and `target` are valid, and the table needs nothing. */
    bool fresh, will_be_keyed, needs_cursor; /* For the engine's `struct target_facts`. */
    bool unfinished;                         /* It bears the mark SQL_UNFINISHED. */
    bool created;                            /* This process has created it. */
    bool made;                               /* Some run has. */

    /* What tables/follow.h has found. */
    struct column_step *steps;
    size_t step_count;
    bool altered; /* This process has taken the steps. */

    bool has_written_child; /* A table that inherits from it is another of the job's targets. */
    bool is_read;           /* The reader reads it too, if only in a query. */
    bool rewritten;         /* It is read as a table and swapped in place, so all its rows must come back. */
};

/* What becomes of two rows of one source table that have the same key. Of two database tables that share a key, the
 * later row is always rejected. */
enum key_repeats {
    REPEATS_IMPOSSIBLE, /* No two rows for the target can have the same key, or the job does not mind. */
    REPEATS_ONLY_ACROSS_TABLES,
    REPEATS_COUNTED, /* The later row wins. */
    REPEATS_REJECTED,
};

/* Where one source table goes. */
struct route {
    const struct target_table *table;
    struct sql_target target; /* With the fields in the source's order. In a swap it names the staging table. */
    const char *source_name;
    bool from_database;
    enum key_repeats repeats;
};

struct write_plan {
    const struct sql_writer_config *config;
    struct sql_pool pool;
    enum sql_write_mode mode;
    struct sql_key named_key; /* The columns of "update (a, b)", as written. */

    struct target_table *tables;
    size_t table_count;
    struct route *routes; /* By source table. */
    size_t route_count;
    bool named;      /* `tables` were named after the source's. */
    bool separate;   /* Source table i goes to tables[i], and no table is named twice. */
    bool catalogued; /* The source's columns are declared in a catalogue, and not read from a header. */

    struct state_store *store; /* Where progress is saved; may be NULL. */
    bool resumable;            /* A later run may go on where this one stops. */
    bool resumed;              /* This run goes on with an earlier one. */
    bool prepared;             /* `prepare` has begun, so the target may have been altered. */
    bool loaded;               /* All rows are written, and `finish` is at work. */

    struct column_name_cache *column_names;     /* Private to columns.c. */
    const struct sql_login *children_known_for; /* Private to inheritance.c. */
};

/* Reads and checks the options, without connecting. write_plan_destroy follows even a failure. */
MUST_USE bool write_plan_init(struct write_plan *plan, const struct sql_driver *driver,
                              const struct sql_writer_config *config, const struct host *host, struct err *err);
void write_plan_destroy(struct write_plan *plan);

MUST_USE bool target_add_step(struct write_plan *plan, struct target_table *table, struct column_step step,
                              struct err *err);

/* A part that keeps its own state for each table or route finds it by these. */
static inline size_t target_index(const struct write_plan *plan, const struct target_table *table)
{
    return (size_t)(table - plan->tables);
}

static inline size_t route_index(const struct write_plan *plan, const struct route *route)
{
    return (size_t)(route - plan->routes);
}

static inline bool target_is_same(const struct target_table *a, const struct target_table *b)
{
    return a->login == b->login && strcmp(a->name, b->name) == 0;
}

/* Whether the table has failed, and the job goes on without it. */
static inline bool target_is_given_up(const struct write_plan *plan, const struct target_table *table)
{
    return plan->separate && host_table_is_given_up(plan->pool.host, target_index(plan, table));
}

/* Reports that the table has failed. Returns whether the job goes on without it. */
MUST_USE static inline bool target_give_up(const struct write_plan *plan, const struct target_table *table,
                                           const struct err *why)
{
    return plan->separate && host_give_up_table(plan->pool.host, target_index(plan, table), why);
}

#endif
