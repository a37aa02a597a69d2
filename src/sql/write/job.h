/* job.h: the state that the writer's files share. */
#ifndef SQL_WRITE_JOB_H
#define SQL_WRITE_JOB_H

#include <stdatomic.h>

#include "sql/ddl/definition.h"
#include "sql/write/clashes.h"
#include "sql/write/removals.h"
#include "sql/write/writer.h"

enum table_need { NEEDS_NOTHING, NEEDS_TABLE, NEEDS_COLUMNS };

struct target_table {
    struct sql_login *login;
    const char *name;
    const char *path; /* In the job, for messages. */
    struct sql_table table;
    struct sql_target target; /* Before its fields are suited to a source. */
    bool described;
    bool has_written_heir; /* A table that inherits from it is another of the job's targets. */

    const struct schema *source; /* The first that goes here and has columns; may be NULL. */
    enum table_need need;
    struct sql_design *design; /* May be NULL. */
    bool created, unfinished;  /* By this process; and with SQL_UNFINISHED. */
    bool fresh, will_be_keyed, needs_cursor;

    bool locked;
    const char *staging;        /* The table that takes the rows of a swap, once it is locked. */
    const char *swap_filter;    /* The rows that a swap replaces, in the target's SQL; NULL for all. */
    const char *wide_filter;    /* NULL, or `swap_filter` with texts compared as in the source, which may find more. */
    const char *other_spelling; /* NULL, or a text in the table that only the source takes for one in the filter. */
    bool holds_staging;
    bool is_read;   /* The reader reads it, if only in a query; */
    bool rewritten; /* and by no query, so that all its rows must come back. */
    atomic_uint_least64_t rows_staged;
};

/* Where one source table goes. */
struct route {
    struct target_table *table;
    struct sql_target target;
    const char *source_name;
    bool from_database;
    enum key_repeats repeats;
    struct postponed_rows *postponed; /* Those of committed transactions. Guarded by `clashes.lock`. */
};

/* A server's table of locks is small. Of more tables than this, those whose names have the lowest hashes are locked,
 * so that two runs with many tables in common still meet. */
enum { MAX_LOCKS = 64 };

/* What keeps a second run out. */
struct run_locks {
    struct sql_conn *holders; /* At most one for each database. */
    struct store *folder;
    struct claim **files; /* In place of the locks that a server cannot hold. */
    size_t file_count;
    uint64_t names[MAX_LOCKS];
    size_t name_count;
    uint64_t job, all_names; /* Hashes: of what the job reads, and of the names of all its tables. */
    bool taken;
};

struct sql_writer {
    const struct sql_writer_config *config;
    struct sql_pool pool;
    struct target_table *tables;
    size_t table_count;
    enum sql_write_mode mode;
    struct sql_key named_key; /* The columns of "update (a, b)", as written. */
    struct route *routes;     /* By source table. */
    size_t route_count;
    const struct field *named_fields; /* The source for which `column_names` are kept. */
    const char **column_names;
    bool prepared, loaded;
    bool named;    /* `tables` were named after the source's. */
    bool separate; /* Each source table has the target of its own index, and no other has. */
    bool resumed;
    const struct sql_login *heirs_known_for;
    bool unsynced; /* The tasks skip their syncs, and one at the end stands for all. */

    struct state_store *store; /* May be NULL. */
    bool resumable;
    struct run_locks locks;
    struct clashes clashes;
    uint64_t missed_updates, logged_misses; /* Of changes: in the open transaction, and in all. */
    bool staged_all;                        /* This process made the staging tables. */
};

/* The steps before the rows, or those after them. */
struct steps {
    struct sql_writer *writer;
    enum state_item item;
    int64_t done, reached; /* By earlier runs, and by this one. */
};

/* writer_plan.c: describes the table, or finds what it needs first. */
MUST_USE bool sql_writer_examine(struct sql_writer *writer, struct sql_conn *conn, struct target_table *table,
                                 struct err *err);
/* By a name that has no quotes. */
const struct sql_column *sql_writer_find_column(const struct sql_table *table, const char *name);

/* writer_rows.c: the table's name, after ONLY if that is needed to leave out the rows of the job's other targets.
 * `conn` may be NULL. */
const char *sql_writer_own_rows(struct sql_writer *writer, const struct target_table *table, struct sql_conn *conn,
                                struct err *err);

/* writer_pairs.c */
bool sql_writer_takes_all_columns(const struct sql_writer *writer);
bool sql_writer_pairs_by_name(const struct sql_writer *writer, const struct schema *source);
MUST_USE bool sql_writer_plan_route(struct sql_writer *writer, struct route *route, const struct table *source,
                                    struct err *err);

/* writer_columns.c: the name of a source's column in the target, where they are paired by name. */
const char *sql_writer_column_name(struct sql_writer *writer, const struct schema *source, size_t index);

/* writer_names.c */
bool sql_writer_names_after_source(const struct sql_writer *writer);
MUST_USE bool sql_writer_name_tables(struct sql_writer *writer, const struct source *source, struct err *err);
const char *sql_writer_show_table(struct sql_writer *writer, const struct target_table *table);
bool sql_writer_has_dropped(const struct sql_writer *writer, const struct target_table *table);
/* Whether the job goes on without the table. */
MUST_USE bool sql_writer_give_up(const struct sql_writer *writer, const struct target_table *table,
                                 const struct err *why);

/* writer_design.c */
MUST_USE bool design_check_options(const struct sql_writer *writer, struct err *err);
const char *design_column_name(struct sql_writer *writer, const struct schema *source, size_t index);
MUST_USE bool design_check(struct sql_writer *writer, const struct target_table *table, struct err *err);
/* Without a connection no row of the source is looked at, and only the key and the indexes are sure. */
MUST_USE bool design_table(struct sql_writer *writer, struct sql_conn *conn, const struct target_table *table,
                           struct sql_design *design, struct err *err);

