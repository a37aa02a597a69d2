/* config.h: the options of a database writer, as the job gives them. Read-only. */
#ifndef SQL_WRITE_TARGET_CONFIG_H
#define SQL_WRITE_TARGET_CONFIG_H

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
    bool swap, swap_filtered, create, add_columns, widen, require_empty;
    const struct json *renamed;
    struct strings dropped;
    int64_t batch_rows, batch_bytes;
    struct fit_rules coercion;
    const char *rewritten; /* Takes the keys that a plugin's `rewrite` has turned into others. Never read. */
};

extern const struct opt sql_writer_options[];

#endif
