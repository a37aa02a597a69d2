/* ranges.h: cuts a table into ranges of a key that hold each row exactly once. Planning thread. */
#ifndef SQL_READ_SPLIT_RANGES_H
#define SQL_READ_SPLIT_RANGES_H

#include "sql/conn.h"

#define SQL_LONGEST_BOUND 255 /* In bytes. Servers sort long values by their start alone. */

struct split_request {
    const char *table;
    const char *filter; /* May be NULL. */
    const char *key;    /* SQL for the column. */
    bool unique, nullable;
    uint64_t estimated_rows; /* Of the whole table; 0 is unknown. */
    size_t parts;
};

struct key_ranges {
    const char **conditions; /* Empty if the table is best read whole. */
    size_t count;
    size_t even_count; /* This many ranges share `rows` evenly. One more may follow, for the NULL keys. */
    uint64_t rows;
};

/* The first and last ranges are open, so rows that arrive later still fall in one. Allocates in the login's arena. */
MUST_USE bool sql_split(struct sql_conn *conn, const struct split_request *request, struct key_ranges *ranges,
                        struct err *err);

#endif
