/* loader.h: the two ways in which rows go into MySQL. */
#ifndef SQL_DRIVERS_MYSQL_LOADER_H
#define SQL_DRIVERS_MYSQL_LOADER_H

#include "sql/drivers/mysql/my.h"

/* INSERTs are prepared for 1, 2, 4 ... 1024 rows. */
enum { MY_INSERT_SIZES = 11, MY_PACKET_OVERHEAD = 64 };

struct my_loader {
    struct my_conn *conn;
    const struct sql_target *target;
    struct arena arena;
    bool bulk;
    bool takes_empty_labels; /* Strict mode is off for one row, which has such a value. */
    int needless_fallbacks;
    const struct zone *fixed_zone; /* The session's zone, while that is a fixed offset of our choosing. */

    struct buf load_statement, data;

    MYSQL_STMT *inserts[MY_INSERT_SIZES];
    MYSQL_STMT *strict_insert; /* Of one row, where the others say IGNORE. */
    struct buf activity;
};

/* A value as the server is to see it: an instant as the session's wall-clock time, bits as a number. */
struct value my_loader_value(const struct my_loader *loader, const struct field *field, struct value value);

/* Decides whether a statement that got no error stored `rows` rows faithfully, and adds those that it left out as
 * duplicates to `*skipped`. If it may not have, the error is ERR_DIRTY_ROW. */
MUST_USE bool my_loader_verify(struct my_loader *loader, size_t rows, uint64_t affected, bool lenient, size_t *skipped,
                               struct err *err);

/* execution.c: fills `data` with the parameters of `rows` rows, and gives `rows`. If they would take more than `budget`
 * bytes it gives the number that fit, though one row always does. */
size_t my_encode_execution(struct my_loader *loader, const struct batch *batch, size_t first, size_t rows,
                           uint64_t budget);
/* Runs a statement that gives no rows with those parameters. The error is the connection's. */
bool my_send_execution(struct my_loader *loader, const MYSQL_STMT *statement);

/* load_data.c and insert.c. Both are as `load` in driver.h. */
MUST_USE bool my_load_data(struct my_loader *loader, const struct batch *batch, size_t *skipped, struct err *err);
MUST_USE bool my_insert(struct my_loader *loader, const struct batch *batch, size_t first, size_t count,
                        size_t *skipped, struct err *err);
/* Whether its upserts refuse a row that another key, or another spelling, would match. */
bool my_guards_key(const struct sql_target *target);
void my_add_insert(struct buf *out, const struct sql_target *target, size_t rows, bool ignore);

#endif
