/* compare.h: works out what has become of a table, from the columns that the log lists or from the catalogue.
 *
 * The log is exact in time but has only names and types. The catalogue tells more, but only of the present. Where the
 * two leave a doubt, the table's rows are copied again. */
#ifndef SQL_DRIVERS_POSTGRESQL_WAL_COMPARE_H
#define SQL_DRIVERS_POSTGRESQL_WAL_COMPARE_H

#include "change/event.h"
#include "sql/drivers/postgresql/wal/pgoutput.h"
#include "sql/drivers/postgresql/wal/table.h"

/* Whether a RELATION message lists the table's columns. It may leave generated ones out. If so, `sent` has the index
 * in the table of each that it lists. */
bool compare_matches_log(const struct wal_table *table, struct pgoutput_list columns, size_t *sent);

/* Gives the table as a RELATION message with other columns shows it. `present` has no columns if it is gone by now. */
MUST_USE bool compare_derive(const struct wal_table *before, struct pgoutput_list columns,
                             const struct wal_table *present, struct wal_table *after, struct arena *arena,
                             struct err *err);

/* Fills in `sources` of `struct schema_change`, and says whether a target could tell the two apart. */
bool compare_columns(const struct wal_table *before, const struct wal_table *after, size_t *sources);
/* Whether values may have changed that the log does not have. */
bool compare_fills_values(const struct wal_table *before, const struct wal_table *present, const size_t *sources);
/* Whether rows may have come or gone that the log does not have. */
MUST_USE bool compare_moves_rows(struct sql_conn *conn, const struct wal_table *before, const struct wal_table *present,
                                 bool *moves, struct err *err);

#endif
