#include "sql/escapes.h"

#include "sql/clause.h"

enum { MAX_ARGUMENTS = 4 };

/* Each form has its arguments as #1 to #4. `count` is their number. */
struct function {
    const char *name;
    size_t count;
    const char *form;
};

/* JDBC's scalar functions that PostgreSQL spells otherwise. MySQL has them all under JDBC's names. */
static const struct function postgresql_functions[] = {
    {"ceiling", 1, "ceil(#1)"},
    {"log", 1, "ln(#1)"},
    {"log10", 1, "log(#1)"},
    {"power", 2, "pow(#1, #2)"},
    {"truncate", 2, "trunc(#1, #2)"},
    {"char", 1, "chr(#1)"},
    {"concat", 2, "(#1 || #2)"},
    {"insert", 4, "overlay(#1 placing #4 from #2 for #3)"},
    {"lcase", 1, "lower(#1)"},
    {"ucase", 1, "upper(#1)"},
    {"length", 1, "length(trim(trailing from #1))"},
    {"locate", 2, "position(#1 in #2)"},
    {"space", 1, "repeat(' ', #1)"},
    {"substring", 2, "substr(#1, #2)"},
    {"substring", 3, "substr(#1, #2, #3)"},
    {"curdate", 0, "current_date"},
    {"curtime", 0, "current_time"},
    {"dayname", 1, "to_char(#1, 'Day')"},
    {"monthname", 1, "to_char(#1, 'Month')"},
    {"dayofmonth", 1, "extract(day from #1)"},
    {"dayofweek", 1, "(extract(dow from #1) + 1)"},
    {"dayofyear", 1, "extract(doy from #1)"},
    {"hour", 1, "extract(hour from #1)"},
    {"minute", 1, "extract(minute from #1)"},
    {"second", 1, "extract(second from #1)"},
    {"week", 1, "extract(week from #1)"},
    {"month", 1, "extract(month from #1)"},
    {"quarter", 1, "extract(quarter from #1)"},
    {"year", 1, "extract(year from #1)"},
    {"database", 0, "current_database()"},
    {"user", 0, "user"},
    {"ifnull", 2, "coalesce(#1, #2)"},
};

struct translation {
    const struct sql_driver *driver;
    int depth;
};

/* A word goes whole, so that the end of DATE'...' is not taken for the start of E'...'. */
static const char *step_over(const struct sql_driver *driver, const char *at)
{
    const char *after = sql_skip_quote_or_comment(driver, at);
    if (after || !is_word(*at))
        return after ? after : at + 1;
    while (is_word(*at))
        at++;
    return at;
}

/* The first `stop` that is outside quotes, comments and brackets, or else the end. */
static const char *find_outside(const struct sql_driver *driver, const char *at, const char *stops)
{
    for (int depth = 0; *at && (depth > 0 || !strchr(stops, *at));) {
        depth += (*at == '(' || *at == '{') - (*at == ')' || *at == '}');
        at = step_over(driver, at);
    }
    return at;
}

static void add_postgresql_function(struct buf *out, const struct sql_driver *driver, const char *call)
{
    const char *open = strchrnul(call, '('), *at = open;
    struct bytes name = bytes_trim(bytes_between(call, open)), arguments[MAX_ARGUMENTS];
    size_t count = 0;
    while (*at && *at != ')' && count < MAX_ARGUMENTS) {
        const char *end = find_outside(driver, at + 1, ",)");
        arguments[count] = bytes_trim(bytes_between(at + 1, end));
        count += arguments[count].size > 0;
        at = end;
    }
    for (size_t i = 0; *at == ')' && i < COUNT_OF(postgresql_functions); i++) {
        const struct function *function = &postgresql_functions[i];
        if (function->count != count || !bytes_is_any_case(name, function->name))
            continue;
        for (const char *form = function->form; *form; form++) {
            if (*form == '#')
                buf_add_bytes(out, arguments[*++form - '1']);
            else
                buf_add_char(out, *form);
        }
        return;
    }
    buf_add_text(out, call);
}

/* `body` follows the keyword, and has been translated. False for a keyword that JDBC does not have. */
static bool add_escape(struct buf *out, const struct sql_driver *driver, struct bytes keyword, const char *body)
{
    static const char *const prefixes[][2] = {{"d", "DATE "},        {"t", "TIME "},      {"ts", "TIMESTAMP "},
                                              {"escape", "ESCAPE "}, {"limit", "LIMIT "}, {"oj", ""}};
    bool postgresql = driver->escapes == SQL_ESCAPES_POSTGRESQL;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (bytes_is_any_case(keyword, prefixes[i][0])) {
            buf_printf(out, "%s%s", prefixes[i][1], body);
            return true;
        }
    }
    if (bytes_is_any_case(keyword, "call") && postgresql)
        buf_printf(out, "SELECT * FROM %s%s AS result", body, strchr(body, '(') ? "" : "()");
    else if (bytes_is_any_case(keyword, "call"))
        buf_printf(out, "CALL %s", body);
    else if (bytes_is_any_case(keyword, "fn") && postgresql)
        add_postgresql_function(out, driver, body);
    else if (bytes_is_any_case(keyword, "fn"))
        buf_add_text(out, body);
    else
        return false;
    return true;
}

static void translate(struct buf *out, struct translation translation, const char *sql);

/* Returns what follows the escape that starts at `open`, or NULL if it is none. */
static const char *translate_escape(struct buf *out, struct translation translation, const char *open)
{
    const char *close = find_outside(translation.driver, open + 1, "}");
    if (*close != '}' || ++translation.depth > SQL_MAX_ESCAPE_DEPTH)
        return NULL;
    const char *word = open + 1 + strspn(open + 1, " \t\r\n"), *rest = word;
    while (is_word(*rest))
        rest++;
    AUTO_BUF written = {0};
    AUTO_BUF body = {0};
    buf_add_bytes(&written, bytes_trim(bytes_between(rest, close)));
    translate(&body, translation, buf_text(&written));
    out->failed |= written.failed || body.failed;
    if (!add_escape(out, translation.driver, bytes_between(word, rest), buf_text(&body)))
        buf_add_bytes(out, bytes_between(open, close + 1));
    return close + 1;
}

static void translate(struct buf *out, struct translation translation, const char *sql)
{
    for (const char *at = sql; *at;) {
        const char *after = *at == '{' ? translate_escape(out, translation, at) : NULL;
        if (*at == '{' && !after) {
            buf_add_text(out, at);
            return;
        }
        if (!after) {
            after = step_over(translation.driver, at);
            buf_add_bytes(out, bytes_between(at, after));
            /* pgJDBC's way to write an operator such as ?| */
            after += translation.driver->escapes == SQL_ESCAPES_POSTGRESQL && starts_with(at, "??");
        }
        at = after;
    }
}

void sql_add_unescaped(struct buf *out, const struct sql_driver *driver, const char *sql)
{
    if (driver->escapes == SQL_ESCAPES_NONE || !strpbrk(sql, "{?"))
        buf_add_text(out, sql);
    else
        translate(out, (struct translation){driver, 0}, sql);
}

const char *sql_unescape(const struct sql_driver *driver, const char *sql, struct arena *arena)
{
    AUTO_BUF plain = {0};
    struct err ignored;
    sql_add_unescaped(&plain, driver, sql);
    return buf_keep(&plain, arena, &ignored);
}
