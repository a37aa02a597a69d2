/* config.h: the options that every database reader has. */
#ifndef SQL_READ_SOURCE_CONFIG_H
#define SQL_READ_SOURCE_CONFIG_H

#include "sql/pool.h"

#define SQL_MAX_SPLITS 4096 /* For one table. */

/* One entry of `connection`. */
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
    struct sql_keeper keeper; /* No option: a writer sets it to read its tables back. */
};

extern const struct opt sql_reader_options[];

#endif
