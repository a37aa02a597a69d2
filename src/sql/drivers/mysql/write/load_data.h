/* load_data.h: LOAD DATA LOCAL, from memory. */
#ifndef SQL_DRIVERS_MYSQL_WRITE_LOAD_DATA_H
#define SQL_DRIVERS_MYSQL_WRITE_LOAD_DATA_H

#include "sql/drivers/mysql/write/loader.h"

/* Stores the whole batch, as `load` in sql/driver.h does. */
MUST_USE bool my_load_data(struct my_loader *loader, const struct batch *batch, size_t *skipped, struct err *err);

#endif
