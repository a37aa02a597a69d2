#include "sql/tokens.h"

static bool is_name_part(char c)
{
    return is_word(c) || c == '$' || (unsigned char)c >= 0x80;
}

static const char *skip_blanks(enum sql_syntax syntax, const char *at)
{
    for (;;) {
        const char *comment_end = starts_with(at, "/*") ? strstr(at + 2, "*/") : NULL;
        if (is_space(*at))
            at++;
        else if (syntax == SYNTAX_MYSQL && starts_with(at, "/*!"))
            at += 3 + strspn(at + 3, "0123456789");
        else if (syntax == SYNTAX_MYSQL && starts_with(at, "*/"))
            at += 2;
        else if (comment_end)
            at = comment_end + 2;
        else if (starts_with(at, "--") || (syntax == SYNTAX_ANY && starts_with(at, "# ")) ||
                 (syntax == SYNTAX_MYSQL && *at == '#'))
            at += strcspn(at, "\n");
        else
            return at;
    }
}

static const char *skip_quoted(const char *at, bool escapes)
{
    char close = (char)(*at == '[' ? ']' : *at);
    for (at++; *at && (*at != close || at[1] == close); at++)
        at += *at == close || (escapes && *at == '\\' && at[1]);
    return *at ? at + 1 : at;
}

static const char *skip_digits(const char *at)
{
    return at + strspn(at, "0123456789");
}

static const char *skip_number(const char *at)
{
    at = skip_digits(at);
    if (*at == '.')
        at = skip_digits(at + 1);
    if (*at != 'e' && *at != 'E')
        return at;
    const char *exponent = at + 1 + (at[1] == '+' || at[1] == '-');
    return is_digit(*exponent) ? skip_digits(exponent) : at;
}

static size_t measure_sign(enum sql_syntax syntax, const char *at)
{
    if (syntax == SYNTAX_POSTGRESQL && *at != ':')
        return strchr("<>=!|~@#&^?", *at) || starts_with(at, "->") ? 1 + strspn(at + 1, "<>=!|~@#&^?*") : 1;
    return syntax != SYNTAX_ANY && starts_with(at, "->") ? 1 + strspn(at + 1, ">") : MAX_OF(strspn(at, "<>=!|:"), 1);
}

struct sql_token sql_next_token_in(enum sql_syntax syntax, const char **at)
{
    static const char *const quotes[] = {
        [SYNTAX_ANY] = "'\"`[", [SYNTAX_MYSQL] = "'\"`", [SYNTAX_POSTGRESQL] = "'\"", [SYNTAX_SQLITE] = "'\"`["};
    const char *start = skip_blanks(syntax, *at), *end = start;
    enum sql_token_kind kind = SQL_TOKEN_SIGN;
    if (!*start) {
        kind = SQL_TOKEN_END;
    } else if (strchr(quotes[syntax], *start)) {
        kind = *start == '\'' ? SQL_TOKEN_STRING : SQL_TOKEN_QUOTED;
        end = skip_quoted(start, syntax == SYNTAX_MYSQL && *start != '`');
    } else if (syntax == SYNTAX_POSTGRESQL && starts_with_any_case(start, "e'")) {
        kind = SQL_TOKEN_STRING;
        end = skip_quoted(start + 1, true);
    } else if (syntax != SYNTAX_ANY && is_digit(start[*start == '.']) && !is_name_part(*skip_number(start))) {
        kind = SQL_TOKEN_NUMBER;
        end = skip_number(start);
    } else if (is_name_part(*start)) {
        while (is_digit(*end) || (*end == '.' && end > start && is_digit(end[1])))
            end++;
        kind = is_name_part(*end) ? SQL_TOKEN_WORD : SQL_TOKEN_NUMBER;
        while (is_name_part(*end))
            end++;
    } else {
        end += measure_sign(syntax, start);
    }
    *at = end;
    return (struct sql_token){kind, bytes_between(start, end)};
}

struct sql_token sql_next_token(const char **at)
{
    return sql_next_token_in(SYNTAX_ANY, at);
}

static void add_escaped(struct buf *out, enum sql_syntax syntax, char letter)
{
    static const char letters[] = "nrtb0Z", meanings[] = "\n\r\t\b\0\x1A";
    const char *known = strchr(letters, letter);
    /* MySQL keeps the backslash before LIKE's wildcards. */
    if (syntax == SYNTAX_MYSQL && (letter == '%' || letter == '_'))
        buf_add_char(out, '\\');
    buf_add_char(out, (char)(known ? meanings[known - letters] : letter));
}

void sql_add_token_value(struct buf *out, enum sql_syntax syntax, struct sql_token token)
{
    if (token.kind != SQL_TOKEN_STRING && token.kind != SQL_TOKEN_QUOTED) {
        buf_add_bytes(out, token.text);
        return;
    }
    bool prefixed = is_word(*token.text.data);
    const char *at = token.text.data + prefixed, *last = token.text.data + token.text.size - 1;
    bool escapes = prefixed || (syntax == SYNTAX_MYSQL && *at == '\'');
    char close = (char)(*at == '[' ? ']' : *at);
    for (at++; at < last; at++) {
        if (escapes && *at == '\\') {
            add_escaped(out, syntax, *++at);
            continue;
        }
        buf_add_char(out, *at);
        at += *at == close;
    }
}

bool sql_token_is(struct sql_token token, const char *list)
{
    for (struct bytes rest = bytes_of(list), word; bytes_next_part(&rest, ' ', &word);)
        if (word.size == token.text.size && strncasecmp(word.data, token.text.data, word.size) == 0)
            return true;
    return false;
}

bool sql_take_token(const char **at, const char *list)
{
    const char *after = *at;
    bool found = sql_token_is(sql_next_token(&after), list);
    if (found)
        *at = after;
    return found;
}

void sql_add_quoted_text(struct buf *out, enum sql_syntax syntax, const char *text)
{
    buf_add_char(out, '\'');
    for (; *text; text++) {
        if (*text == '\'' || (*text == '\\' && syntax == SYNTAX_MYSQL))
            buf_add_char(out, *text);
        buf_add_char(out, *text);
    }
    buf_add_char(out, '\'');
}
