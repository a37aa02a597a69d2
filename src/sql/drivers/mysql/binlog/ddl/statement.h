/* statement.h: which tables a statement in the binary log concerns, and how. */
#ifndef SQL_DRIVERS_MYSQL_BINLOG_DDL_STATEMENT_H
#define SQL_DRIVERS_MYSQL_BINLOG_DDL_STATEMENT_H

#include "sql/drivers/mysql/binlog/ddl/parser.h"

enum ddl_step_kind {
    STEP_CREATE, /* `other` is the table that it is LIKE, if any. */
    STEP_ALTER,
    STEP_RENAME, /* To `other`. */
    STEP_DROP,
    STEP_DROP_SCHEMA,
    STEP_TRUNCATE,
    STEP_WRITE,          /* It writes this table, and the log lacks the rows. */
    STEP_WRITE_NAMED,    /* The same for any tables that it names. */
    STEP_WRITE_ANYWHERE, /* The same for any table at all, as through a stored function. */
};

struct ddl_step {
    enum ddl_step_kind kind;
    struct binlog_name name, other;
    const char *body; /* For ddl_create or ddl_alter. */
    bool if_new;      /* IF NOT EXISTS. */
    bool moves_rows;
};

struct ddl_steps {
    struct ddl_step *items;
    size_t count;
};

/* In the order in which they take effect. If the parser fails, there may be more. */
struct ddl_steps ddl_read_statement(struct ddl_parser *parser);

#endif
