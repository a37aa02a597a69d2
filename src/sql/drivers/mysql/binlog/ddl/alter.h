/* alter.h: what CREATE TABLE and ALTER TABLE make of a definition. The parser stands after the table's name. Each gives
 * NULL if the statement is not understood. */
#ifndef SQL_DRIVERS_MYSQL_BINLOG_DDL_ALTER_H
#define SQL_DRIVERS_MYSQL_BINLOG_DDL_ALTER_H

#include "sql/drivers/mysql/binlog/ddl/parser.h"

struct binlog_table *ddl_create(struct ddl_parser *parser, struct binlog_name name);
/* Gives a changed copy, made as by table_copy. It sets `*moves_rows` if rows came or went with a partition or a
 * tablespace. */
struct binlog_table *ddl_alter(struct ddl_parser *parser, const struct binlog_table *before, bool keeps_origins,
                               bool *moves_rows);

#endif
