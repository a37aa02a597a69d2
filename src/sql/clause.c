#include "sql/clause.h"

#include "sql/text.h"

static const char tail_words[] = "group having window order limit offset fetch for";

static const char *skip_quoted(const char *at, bool backslash_escapes)
{
    char quote = *at++;
    for (; *at && *at != quote; at++)
        at += backslash_escapes && *at == '\\' && at[1];
    return at + (*at != '\0');
}

/* PostgreSQL's $tag$...$tag$. NULL if `at` starts none. */
static const char *skip_dollar_quoted(const char *at)
{
    const char *end = at + 1;
    while (is_word(*end))
        end++;
    const char *close = *end == '$' ? memmem(end + 1, strlen(end + 1), at, (size_t)(end + 1 - at)) : NULL;
    return close ? close + (end + 1 - at) : NULL;
}

const char *sql_skip_quote_or_comment(const struct sql_driver *driver, const char *at)
{
    bool mysql_like = driver->quote == '`';
    const char *comment_end = starts_with(at, "/*") ? strstr(at + 2, "*/") : NULL;
    if (*at == '\'' || *at == '"' || *at == '`')
        return skip_quoted(at, mysql_like && *at != '`');
    if (comment_end)
        return comment_end + 2;
    if (starts_with(at, mysql_like ? "-- " : "--") || (mysql_like && *at == '#'))
        return at + strcspn(at, "\n");
    if (driver->escapes != SQL_ESCAPES_POSTGRESQL)
        return NULL;
    if (starts_with_any_case(at, "E'"))
        return skip_quoted(at + 1, true);
    return *at == '$' ? skip_dollar_quoted(at) : NULL;
}

/* OFFSET and WINDOW are not reserved everywhere, so a column may be called that. */
static bool is_column_name(const char *word, const char *after)
{
    after += strspn(after, " \t\r\n");
    return sql_starts_with(word, "offset window") &&
           (!*after || strchr("<>=!+-*/%|,", *after) ||
            (is_word(*after) && sql_starts_with(after, "is in not between like and or")));
}

/* The first of the words that is outside brackets, quotes and comments, or NULL. */
static const char *find_word(const struct sql_driver *driver, const char *sql, const char *words)
{
    int depth = 0;
    for (const char *at = sql; *at;) {
        const char *after = sql_skip_quote_or_comment(driver, at);
        if (after) {
            at = after;
        } else if (is_word(*at)) {
            const char *start = at;
            while (is_word(*at))
                at++;
            bool plain = (start == sql || start[-1] != '.') && !memchr(start, '_', (size_t)(at - start));
            if (depth == 0 && plain && sql_starts_with(start, words) && !is_column_name(start, at))
                return start;
        } else {
            depth += (*at == '(') - (*at == ')');
            at++;
        }
    }
    return NULL;
}

bool sql_read_addition(const struct sql_driver *driver, const char *text, struct sql_addition *addition,
                       struct arena *arena, struct err *err)
{
    *addition = (struct sql_addition){0};
    const char *tidy = sql_tidy(text, arena);
    if (!tidy)
        return err_no_memory(err);
    if (find_word(driver, tidy, "or") == tidy)
        return err_set(err, ERR_CONFIG,
                       "the condition starts with OR; start it with AND, or move the whole filter into it");
    if (find_word(driver, tidy, "and where") == tidy)
        while (is_word(*tidy))
            tidy++;
    addition->tail = find_word(driver, tidy, tail_words);
    const char *condition = addition->tail ? arena_copy(arena, tidy, (size_t)(addition->tail - tidy)) : tidy;
    if (!condition)
        return err_no_memory(err);
    addition->condition = is_blank(condition) ? NULL : condition + strspn(condition, " ");
    return true;
}

bool sql_add_to_query(struct buf *out, const struct sql_driver *driver, const char *query, struct sql_addition addition,
                      struct err *err)
{
    const char *from = find_word(driver, query, "from");
    if (!from || find_word(driver, query, "union intersect except") || !sql_starts_with(query, "select with"))
        return err_set(err, ERR_CONFIG,
                       "a condition can be added only to a single SELECT ... FROM; put this query in a subquery");
    const char *where = find_word(driver, from, "where");
    const char *tail = find_word(driver, where ? where : from, tail_words);
    if (tail && addition.tail)
        return err_set(err, ERR_CONFIG, "both the query and the added text have a clause after their WHERE");
    const char *end = tail ? tail : query + strlen(query);
    if (!addition.condition)
        buf_add_bytes(out, bytes_between(query, end));
    else if (where)
        buf_printf(out, "%.*sWHERE (%.*s) AND (%s)", BYTES_ARGS(bytes_between(query, where)),
                   BYTES_ARGS(bytes_between(where + strlen("where"), end)), addition.condition);
    else
        buf_printf(out, "%.*s WHERE (%s)", BYTES_ARGS(bytes_between(query, end)), addition.condition);
    if (tail || addition.tail)
        buf_printf(out, " %s", tail ? tail : addition.tail);
    return buf_ok(out, err);
}
