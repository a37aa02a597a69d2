/* changes.h: the writer's side of change apply.
 *
 * The result is always that of one statement for each change, in order. change_row.c does just that. Where it cannot be
 * told apart, change_plan.c turns a run of changes into a set with one entry for each key, which change_set.c loads
 * into a temporary table and applies by joins. change_triggers.c keeps sets away from triggers that this user is not
 * shown. */
#ifndef SQL_APPLY_CHANGES_H
#define SQL_APPLY_CHANGES_H

#include "sql/change_dialect.h"
#include "sql/write/job.h"

enum sql_grouping {
    GROUP_NEVER,
    GROUP_NEIGHBOURS, /* Like changes that follow each other, and have distinct keys. */
    GROUP_BY_KEY,     /* Nothing ties one row to another, so each key's changes become one. */
};

enum sql_event { EVENT_INSERT = 1, EVENT_UPDATE = 2, EVENT_DELETE = 4, EVENT_ANY = 7 };

/* What is known so far of triggers that this user cannot list. It belongs to the one task that applies changes. */
struct trigger_watch {
    unsigned unchecked; /* The events that have not yet been seen to happen without a trigger. */
    bool fired;
    size_t rows_alone; /* Applied one by one. */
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
    struct trigger_watch *watch;    /* NULL unless the table may have hidden triggers, and could take sets. */
    struct assignment *assignments; /* With the table's own spelling of each column. */
    size_t assignment_count;
};

/* A statement or a staging table, with the batch that feeds it. */
struct sql_feeder {
    struct sql_target target;
    struct sql_loader *loader;
    struct batch batch;
    struct arena arena;
};

/* Applies changes on one connection. */
struct sql_applier {
    struct sql_writer *writer;
    struct sql_conn *conn;
    const char *savepoint; /* The statement that sets the next one; NULL while the last one still serves. */
    bool plans_fixed;      /* In this transaction. */
    bool tracing;          /* The server notes whether each statement fires a trigger. */
    struct sql_statement *statements;
    size_t statement_count;
    struct sql_stage *stages;
    struct arena scratch;
    struct buf shape;
};

/* change_apply.c */
void sql_applier_begin(struct sql_applier *applier, struct sql_writer *writer,
                       struct sql_conn *conn); /* A transaction. */
MUST_USE bool sql_applier_apply(struct sql_applier *applier, struct batch *batch, struct err *err);
void sql_applier_close(struct sql_applier *applier);
/* The rest of the attempt can be undone up to here. */
MUST_USE bool sql_applier_mark(struct sql_applier *applier, struct err *err);
/* Opens the loader of a feeder whose target has its name, table and schema. All its fields are sent. */
MUST_USE bool sql_feeder_open(struct sql_feeder *feeder, struct sql_conn *conn, struct err *err);
void sql_feeder_close(struct sql_feeder *feeder, struct sql_conn *conn);

/* Updates, and deletes without a key, that found no row in one attempt. */
struct misses {
    size_t count;
    size_t first_row;
};

static inline void misses_add(struct misses *misses, size_t row, size_t count)
{
    if (count > 0 && (misses->count == 0 || row < misses->first_row))
        misses->first_row = row;
    misses->count += count;
}

static inline const struct sql_change_table *sql_table_of(const struct batch *batch)
{
    return (const struct sql_change_table *)batch->changes.table;
}

/* change_row.c */
MUST_USE bool sql_apply_row(struct sql_applier *applier, const struct batch *batch, size_t row, struct misses *misses,
                            struct err *err);
/* Whether the change has more than a key, so that it updates a row that exists. */
bool sql_sets_something(const struct batch *batch, size_t row);
void sql_forget_statements(struct sql_applier *applier);
/* Appends the job's `assign` to a list of settings or, if that is NULL, to lists of names and of values. */
void sql_add_assignments(const struct sql_change_table *table, const struct sql_driver *driver, const char *prefix,
                         struct buf *settings, struct buf *names, struct buf *values);

/* change_plan.c */
#define NO_ROW UINT32_MAX

/* What some changes of one key come to. */
struct set_entry {
    uint64_t rank; /* Entries are applied in its order. */
    uint32_t first_row;
    uint32_t early_updates; /* Updates before any insert or delete: they miss if the row is missing now. */
    uint8_t operation;      /* ROW_INSERT, ROW_UPDATE or ROW_DELETE; ROW_REKEY only keeps a key out of the set. */
    bool delete_first;      /* Of an insert. */
    uint32_t *sources;      /* By field: the row that has its value, or NO_ROW. */
    /* If the key's row is missing [0] or exists [1] before the set: whether it exists after these changes, and the
     * first of them to cause an event that is unchecked for triggers, or NO_ROW. */
    bool exists_after[2];
    uint32_t first_unchecked[2];
};

struct change_set {
    size_t end; /* The row after its last. */
    struct set_entry *entries;
    size_t count;
    uint32_t *moves; /* Rows that change a key which no entry has. They are applied one by one. */
    size_t move_count;
    struct misses misses; /* Updates after a delete. */
};

/* Takes as many rows from `first` up to `end` as can be applied together, and at least one. False: out of memory. */
MUST_USE bool sql_plan_set(const struct batch *batch, size_t first, size_t end, struct arena *arena,
                           struct change_set *set);

/* change_set.c. `*applied` is false if nothing was done. Then the rows must go one by one, unless `*unchecked` is not
 * NO_ROW: only that row must, since it might fire a hidden trigger. */
MUST_USE bool sql_apply_set(struct sql_applier *applier, const struct batch *batch, const struct change_set *set,
                            struct misses *misses, bool *applied, uint32_t *unchecked, struct err *err);
void sql_forget_stages(struct sql_applier *applier);

/* change_triggers.c */
static inline unsigned sql_unchecked_events(const struct sql_change_table *table)
{
    return table->watch && !table->watch->fired ? table->watch->unchecked : 0;
}

/* Starts the trace that sql_check_event needs, or stops it if the table has nothing left to check. */
MUST_USE bool sql_trace_triggers(struct sql_applier *applier, const struct sql_change_table *table, struct err *err);
/* The last statement did this to a row of the table. */
MUST_USE bool sql_check_event(struct sql_applier *applier, const struct sql_change_table *table, enum sql_event event,
                              struct err *err);
/* Adds the next change of an entry's key to its `exists_after` and `first_unchecked`. */
void sql_predict_events(const struct batch *batch, size_t row, struct set_entry *entry);

#endif
