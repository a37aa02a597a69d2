/* catalog.h: a table's definition as the server has it now. */
#ifndef SQL_DRIVERS_MYSQL_BINLOG_FOLLOW_CATALOG_H
#define SQL_DRIVERS_MYSQL_BINLOG_FOLLOW_CATALOG_H

#include "sql/capture/log.h"
#include "sql/drivers/mysql/binlog/table.h"

/* Any text is NULL if memory has run out. */
struct binlog_name binlog_catalog_name_of(const struct log_table *table, struct arena *arena);
struct binlog_table *binlog_catalog_read(struct sql_conn *conn, const struct log_table *table, struct arena *arena,
                                         struct err *err);
/* Finds the true labels where the catalogue shows a "?", or notes that they are hidden. */
MUST_USE bool binlog_catalog_recover_labels(struct sql_conn *conn, const struct log_table *named,
                                            struct binlog_table *table, struct err *err);

#endif
