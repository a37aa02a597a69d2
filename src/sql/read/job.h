/* job.h: the state that the reader's files share. */
#ifndef SQL_READ_JOB_H
#define SQL_READ_JOB_H

#include "sql/ddl/definition.h"
#include "sql/read/reader.h"
#include "sql/read/snapshot.h"

/* One entry of `connection`. */
struct source_database {
    struct sql_login **alternatives;
    size_t alternative_count;
    struct sql_login *login; /* The first alternative that works. */
    size_t table_count;
    bool observed; /* Its open transactions have been looked at. */
};

struct selection {
    const char *name;    /* NULL for a query. */
    const char *query;   /* NULL for a table. */
    const char *columns; /* The select list. */
    const char *filter;  /* May be NULL, */
    const char *tail;    /* as may this: what follows the WHERE clause. */
    bool only;           /* Without the rows of the tables that inherit from it. */
};

/* How a table is read in the order of a key. */
struct ordering {
    const struct sql_key *key; /* NULL if it is not. */
    const char *columns;       /* The job's, and then the key's. */
    const char *clause;
    struct sql_shape shape;
};

struct sql_origin {
    struct sql_reader *reader;
    const struct source_table *table;
    const struct sql_definition *definition; /* Once it has been asked for. */
};

/* A table, or one of the job's queries. */
struct source_table {
    struct source_database *database;
    const char *path;                 /* In the job, for messages. */
    struct selection written, select; /* As the job has it, and with what the writer added. */
    const struct json *narrowing;     /* May be NULL. */
    struct sql_shape shape;
    struct sql_keys keys;
    struct ordering ordering;
    const char *found_as;               /* Its name without quotes, if a pattern found it. */
    const struct listed_choice *choice; /* Of such a table. */
    uint64_t size;                      /* Of such a table, roughly, in rows. */
    bool measured;
    struct sql_origin origin;

    const char *window; /* The condition on an increment's rows; NULL for all. */
    bool nothing_new, few_rows;

    size_t split_count;
    struct sql_snapshot *snapshot; /* NULL where one statement reads it. */
    const struct sql_snapshot_table *snapshot_table;
    size_t snapshot_index;
    struct shared_scan *shared_scan; /* Where it is split, and has a snapshot. */
};

struct sql_reader {
    const struct sql_reader_config *config;
    struct sql_pool pool;
    struct source_database *databases;
    size_t database_count;
    struct source_table *tables;
    size_t table_count;
    bool resumable, found;

    struct sql_snapshot **snapshots;
    size_t snapshot_count;
};

/* False for a query, and for a "table" that is a subquery or a join. */
bool selection_is_table(const struct selection *selection);
/* Appends "FROM ... WHERE ...". `condition` may be NULL. */
void selection_add_from(struct buf *out, const struct selection *selection, const char *condition);
/* The query for a table's rows, within `range` if that is not NULL. */
MUST_USE bool source_table_select(const struct source_table *table, const char *range, struct sql_select *select,
                                  struct arena *arena, struct err *err);

/* A connection to the first alternative that works, for the planning thread. */
struct sql_conn *sql_reader_connect(struct sql_reader *reader, struct source_database *database, struct err *err);
/* After a fault in planning one table: whether the job goes on without it. */
MUST_USE bool sql_reader_give_up(const struct sql_reader *reader, const struct source_table *table, bool connected,
                                 const struct err *why);

/* reader_find.c: puts tables in the place of patterns, once. */
bool sql_reader_is_pattern(const struct sql_reader *reader, const char *entry);
MUST_USE bool sql_reader_find_tables(struct sql_reader *reader, struct err *err);
/* What the job's patterns made of one table of a listing. */
struct listed_choice {
    bool taken, excluded;
    bool only;    /* It is read without its heirs, which are read by themselves or were excluded. */
    bool covered; /* It is a partition, and its rows come with its parent's. */
};
/* reader_inherit.c: sets `only` and `covered`. */
MUST_USE bool sql_reader_separate_heirs(struct sql_conn *conn, const struct sql_listing *listing,
                                        struct listed_choice *choices, struct err *err);
/* reader_narrow.c: works `narrowing` into `select`. */
MUST_USE bool source_table_narrow(struct sql_reader *reader, struct source_table *table, struct err *err);
/* reader_position.c: `batch` has the ordering's columns. It gets no position if its last key makes no sure bound. */
MUST_USE bool source_table_mark_position(const struct sql_reader *reader, const struct source_table *table,
                                         struct batch *batch, struct err *err);

/* reader_snapshots.c: gives the tables their snapshots, once they are split, and orders the splits to suit. */
MUST_USE bool sql_reader_plan_snapshots(struct sql_reader *reader, const struct splits *splits, struct err *err);
void sql_reader_close_snapshots(struct sql_reader *reader);

#endif
