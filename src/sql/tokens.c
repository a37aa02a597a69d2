#include "sql/tokens.h"

static bool is_name_part(char c)
{
    return is_word(c) || c == '$' || (unsigned char)c >= 0x80;
}

static const char *skip_blanks(const char *at)
{
    for (;;) {
        const char *comment_end = starts_with(at, "/*") ? strstr(at + 2, "*/") : NULL;
        if (is_space(*at))
            at++;
        else if (comment_end)
            at = comment_end + 2;
        else if (starts_with(at, "--") || starts_with(at, "# "))
            at += strcspn(at, "\n");
        else
            return at;
    }
}

static const char *skip_quoted(const char *at)
{
    char close = (char)(*at == '[' ? ']' : *at);
    for (at++; *at && (*at != close || at[1] == close); at++)
        at += *at == close;
    return *at ? at + 1 : at;
}

struct sql_token sql_next_token(const char **at)
{
    const char *start = skip_blanks(*at), *end = start;
    enum sql_token_kind kind = SQL_TOKEN_SIGN;
    if (!*start) {
        kind = SQL_TOKEN_END;
    } else if (strchr("'\"`[", *start)) {
        kind = *start == '\'' ? SQL_TOKEN_STRING : SQL_TOKEN_QUOTED;
        end = skip_quoted(start);
    } else if (is_name_part(*start)) {
        while (is_digit(*end) || (*end == '.' && end > start && is_digit(end[1])))
            end++;
        kind = is_name_part(*end) ? SQL_TOKEN_WORD : SQL_TOKEN_NUMBER;
        while (is_name_part(*end))
            end++;
    } else {
        end += MAX_OF(strspn(start, "<>=!|:"), 1);
    }
    *at = end;
    return (struct sql_token){kind, bytes_between(start, end)};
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
