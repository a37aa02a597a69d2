/* describe.h: a table's definition as the fields and keys that a snapshot of it gives. */
#ifndef SQL_DRIVERS_MYSQL_BINLOG_DESCRIBE_H
#define SQL_DRIVERS_MYSQL_BINLOG_DESCRIBE_H

#include "sql/drivers/mysql/binlog/rows.h"
#include "sql/drivers/mysql/my.h"

/* It may ask the server for its time zone and character sets. The result lives in the arena of the connection's login.
 */
MUST_USE bool binlog_describe(struct my_conn *conn, const struct binlog_table *table, struct row_source *source,
                              struct err *err);

#endif
