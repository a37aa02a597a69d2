/* generated.h: the values of generated columns, which the log lacks before PostgreSQL 18. Their formulas depend on the
 * row alone, so the server can work them out again. That takes a round trip for each row. */
#ifndef SQL_DRIVERS_POSTGRESQL_WAL_GENERATED_H
#define SQL_DRIVERS_POSTGRESQL_WAL_GENERATED_H

#include "sql/drivers/postgresql/wal/table.h"

/* A table's formulas, as the catalogue has them now. It starts zeroed. */
struct generated {
    struct arena arena;
    struct sql_rows columns;
};

/* A row as the server's texts, by the table's columns. A text without `data` is NULL. */
struct text_row {
    struct bytes *texts;
    uint8_t *present;
};

/* Fills in the row's absent generated columns, with texts in `arena`. One stays absent if it has no formula any more,
 * or if that needs a long value that the log lacks and the row has gone since. */
MUST_USE bool generated_fill(struct generated *generated, struct sql_conn *conn, const struct wal_table *table,
                             struct text_row row, struct arena *arena, struct err *err);
void generated_clear(struct generated *generated);

#endif
