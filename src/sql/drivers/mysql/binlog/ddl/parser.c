#include "sql/drivers/mysql/binlog/ddl/parser.h"

#include <ctype.h>

static bool begins(const char *at, const char *end, const char *text)
{
    return (size_t)(end - at) >= strlen(text) && memcmp(at, text, strlen(text)) == 0;
}

/* The end of a comment that starts here and holds no SQL, or NULL. */
static const char *comment_end(const char *at, const char *end)
{
    size_t left = (size_t)(end - at);
    if (begins(at, end, "/*") && !begins(at, end, "/*!") && !begins(at, end, "/*M!")) {
        const char *close = memmem(at + 2, left - 2, "*/", 2);
        return close ? close + 2 : end;
    }
    if (*at != '#' && !(begins(at, end, "--") && (left == 2 || is_space(at[2]))))
        return NULL;
    const char *close = memchr(at, '\n', left);
    return close ? close : end;
}

static const char *add_quoted(struct buf *out, const char *at, const char *end, bool backslashes_escape)
{
    char quote = *at;
    buf_add_char(out, *at++);
    for (; at < end && *at != quote; at++) {
        if (*at == '\0' || (*at == '\\' && quote != '`'))
            buf_add_char(out, '\\');
        at += *at == '\\' && quote != '`' && backslashes_escape && at + 1 < end;
        buf_add_char(out, (char)(*at ? *at : '0'));
    }
    buf_add_char(out, quote);
    return at < end ? at + 1 : end;
}

void ddl_add_normal_form(struct buf *out, struct bytes text, bool backslashes_escape)
{
    for (const char *at = text.data, *end = at + text.size; at < end;) {
        const char *after = comment_end(at, end);
        if (after || *at == '\0') {
            buf_add_char(out, ' ');
            at = after ? after : at + 1;
        } else if (strchr("'\"`", *at)) {
            at = add_quoted(out, at, end, backslashes_escape);
        } else if (begins(at, end, "/*M!")) {
            buf_add_text(out, "/*!");
            at += strlen("/*M!");
        } else {
            buf_add_text(out, begins(at, end, "--") ? "- " : "");
            at += begins(at, end, "--");
            buf_add_char(out, *at++);
        }
    }
}

void ddl_fail(struct ddl_parser *parser)
{
    parser->failed = true;
    parser->at = "";
}

struct sql_token ddl_next(struct ddl_parser *parser)
{
    return sql_next_token_in(SYNTAX_MYSQL, &parser->at);
}

struct sql_token ddl_peek(const struct ddl_parser *parser)
{
    const char *at = parser->at;
    return sql_next_token_in(SYNTAX_MYSQL, &at);
}

bool ddl_sees(const struct ddl_parser *parser, const char *list)
{
    return sql_token_is(ddl_peek(parser), list);
}

bool ddl_take(struct ddl_parser *parser, const char *list)
{
    bool found = ddl_sees(parser, list);
    if (found)
        ddl_next(parser);
    return found;
}

void ddl_expect(struct ddl_parser *parser, const char *list)
{
    if (!ddl_take(parser, list))
        ddl_fail(parser);
}

bool ddl_take_phrase(struct ddl_parser *parser, const char *phrase)
{
    const char *at = parser->at;
    for (struct bytes rest = bytes_of(phrase), word; bytes_next_part(&rest, ' ', &word);) {
        struct bytes found = sql_next_token_in(SYNTAX_MYSQL, &at).text;
        if (found.size != word.size || strncasecmp(found.data, word.data, word.size) != 0)
            return false;
    }
    parser->at = at;
    return true;
}

bool ddl_ends_item(const struct ddl_parser *parser)
{
    struct sql_token token = ddl_peek(parser);
    return token.kind == SQL_TOKEN_END || sql_token_is(token, ", ) ;");
}

void ddl_skip(struct ddl_parser *parser)
{
    long depth = 0;
    struct sql_token token;
    do {
        token = ddl_next(parser);
        depth += bytes_is(token.text, "(") - bytes_is(token.text, ")");
    } while (depth > 0 && token.kind != SQL_TOKEN_END);
}

void ddl_skip_item(struct ddl_parser *parser)
{
    while (!ddl_ends_item(parser))
        ddl_skip(parser);
}

const char *ddl_keep(struct ddl_parser *parser, const struct buf *text)
{
    struct err ignored;
    const char *kept = buf_keep(text, parser->arena, &ignored);
    if (!kept)
        ddl_fail(parser);
    return kept ? kept : "";
}

const char *ddl_take_name(struct ddl_parser *parser)
{
    AUTO_BUF name = {0};
    struct sql_token token = ddl_next(parser);
    if (token.kind == SQL_TOKEN_END || token.kind == SQL_TOKEN_SIGN)
        ddl_fail(parser);
    sql_add_token_value(&name, SYNTAX_MYSQL, token);
    return ddl_keep(parser, &name);
}

struct binlog_name ddl_take_table(struct ddl_parser *parser)
{
    struct binlog_name name = {parser->database, ddl_take_name(parser)};
    if (ddl_take(parser, ".")) {
        name.schema = name.table;
        name.table = ddl_take_name(parser);
    }
    return name;
}

bool ddl_take_charset(struct ddl_parser *parser, const char **charset)
{
    bool collates = ddl_take(parser, "collate");
    if (!collates && !ddl_take(parser, "charset") && !ddl_take_phrase(parser, "character set") &&
        !ddl_take_phrase(parser, "char set"))
        return false;
    ddl_take(parser, "=");
    AUTO_BUF name = {0};
    for (const char *at = ddl_take_name(parser); *at && *at != '_'; at++)
        buf_add_char(&name, (char)tolower((unsigned char)*at));
    /* Some of MariaDB's collations belong to no one character set. The database's default is not known here. */
    if (word_is_in(buf_text(&name), "uca1400 default"))
        *charset = collates ? *charset : NULL;
    else
        *charset = bytes_is(buf_bytes(&name), "utf8") ? "utf8mb3" : ddl_keep(parser, &name);
    return true;
}
