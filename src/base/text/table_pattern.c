#include "base/text/table_pattern.h"

#include <fnmatch.h>

#include "base/text/java_regex.h"
#include "base/text/wildcard.h"

bool table_pattern_refuse_ambiguous(const struct table_pattern *pattern, const char *name, struct err *err)
{
    const char *source = pattern->text;
    AUTO_BUF as_regex = {0};
    AUTO_BUF as_wildcards = {0};
    wildcard_add_regex_reading(&as_regex, bytes_of(source));
    for (const char *at = source; *at; at++) {
        buf_add_text(&as_wildcards, *at == '.' || *at == '$' ? "\\\\" : *at == '*' ? "." : "");
        buf_add(&as_wildcards, *at == '?' ? "." : at, 1);
    }
    return err_set(err, ERR_CONFIG,
                   "\"%s\" has two readings%s%s. If it is meant as a regular expression, write \"%s\". If "
                   "each of its dots stands between two names, write \"%s\"",
                   source, name ? ", and only one takes " : "", name ? name : "", buf_text(&as_regex),
                   buf_text(&as_wildcards));
}

/* Refuses a source that uses another tool's syntax for a list or a wildcard. It would match almost nothing, so its
 * rule would be lost. */
static bool check_source(const struct table_pattern *pattern, bool is_regex, struct err *err)
{
    const char *source = pattern->text;
    if (!is_regex && wildcard_looks_like_regex(bytes_of(source)))
        return table_pattern_refuse_ambiguous(pattern, NULL, err);
    for (const char *at = source; *at; at++) {
        if (*at == '\\' && at[1])
            at++;
        else if (*at == '{')
            at += strspn(at + 1, "0123456789,");
        else if (*at == ',')
            return err_set(err, ERR_CONFIG, "\"%s\" has a comma; give each table an entry, or write (a|b)", source);
        else if (*at == '%' || *at == '`' || (*at == ' ' && (at == source || !at[1])))
            return err_set(err, ERR_CONFIG,
                           "\"%s\" would match only a name with \"%c\" in it; write names bare, and * for any text",
                           source, *at);
        else if (is_regex && is_word(*at) && at[1] == '*')
            return err_set(err, ERR_CONFIG,
                           "\"%s\" is a regular expression, in which %c* has two readings. For any text "
                           "after %c, write \"%.*s.%s\". To repeat %c, write \"%.*s{0,}%s\"",
                           source, *at, *at, (int)(at + 1 - source), source, at + 1, *at, (int)(at + 1 - source),
                           source, at + 2);
    }
    return true;
}

static size_t count_dots(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += *text == '.';
    return count;
}

bool table_pattern_would_match_as_regex(const struct table_pattern *pattern, const char *name)
{
    if (pattern->regex || is_blank(pattern->text))
        return false;
    AUTO_BUF reading = {0};
    wildcard_add_regex_reading(&reading, bytes_of(pattern->text));
    /* No wildcard is taken to span two names, or `shop.*` would be ambiguous for shop2.orders. */
    while (count_dots(name) > count_dots(buf_text(&reading)))
        name += strcspn(name, ".") + 1;
    return fnmatch(buf_text(&reading), name, FNM_CASEFOLD) == 0;
}

bool table_pattern_compile(struct table_pattern *pattern, const char *text, struct err *err)
{
    *pattern = (struct table_pattern){text, .literal = !is_blank(text) && !strpbrk(text, "*?[\\(|+^{")};
    if (is_blank(text))
        return true;
    bool is_regex = strpbrk(text, "\\(|+^{");
    if (!check_source(pattern, is_regex, err))
        return false;
    if (!is_regex)
        return true;
    AUTO_BUF any_case = {0};
    buf_printf(&any_case, "(?i)%s", text);
    pattern->regex = java_regex_new(buf_text(&any_case), err);
    return pattern->regex != NULL;
}

void table_pattern_free(struct table_pattern *pattern)
{
    java_regex_free(pattern->regex);
    pattern->regex = NULL;
}

bool table_pattern_matches(const struct table_pattern *pattern, const char *name)
{
    struct err ignored;
    bool found;
    if (pattern->regex)
        return java_regex_matches(pattern->regex, bytes_of(name), &found, &ignored) && found;
    return is_blank(pattern->text) || fnmatch(pattern->text, name, FNM_CASEFOLD) == 0;
}

bool table_pattern_is_qualified(const struct table_pattern *pattern)
{
    return pattern->text && strstr(pattern->text, pattern->regex ? "\\." : ".");
}
