/* reader.h: the reader that every database shares, in the shape of `struct reader_plugin`. */
#ifndef SQL_READ_READER_H
#define SQL_READ_READER_H

#include "sql/pool.h"

struct sql_reader_connection {
    struct strings urls, tables, queries;
};

struct sql_reader_config {
    struct sql_access_config access;
    struct objects connections;
    struct strings columns, excluded_columns, excluded_tables, health_checks;
    const char *where, *split_key, *encoding;
    int64_t split_factor, splits_per_table;
    bool find_tables, auto_key, check_replica;
};

extern const struct opt sql_reader_options[];

void *sql_reader_create(const struct sql_driver *driver, const void *config, const struct host *host, struct err *err);
void sql_reader_inspect(void *job);
bool sql_reader_narrow(void *job, const struct json *narrowing, struct err *err);
bool sql_reader_describe(void *job, struct source *source, struct err *err);
bool sql_reader_advance(void *job, size_t table, const struct increment *increment, const struct json *cursor,
                        const char **next_cursor, struct err *err);
bool sql_reader_track_positions(void *job, bool required, struct err *err);
bool sql_reader_session_zone(void *job, const struct zone **zone, struct err *err);
bool sql_reader_rehearse(void *job, struct err *err);
bool sql_reader_split(void *job, struct splits *splits, struct err *err);
void sql_reader_rest(void *job);
void sql_reader_close(void *job);

void *sql_reader_open(void *job, const struct read_task *request, struct err *err);
bool sql_reader_next(void *task, struct batch *batch, bool *end, struct err *err);
void sql_reader_close_task(void *task);

#endif
