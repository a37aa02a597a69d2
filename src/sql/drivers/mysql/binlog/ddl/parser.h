/* parser.h: the tokens of a statement in the binary log. The server has accepted the statement, so the parsers of this
 * folder pass over all that does not shape a table's rows.
 *
 *   statement.h     which tables a statement concerns, and how
 *   alter.h         what CREATE TABLE and ALTER TABLE make of a definition
 *   declarations.h  columns and keys
 *   compare.h       what a change of definition means for a copy of the table */
#ifndef SQL_DRIVERS_MYSQL_BINLOG_DDL_PARSER_H
#define SQL_DRIVERS_MYSQL_BINLOG_DDL_PARSER_H

#include "sql/drivers/mysql/binlog/table.h"
#include "sql/tokens.h"

struct ddl_parser {
    const char *at;
    struct arena *arena;
    const char *database; /* For names without one. */
    bool mariadb;
    bool real_is_float; /* The sql_mode REAL_AS_FLOAT. */
    bool failed;        /* It is not understood, or memory has run out. The text then seems to end. */
};

/* Appends a statement in UTF-8 as the parser takes it: backslashes escape, and no zero byte is left. */
void ddl_add_normal_form(struct buf *out, struct bytes text, bool backslashes_escape);

void ddl_fail(struct ddl_parser *parser);
struct sql_token ddl_peek(const struct ddl_parser *parser);
struct sql_token ddl_next(struct ddl_parser *parser);
/* These take a list of alternatives, with spaces between them. */
bool ddl_sees(const struct ddl_parser *parser, const char *list);
bool ddl_take(struct ddl_parser *parser, const char *list);
void ddl_expect(struct ddl_parser *parser, const char *list);
/* Takes all of these words, or none. */
bool ddl_take_phrase(struct ddl_parser *parser, const char *phrase);

/* Whether a comma, a closing bracket or the end is next. */
bool ddl_ends_item(const struct ddl_parser *parser);
/* Passes a token, or all of a pair of brackets. */
void ddl_skip(struct ddl_parser *parser);
void ddl_skip_item(struct ddl_parser *parser);

/* None of these gives NULL. */
const char *ddl_keep(struct ddl_parser *parser, const struct buf *text);
const char *ddl_take_name(struct ddl_parser *parser); /* Or a text. */
struct binlog_name ddl_take_table(struct ddl_parser *parser);

/* Takes CHARACTER SET, CHARSET or COLLATE with its value, if that is next, and sets the character set. */
bool ddl_take_charset(struct ddl_parser *parser, const char **charset);

#endif
