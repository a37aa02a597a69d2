/* insert.h: prepared multi-row INSERTs: for upserts, for servers that forbid LOAD DATA LOCAL, and to find bad rows. */
#ifndef SQL_DRIVERS_MYSQL_WRITE_INSERT_H
#define SQL_DRIVERS_MYSQL_WRITE_INSERT_H

#include "sql/drivers/mysql/write/loader.h"

/* Stores rows, as `load` in sql/driver.h does. */
MUST_USE bool my_insert(struct my_loader *loader, const struct batch *batch, size_t first, size_t count,
                        size_t *skipped, struct err *err);
/* Whether the target's upserts must refuse a row that matches by another key, or by another spelling of its key. */
bool my_guards_key(const struct sql_target *target);
/* Appends the target's statement for `rows` rows, with a "?" for each value. */
void my_add_insert(struct buf *out, const struct sql_target *target, size_t rows, bool ignore);

#endif
