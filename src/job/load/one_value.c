#include "job/load/one_value.h"

#include "base/clock.h"
#include "job/load/dates.h"
#include "job/load/variables.h"

#define NAME_KEYS "table column splitPk"
#define SQL_KEYS "where querySql preSql postSql session hint " NAME_KEYS
/* The results of these queries become SQL again, so no quotes can be trusted in them. */
#define SQL_MAKING_KEYS "readerWhereSql readerParamSql"
#define ADDRESS_KEYS "jdbcUrl webhdfsUrl defaultFS endpoint bucket host proxyHost bootstrapServers brokerList"
#define FREE_TEXT_KEYS "value username paras header nullFormat fieldDelimiter"

/* The state at the end of some SQL: OUTSIDE all quotes, UNSURE where dialects disagree, or else the quote that is
 * open. */
enum { OUTSIDE = 0, UNSURE = 1 };

static bool is_letter(char c)
{
    return is_word(c) || (unsigned char)c >= 0x80;
}

static bool holds_at(struct bytes text, size_t at, const char *part)
{
    return text.size - at >= strlen(part) && memcmp(text.data + at, part, strlen(part)) == 0;
}

/* The index of the last character of the comment that starts at `at`; the size if it has no end, or holds a quote. */
static size_t comment_end(struct bytes sql, size_t at)
{
    const char *closing = sql.data[at] == '/' ? "*/" : "\n";
    for (size_t i = at + 2; i < sql.size && !strchr("'\"`", sql.data[i]) && !holds_at(sql, i, "/*"); i++)
        if (holds_at(sql, i, closing))
            return i + strlen(closing) - 1;
    return sql.size;
}

static int sql_state(struct bytes sql)
{
    char quote = OUTSIDE;
    for (size_t i = 0; i < sql.size; i++) {
        char c = sql.data[i];
        if (quote) {
            if (c == '\\' && (i + 1 == sql.size || sql.data[i + 1] == quote))
                return UNSURE;
            quote = (char)(c == quote ? OUTSIDE : quote);
        } else if (holds_at(sql, i, "--") || holds_at(sql, i, "/*")) {
            i = comment_end(sql, i);
            if (i == sql.size)
                return UNSURE;
        } else if (c == '#' || (c == '$' && (i == 0 || !is_letter(sql.data[i - 1])) && !holds_at(sql, i, "${")) ||
                   holds_at(sql, i, "q'") || holds_at(sql, i, "Q'") || holds_at(sql, i, "['")) {
            return UNSURE; /* MySQL's comments, PostgreSQL's and Oracle's own quotes, or SQL Server's names. */
        } else if (c == '\'' || c == '"' || c == '`') {
            quote = c;
        }
    }
    return quote;
}

/* 42, -1.5, 2025-01-31 or 2025-01-31 12:00:00. */
static bool is_number_or_time(const char *value, struct bytes before)
{
    bool after_minus = before.size > 0 && before.data[before.size - 1] == '-';
    const char *digits = value + (value[0] == '-' && !after_minus);
    size_t size = strlen(digits);
    return size > 0 && is_digit(digits[0]) && is_digit(digits[size - 1]) &&
           strspn(digits, "0123456789-:./+T ") == size && !strstr(digits, "--");
}

static bool is_made_of(const char *value, const char *marks)
{
    for (const char *at = value; *at; at++)
        if (!is_letter(*at) && !strchr(marks, *at))
            return false;
    return is_letter(value[0]) && !strstr(value, "..") && !strstr(value, "--");
}

/* A name after `tenant =` could be the column itself, so one may stand only where a table's or a column's name does. */
static bool expects_name(const struct variable_place *place)
{
    struct bytes before = place->before;
    if (before.size == 0)
        return word_is_in(place->key, NAME_KEYS);
    char last = before.data[before.size - 1];
    if (is_letter(last) || strchr(".['\"`", last))
        return true;
    before = bytes_trim(before);
    size_t start = before.size;
    while (start > 0 && is_word(before.data[start - 1]))
        start--;
    static const char *const leads[] = {"from",     "join",      "table",  "into", "update",
                                        "truncate", "partition", "exists", "as",   "by"};
    for (size_t i = 0; i < COUNT_OF(leads); i++)
        if (bytes_is_any_case((struct bytes){before.data + start, before.size - start}, leads[i]))
            return true;
    return false;
}

/* DataX-Web sends a value with its own quotes. */
static bool is_whole_literal(const char *value, struct bytes before)
{
    size_t size = strlen(value);
    bool glued = before.size > 0 && (is_letter(before.data[before.size - 1]) || before.data[before.size - 1] == '\'');
    return !glued && size >= 2 && value[0] == '\'' && 1 + strcspn(value + 1, "'\\") == size - 1 &&
           value[size - 1] == '\'';
}

