/* writer_job.h: the state that the writer's files share. */
#ifndef SQL_WRITER_JOB_H
#define SQL_WRITER_JOB_H

#include "sql/writer.h"

struct target_table {
    struct sql_login *login;
    const char *name;
    const char *path; /* In the job, for messages. */
    struct sql_table table;
    struct sql_target target; /* Before its fields are suited to a source. */
    bool described;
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
};

/* writer_scripts.c */
bool sql_writer_has_pre_sql(const struct sql_writer *writer);
/* Whether preSql may create a table that does not exist yet. */
bool sql_writer_may_create(const struct sql_writer *writer);
MUST_USE bool sql_writer_check_scripts(const struct sql_writer *writer, struct sql_conn *conn,
                                       const struct target_table *table, struct err *err);

#endif
