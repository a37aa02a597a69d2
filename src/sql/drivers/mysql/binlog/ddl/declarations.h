/* declarations.h: reads a column or a key, as CREATE TABLE and ALTER TABLE declare them. */
#ifndef SQL_DRIVERS_MYSQL_BINLOG_DDL_DECLARATIONS_H
#define SQL_DRIVERS_MYSQL_BINLOG_DDL_DECLARATIONS_H

#include "sql/drivers/mysql/binlog/ddl/parser.h"

struct column_declaration {
    struct binlog_column column;
    bool primary, unique, versions;
    const char *references; /* What follows REFERENCES, or NULL. */
    bool first;
    const char *after;
};

/* The table gives its character set. */
struct column_declaration ddl_read_column(struct ddl_parser *parser, const struct binlog_table *table);
void ddl_read_default(struct ddl_parser *parser, struct binlog_column *column);
/* Text in the character set "binary" becomes bytes. */
void ddl_set_charset(struct ddl_parser *parser, struct binlog_column *column, const char *charset);
/* Adds the keys that came with a column. */
void ddl_add_column_keys(struct ddl_parser *parser, const struct column_declaration *declared,
                         struct binlog_table *table);

/* Whether a key, a check or a period is next, rather than a column. */
bool ddl_sees_constraint(const struct ddl_parser *parser);
void ddl_add_constraint(struct ddl_parser *parser, struct binlog_table *table);

#endif
