/* reader_job.h: the state that the reader's files share. */
#ifndef SQL_READER_JOB_H
#define SQL_READER_JOB_H

#include "sql/reader.h"

/* One entry of `connection`. */
struct source_database {
    struct sql_login **alternatives;
    size_t alternative_count;
    struct sql_login *login; /* The first alternative that works. */
    size_t table_count;
    size_t split_count;

    /* Guarded by the reader's lock. */
    struct sql_conn *snapshot_holder;
    const char *snapshot;
    size_t finished_splits;
    bool snapshot_tried;
};

/* A table, or one of the job's queries. */
struct source_table {
    struct source_database *database;
    const char *path;    /* In the job, for messages. */
    const char *name;    /* NULL for a query. */
    const char *query;   /* NULL for a table. */
    const char *columns; /* The select list. */
    const char *filter;  /* May be NULL. */
    struct sql_shape shape;
    struct sql_keys keys;
};

struct sql_reader {
    const struct sql_reader_config *config;
    struct sql_pool pool;
    struct source_database *databases;
    size_t database_count;
    struct source_table *tables;
    size_t table_count;

    pthread_mutex_t lock;
    struct arena snapshot_names;
};

/* The query for a table's rows, within `range` if that is not NULL. */
MUST_USE bool source_table_select(const struct source_table *table, const char *range, struct sql_select *select,
                                  struct arena *arena, struct err *err);

/* Whether the job may have several splits of one database open at once. */
bool sql_reader_may_split(const struct sql_reader *reader);

#endif