/* Gives NULL if the value may stand at this place, and otherwise words for what may. Sets `*doubles` if its quotes must
 * be doubled. */
static const char *fault_in_sql(const char *value, const struct variable_place *place, bool *doubles)
{
    int state = word_is_in(place->key, SQL_MAKING_KEYS) ? UNSURE : sql_state(place->before);
    if (state == '\'' && !place->expression) {
        *doubles = true;
        return strchr(value, '\\') ? "text without a backslash, which databases read differently" : NULL;
    }
    if (state != OUTSIDE && state != UNSURE)
        return strchr(value, state) || strchr(value, '\\') ? "text without a backslash or that quote" : NULL;
    if (is_number_or_time(value, place->before) || (is_made_of(value, ".") && expects_name(place)) ||
        (state == OUTSIDE && is_whole_literal(value, place->before)))
        return NULL;
    return expects_name(place) ? "a name or a number" : "a number or a date; text needs quotes around the variable";
}

static const char *fault_in_address(const char *value)
{
    const char *colon = strchr(value, ':');
    bool port_only = !colon || (colon[1] && strspn(colon + 1, "0123456789") == strlen(colon + 1));
    return is_made_of(value, ".-:") && port_only ? NULL : "letters, digits, dots and hyphens";
}

static const char *fault_in_path(const char *value)
{
    size_t size = strlen(value);
    bool plain = !strpbrk(value, "'\"`\\;*?[]{}") && !strstr(value, "..") && !strstr(value, ":/") &&
                 !strchr("/.", value[0]) && value[size - 1] != '.';
    for (size_t i = 0; i < size; i++)
        plain &= (unsigned char)value[i] >= ' ';
    return plain ? NULL : "a plain name: no quote, backslash, wildcard, \"..\" or leading \"/\"";
}

bool one_value_in_reference(struct bytes before)
{
    for (size_t i = before.size; i > 0 && before.data[i - 1] != '}'; i--)
        if (holds_at(before, i - 1, "${env:") || holds_at(before, i - 1, "${file:") ||
            holds_at(before, i - 1, DATE_VARIABLE))
            return true;
    return false;
}

/* A date pattern can write any character, so the value is judged as it will be once its dates are filled. */
static bool fill_dates(const char *value, struct buf *out, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct text_rules rules = {.zone = zone_open(&arena, "UTC", err), .locale = "en_US"};
    if (!rules.zone || !dates_expand_text(value, clock_wall_micros(), &rules, out, err))
        return false;
    /* With a dollar sign before it, from the job or from another value, "{date:" would become a date variable that
     * nobody has judged. */
    return (!is_blank(buf_text(out)) && !strstr(buf_text(out), &DATE_VARIABLE[1])) ||
           err_set(err, ERR_CONFIG, "it holds a part of a date variable, or one that gives no text");
}

bool one_value_add(struct buf *out, const struct job_variable *variable, enum variable_kind kind,
                   const struct variable_place *place, struct err *err)
{
    AUTO_BUF filled = {0};
    if (!fill_dates(variable->value, &filled, err))
        return err_wrap(err, "${%s}", variable->name);
    const char *value = buf_text(&filled), *fault = NULL;
    bool doubles = false, in_reference = one_value_in_reference(place->before);
    bool in_sql =
        !in_reference && (place->sql || place->expression || word_is_in(place->key, SQL_KEYS " " SQL_MAKING_KEYS));
    if (in_sql)
        fault = kind == VARIABLE_SQL ? NULL : fault_in_sql(value, place, &doubles);
    else if (kind == VARIABLE_PATH)
        fault = NULL;
    else if (in_reference || !*place->key || word_is_in(place->key, ADDRESS_KEYS))
        fault = fault_in_address(value);
    else if (!place->secret && !word_is_in(place->key, FREE_TEXT_KEYS))
        fault = fault_in_path(value);
    if (!fault && doubles && strchr(value, '\'') && strstr(variable->value, DATE_VARIABLE))
        fault = "a date without a quote";
    if (fault)
        return err_set(err, ERR_CONFIG,
                       "the value of ${%s} could change the job, and here must be %s. To allow any, declare it under "
                       "\"job\": \"variables\": {\"%s\": \"%s\"}",
                       variable->name, fault, variable->name, in_sql ? "sql" : "path");
    AUTO_BUF text = {0};
    for (const char *at = variable->value; *at; at++)
        buf_add_bytes(&text, *at == '\'' && doubles && strchr(value, '\'') ? bytes_of("''") : (struct bytes){at, 1});
    variables_add_value(out, buf_text(&text));
    return buf_ok(&text, err);
}
