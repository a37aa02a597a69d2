/* fields.h: a tracked table as events show it. */
#ifndef SQL_DRIVERS_POSTGRESQL_WAL_FIELDS_H
#define SQL_DRIVERS_POSTGRESQL_WAL_FIELDS_H

#include "change/event.h"
#include "sql/drivers/postgresql/wal/table.h"

/* Its fields are those that a query of the table would have. All of it lives in `arena`. */
const struct event_table *fields_describe(struct sql_conn *conn, const struct wal_table *table, struct arena *arena,
                                          struct err *err);

/* Reads the server's text for a value of the field. The value may point into the text. */
MUST_USE bool fields_read_value(const struct field *field, struct bytes text, struct value *value, struct arena *arena,
                                struct err *err);

#endif
