/* shape.h: what shape.c learns about a query without running it, and cursor.c needs to read the result. It is the
 * `detail` of a `struct sql_shape`, and is read-only after planning. */
#ifndef SQL_DRIVERS_MYSQL_READ_SHAPE_H
#define SQL_DRIVERS_MYSQL_READ_SHAPE_H

#include "sql/drivers/mysql/charsets.h"

struct my_shape {
    bool unpreparable; /* The server cannot prepare the statement, so its result comes as text. */
    bool has_float;    /* A text result would cut a FLOAT to six digits, so the result must be binary. */

    /* A TIMESTAMP arrives as wall-clock time, which is ambiguous in the hour that a zone repeats. In such a zone an
     * extra "epoch column", after the query's own, gives its seconds since 1970. */
    const char *epoch_columns; /* Their SQL, each after a comma. */
    const size_t *epoch_of;    /* For each epoch column, the index of its TIMESTAMP column. */
    size_t epoch_count;

    /* Each column's character set, or NULL for UTF-8. The array itself is NULL if the server converts the text. */
    const struct my_charset **charsets;
    const unsigned *collations; /* With `charsets`: each column's collation id, which shows a later ALTER. */
};

#endif
