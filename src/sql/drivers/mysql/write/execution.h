/* execution.h: the protocol's COM_STMT_EXECUTE, written straight from a batch. The library's own binding copies a
 * description of over 100 bytes for every value, which costs more than all the rest of a job. */
#ifndef SQL_DRIVERS_MYSQL_WRITE_EXECUTION_H
#define SQL_DRIVERS_MYSQL_WRITE_EXECUTION_H

#include "sql/drivers/mysql/write/loader.h"

/* Fills `loader->data` with the parameters of `rows` rows, and returns `rows`. If they would take more than `budget`
 * bytes, it returns the number that fit, and must be called again. A single row always fits. */
size_t my_encode_execution(struct my_loader *loader, const struct batch *batch, size_t first, size_t rows,
                           uint64_t budget);
/* Runs a statement that gives no rows, with the parameters in `loader->data`. After a failure, call my_fail. */
bool my_send_execution(struct my_loader *loader, const MYSQL_STMT *statement);

#endif
