/* writer.h: the writer that every database shares, in the shape of `struct writer_plugin`. */
#ifndef SQL_WRITE_WRITER_H
#define SQL_WRITE_WRITER_H

#include "sql/pool.h"

struct sql_writer_connection {
    const char *url;
    struct strings tables;
};

enum sql_column_mapping { SQL_MAP_BY_POSITION, SQL_MAP_BY_NAME };

struct sql_writer_config {
    struct sql_access_config access;
    struct objects connections;
    struct strings columns, pre_sql, post_sql;
    const char *mode, *reader_condition, *reader_parameters;
    int column_mapping;
    bool swap, swap_filtered, create, add_columns, require_empty;
    int64_t batch_rows, batch_bytes;
    struct fit_rules fit;
    const char *rewritten; /* For the keys that a plugin has turned into others. */
};

extern const struct opt sql_writer_options[];

void *sql_writer_create(const struct sql_driver *driver, const void *config, const struct host *host, struct err *err);
void sql_writer_inspect(void *job);
struct state_store *sql_writer_open_state(void *job, const char *name, struct err *err);
bool sql_writer_use_state(void *job, struct state_store *store, bool resumable, struct err *err);
bool sql_writer_ask_for_narrowing(void *job, const char **narrowing, struct err *err);
bool sql_writer_describe(void *job, const struct source *source, struct target *target, struct err *err);
bool sql_writer_find_table(void *job, const struct table_request *request, struct change_table **table,
                           struct err *err);
bool sql_writer_read_back(void *job, const struct read_back_request *request, struct read_back *back, struct err *err);
bool sql_writer_prepare(void *job, struct err *err);
bool sql_writer_finish(void *job, const char *state, struct err *err);
void sql_writer_abort(void *job);
void sql_writer_close(void *job);

void *sql_writer_open(void *job, const struct write_task *request, struct err *err);
bool sql_writer_write(void *task, struct batch *batch, struct err *err);
bool sql_writer_commit(void *task, const struct progress *progress, enum durability *durability, struct err *err);
void sql_writer_close_task(void *task);

#endif