/* The same in every run, and short enough for any server. */
void design_add_index_name(struct buf *name, const struct sql_ddl *ddl, const struct target_table *table,
                           const struct sql_index *index);

/* writer_preview.c: marks the misfits among the columns of a source that is no database. */
MUST_USE bool design_preview(struct sql_writer *writer, const struct target_table *table, unsigned doubts,
                             struct sql_design *design, struct err *err);

/* writer_define.c: before the rows, and after them. Both may be done twice. */
MUST_USE bool define_tables(struct sql_writer *writer, struct err *err);
MUST_USE bool define_the_rest(struct sql_writer *writer, struct err *err);

/* writer_sync.c: once the tables are made, and once their rows are in. */
void syncs_put_off(struct sql_writer *writer);
MUST_USE bool syncs_catch_up(struct sql_writer *writer, struct err *err);

/* writer_steps.c */
struct steps steps_start(struct sql_writer *writer, enum state_item item);
/* Moves on to the next step, and says whether an earlier run has done it. */
bool steps_skip(struct steps *steps);
/* Whether a transaction on this connection can record its own step. */
bool steps_are_atomic_on(const struct steps *steps, const struct sql_conn *conn);
/* Each records the step that was reached: after it, or while ending its transaction. */
MUST_USE bool steps_record(const struct steps *steps, struct err *err);
MUST_USE bool steps_commit(const struct steps *steps, struct sql_conn *conn, struct err *err);

/* writer_swap.c, in the order of a run. */
MUST_USE bool swap_check_options(const struct sql_writer *writer, struct err *err);
MUST_USE bool swap_check_table(struct sql_conn *conn, const struct target_table *table, struct err *err);
MUST_USE bool swap_check_filter(struct sql_writer *writer, struct sql_conn *conn, struct target_table *table,
                                struct err *err); /* In writer_swap_filter.c. */
MUST_USE bool swap_lock(struct sql_writer *writer, struct err *err);
MUST_USE bool swap_begin(struct steps *steps, struct err *err);
MUST_USE bool swap_finish(struct steps *steps, struct err *err);
void swap_discard(struct sql_writer *writer);

/* writer_swap_checksum.c. Each does nothing unless the table `is_read`. The comparison is part of the swap's
 * transaction, and keeps other writers out from then on. `*swapped` says that an earlier run has committed that
 * transaction. */
MUST_USE bool swap_checksum_save(struct sql_writer *writer, struct sql_conn *conn, const struct target_table *table,
                                 struct err *err);
MUST_USE bool swap_checksum_compare(struct sql_writer *writer, struct sql_conn *conn, const struct target_table *table,
                                    bool *swapped, struct err *err);
MUST_USE bool swap_checksum_drop(struct sql_conn *conn, const struct target_table *table, struct err *err);

/* writer_swap_spellings.c: a text column of the target, and the values that a filter wants in it. */
struct swap_comparison {
    const char *source_column, *target_column;
    const char *values; /* Literals, with commas between them. */
    bool folds;         /* The source ignores more than trailing spaces. */
};
/* Appends, as literals, the column's other texts that the source takes for one of the values. */
MUST_USE bool swap_find_spellings(struct sql_writer *writer, struct sql_conn *conn, struct target_table *table,
                                  struct swap_comparison comparison, struct buf *found, struct err *err);

/* writer_locks.c. Both fail with ERR_HELD while another run has the target. The first is for `describe`. */
MUST_USE bool locks_take_early(struct sql_writer *writer, const struct source *source, struct err *err);
MUST_USE bool locks_take(struct sql_writer *writer, struct err *err);
struct sql_conn *locks_holder(const struct sql_writer *writer, const struct sql_login *login); /* May be NULL. */
/* The same, if it is alive and serves that purpose. It stays the locks' own. */
struct sql_conn *locks_lend_holder(const struct sql_writer *writer, const struct sql_login *login,
                                   enum sql_purpose purpose);
/* After a success. A writer may keep its locks until it is closed, for the entries that follow. */
void locks_finish(struct sql_writer *writer);
void locks_release(struct sql_writer *writer);

/* writer_overlap.c */
MUST_USE bool sql_writer_refuse_own_source(struct sql_writer *writer, const struct source *source, struct err *err);

/* writer_scripts.c */
MUST_USE bool sql_script_run(struct steps *steps, struct strings script, const char *key, struct err *err);
/* Whether it is sure to leave the rows that are there as they are. */
bool sql_script_keeps_rows(struct strings script);
/* Whether it leaves every table's definition as it is. */
bool sql_script_only_changes_rows(struct strings script);
/* Those of preSql, when it runs for this table. */
MUST_USE bool sql_writer_find_removals(const struct sql_writer *writer, const struct target_table *table,
                                       struct sql_removals *removals, struct arena *arena, struct err *err);
/* Whether preSql removes all the table's rows. `statement` is NULL, or gets the index of the one that does. */
bool sql_writer_empties(const struct sql_writer *writer, const struct target_table *table, size_t *statement);
/* Refuses an increment that would lose the rows of the runs before it. */
MUST_USE bool sql_writer_check_emptying(const struct sql_writer *writer, struct err *err);
bool sql_writer_has_pre_sql(const struct sql_writer *writer);
/* Whether preSql may create a table that does not exist yet. */
bool sql_writer_may_create(const struct sql_writer *writer);
MUST_USE bool sql_writer_check_scripts(const struct sql_writer *writer, struct sql_conn *conn,
                                       const struct target_table *table, struct err *err);

#endif
