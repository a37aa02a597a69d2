/* loader.h: the two ways in which rows go into MySQL. */
#ifndef SQL_MYSQL_LOADER_H
#define SQL_MYSQL_LOADER_H

#include "sql/mysql/my.h"

/* INSERTs are prepared for 1, 2, 4 ... 1024 rows. */
enum { MY_INSERT_SIZES = 11 };

struct my_loader {
    struct my_conn *conn;
    const struct sql_target *target;
    struct arena arena;
    bool bulk;
    int needless_fallbacks;
    const struct zone *fixed_zone; /* The session's zone, while that is a fixed offset of our choosing. */

    struct buf load_statement, data;

    MYSQL_STMT *inserts[MY_INSERT_SIZES];
    MYSQL_STMT *strict_insert; /* Of one row, where the others say IGNORE. */
    MYSQL_BIND *binds;
    struct my_parameter *parameters;
    size_t most_rows;
    struct buf activity;
};

/* A value as the server is to see it: an instant as the session's wall-clock time, bits as a number. */
struct value my_loader_value(const struct my_loader *loader, const struct field *field, struct value value);

/* Decides whether a statement that got no error stored `rows` rows faithfully, and adds those that it left out as
 * duplicates to `*skipped`. If it may not have, the error is ERR_DIRTY_ROW. */
MUST_USE bool my_loader_verify(struct my_loader *loader, size_t rows, uint64_t affected, bool lenient, size_t *skipped,
                               struct err *err);

/* load_data.c and insert.c. Both are as `load` in driver.h. */
MUST_USE bool my_load_data(struct my_loader *loader, const struct batch *batch, size_t *skipped, struct err *err);
MUST_USE bool my_insert(struct my_loader *loader, const struct batch *batch, size_t first, size_t count,
                        size_t *skipped, struct err *err);
void my_add_insert(struct buf *out, const struct sql_target *target, size_t rows, bool ignore);

#endif
