/* writer_job.h: the state that the writer's files share. */
#ifndef SQL_WRITER_JOB_H
#define SQL_WRITER_JOB_H

#include <stdatomic.h>

#include "sql/writer.h"

struct target_table {
    struct sql_login *login;
    const char *name;
    const char *path; /* In the job, for messages. */
    struct sql_table table;
    struct sql_target target; /* Before its fields are suited to a source. */
    bool described;

    const char *staging; /* The table that takes the rows of a swap, once it is locked. */
    bool holds_staging;
    atomic_uint_least64_t rows_staged;
};

/* Where one source table goes. */
struct route {
    struct target_table *table;
    struct sql_target target;
};

struct sql_writer {
    const struct sql_writer_config *config;
    struct sql_pool pool;
    struct target_table *tables;
    size_t table_count;
    enum sql_write_mode mode;
    struct sql_key named_key; /* The columns of "update (a, b)", as written. */
    struct route *routes;
    bool prepared;

    struct state_store *store; /* May be NULL. */
    bool resumable;
    struct sql_conn *swap_holders;          /* One for each database. */
    uint64_t missed_updates, logged_misses; /* Of changes: in the open transaction, and in all. */
    bool staged_all;                        /* This process made the staging tables. */
};

/* The steps before the rows, or those after them. */
struct steps {
    struct sql_writer *writer;
    enum state_item item;
    int64_t done, reached; /* By earlier runs, and by this one. */
};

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
MUST_USE bool swap_lock(struct sql_writer *writer, struct err *err);
MUST_USE bool swap_begin(struct steps *steps, struct err *err);
MUST_USE bool swap_finish(struct steps *steps, struct err *err);
void swap_discard(struct sql_writer *writer);
void swap_unlock(struct sql_writer *writer);

/* writer_scripts.c */
MUST_USE bool sql_script_run(struct steps *steps, struct strings script, const char *key, struct err *err);
/* Whether it is sure to leave the rows that are there as they are. */
bool sql_script_keeps_rows(struct strings script);
/* Whether it leaves every table's definition as it is. */
bool sql_script_only_changes_rows(struct strings script);
bool sql_writer_has_pre_sql(const struct sql_writer *writer);
/* Whether preSql may create a table that does not exist yet. */
bool sql_writer_may_create(const struct sql_writer *writer);
MUST_USE bool sql_writer_check_scripts(const struct sql_writer *writer, struct sql_conn *conn,
                                       const struct target_table *table, struct err *err);

#endif
