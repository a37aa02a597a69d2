/* foreign_keys.h: the members of `struct sql_driver` that concern foreign keys. */
#ifndef SQL_DRIVERS_MYSQL_FOREIGN_KEYS_H
#define SQL_DRIVERS_MYSQL_FOREIGN_KEYS_H

#include "sql/driver.h"

bool my_list_foreign_keys(struct sql_conn *conn, const char *table, enum sql_foreign_scope scope, struct sql_rows *rows,
                          struct err *err);
bool my_run_together(struct sql_conn *conn, struct strings statements, struct err *err);

#endif
