#include "sql/write/target/each_row.h"

enum { BATCH_ROWS = 1024, BATCH_BYTES = 1 << 20 };

bool sql_each_row(struct sql_conn *conn, struct sql_select select, bool in_transaction, sql_row_fn *visit,
                  void *context, struct err *err)
{
    const struct sql_driver *driver = conn->driver;
    struct sql_shape shape;
    if (!driver->describe_query(conn, select, &shape, err))
        return false;
    /* A cursor goes back to this savepoint when it is closed. */
    if (in_transaction && !sql_execute(conn, SQL_SAVEPOINT, NULL, err))
        return false;
    conn->in_snapshot = in_transaction;
    struct sql_scan scan = {select, &shape, .fast = false};
    struct sql_cursor *cursor = driver->scan(conn, &scan, err);
    struct batch batch = {0};
    bool ok = cursor != NULL;
    for (bool end = false; ok && !end;) {
        ok = batch_reset(&batch, &shape.schema, BATCH_ROWS, BATCH_BYTES, err);
        ok = ok && driver->fetch(cursor, &batch, &end, err);
        for (size_t row = 0; ok && row < batch.rows; row++)
            ok = visit(context, &batch, row, err);
    }
    if (cursor)
        driver->close_cursor(cursor);
    conn->in_snapshot = false;
    batch_free(&batch);
    return ok;
}
