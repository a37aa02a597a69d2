/* tokens.h: the words, names and literals of SQL that a user wrote, in any dialect. */
#ifndef SQL_TOKENS_H
#define SQL_TOKENS_H

#include "base/buf.h"

enum sql_token_kind {
    SQL_TOKEN_END,
    SQL_TOKEN_WORD,   /* A keyword, or a name without quotes. */
    SQL_TOKEN_QUOTED, /* In double quotes, backquotes or square brackets. */
    SQL_TOKEN_STRING,
    SQL_TOKEN_NUMBER,
    SQL_TOKEN_SIGN, /* An operator, a bracket or a separator. */
};

struct sql_token {
    enum sql_token_kind kind;
    struct bytes text; /* As written. */
};

/* Takes the token at `*at`, after spaces and comments. A backslash escapes nothing. */
struct sql_token sql_next_token(const char **at);

/* The rules of one kind of server, for SQL that such a server has shown or stored. */
enum sql_syntax { SYNTAX_ANY, SYNTAX_MYSQL, SYNTAX_POSTGRESQL, SYNTAX_SQLITE };
/* As sql_next_token. What MySQL's conditional comments hold counts as SQL. */
struct sql_token sql_next_token_in(enum sql_syntax syntax, const char **at);
/* Appends the name or the text that a token stands for. */
void sql_add_token_value(struct buf *out, enum sql_syntax syntax, struct sql_token token);
/* Appends a text in quotes. For MySQL, a backslash must escape. */
void sql_add_quoted_text(struct buf *out, enum sql_syntax syntax, const char *text);

/* Whether it is one of the keywords or signs in a list with spaces between them, in any letter case. */
bool sql_token_is(struct sql_token token, const char *list);
/* Moves `*at` past the next token if that is in the list. */
bool sql_take_token(const char **at, const char *list);

#endif
