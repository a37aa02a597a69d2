/* parse.h: reads the expression of a default, a check, a computed column or an index into a tree.
 *
 * This folder translates such expressions from one database's SQL to another's; translate.h is the way in. The parser
 * takes what MySQL and PostgreSQL show and what people write for SQLite, and gives one tree for all their spellings of
 * a thing. It knows no subqueries, and no operator that nothing here could translate. */
#ifndef SQL_EXPRESSION_PARSE_H
#define SQL_EXPRESSION_PARSE_H

#include "sql/tokens.h"

enum { SQL_MAX_EXPRESSION_DEPTH = 200 };

enum sql_node_kind {
    NODE_NULL,
    NODE_BOOL,   /* `text` is "true" or "false". */
    NODE_NUMBER, /* `text` may start with a minus. */
    NODE_STRING,
    NODE_BYTES, /* `text` is hexadecimal. */
    NODE_BITS,
    NODE_NAME,
    /* `text` is one of: or and not = <> < <= > >= is in between like ilike glob regexp iregexp || + - * / % div neg.
     * "is" takes two NULLs for equal. The operands of "in" are the value and then the list. */
    NODE_OPERATOR,
    NODE_CALL, /* `text` is the function's name in lower case. EXTRACT(YEAR FROM x) is year(x). */
    NODE_CAST, /* `text` is the type in lower case. */
    NODE_CASE, /* Pairs of a condition and a result, and then the ELSE. */
    NODE_ARRAY,
    NODE_INTERVAL, /* `text` is the unit in lower case, and the operand their number. */
};

struct sql_node {
    enum sql_node_kind kind;
    const char *text;
    const struct sql_node **operands;
    size_t count;
    int depth;
};

/* The tree lives in `arena`. What the parser does not know is ERR_CONFIG. */
const struct sql_node *sql_parse_expression(enum sql_syntax syntax, const char *sql, struct arena *arena,
                                            struct err *err);

/* Whether the node is of that kind, and its text is one of the words. */
static inline bool sql_node_is(const struct sql_node *node, enum sql_node_kind kind, const char *words)
{
    return node->kind == kind && word_is_in(node->text, words);
}

/* The functions that give the current date and time. */
#define SQL_NOW_FUNCTIONS "current_timestamp now localtimestamp transaction_timestamp"

#endif
