/* Comparing texts, and matching them with patterns. */
#include <ctype.h>

#include "base/utf8.h"
#include "sql/expression/term.h"

struct term term_plain_text(struct translator *translator, struct term term)
{
    if (!term.sql || !term.column || term.type != TYPE_TEXT)
        return term;
    if (translator->to == SYNTAX_POSTGRESQL && (term.column->case_blind || term.column->enumerated))
        return term_wrap(translator, term, "CAST(", " AS text)");
    /* PostgreSQL's char(n) is stored with its padding, and loses it in any function. */
    if (translator->from == SYNTAX_POSTGRESQL && term.in_source.pads)
        return term_wrap(translator, term, "rtrim(", ")");
    return term;
}

static bool is_label(const struct sql_operand *column, const char *text)
{
    for (size_t i = 0; text && i < column->source->field.label_count; i++)
        if (strcmp(column->source->field.labels[i], text) == 0)
            return true;
    return false;
}

/* Whether the first term is an enumeration, and the others are its labels. */
static bool are_labels(const struct term *terms, size_t count)
{
    bool labels = terms[0].column && !(terms[0].column->source->field.flags & FIELD_LABEL_SET);
    for (size_t i = 1; labels && i < count; i++)
        labels = is_label(terms[0].column, terms[i].constant);
    return labels && count > 1;
}

static bool is_cased_beyond_ascii(const char *text)
{
    enum { FIRST_CJK = 0x2E80, LAST_CJK = 0x9FFF };
    for (struct bytes rest = bytes_of(text); rest.size > 0;) {
        uint32_t character = utf8_take(&rest);
        if (character >= 0x80 && (character < FIRST_CJK || character > LAST_CJK))
            return true;
    }
    return false;
}

static bool has_letters(const char *text)
{
    for (const char *at = text; *at; at++)
        if (isalpha((unsigned char)*at))
            return true;
    return is_cased_beyond_ascii(text);
}

static struct term text_of(struct translator *translator, const struct buf *text)
{
    const char *kept = buf_keep(text, translator->given->arena, translator->err);
    return kept ? term_text(translator, kept) : (struct term){0};
}

static struct term ignore_case(struct translator *translator, struct term term)
{
    AUTO_BUF lower = {0};
    if (translator->to == SYNTAX_SQLITE)
        return term_wrap(translator, term, "(", " COLLATE NOCASE)");
    if (!term.constant || is_cased_beyond_ascii(term.constant))
        return term_wrap(translator, term_plain_text(translator, term), "lower(", ")");
    /* PostgreSQL refuses lower() of a constant in a computed column. */
    for (const char *at = term.constant; *at; at++)
        buf_add_char(&lower, (char)tolower((unsigned char)*at));
    return text_of(translator, &lower);
}

static struct term mind_case(struct translator *translator, struct term term)
{
    if (translator->to == SYNTAX_POSTGRESQL)
        return term_plain_text(translator, term);
    bool mysql = translator->to == SYNTAX_MYSQL;
    return term_wrap(translator, term, mysql ? "CAST(" : "(", mysql ? " AS BINARY)" : " COLLATE BINARY)");
}

bool texts_align(struct translator *translator, struct term *terms, size_t count)
{
    struct text_order wanted = {0};
    size_t variables = 0;
    bool letters = count == 1, all_blind = true;
    if (are_labels(terms, count))
        return true;
    for (size_t i = 0; i < count; i++) {
        wanted.case_blind |= terms[i].in_source.case_blind;
        wanted.pads |= terms[i].in_source.pads;
        letters |= terms[i].constant ? has_letters(terms[i].constant) : ++variables > 1;
    }
    for (size_t i = 0; i < count; i++) {
        bool ends_in_space = !terms[i].constant || (*terms[i].constant && strchr(terms[i].constant, '\0')[-1] == ' ');
        if (wanted.pads && ends_in_space && !terms[i].in_target.pads)
            terms[i] = term_wrap(translator, term_plain_text(translator, terms[i]), "rtrim(", ")");
        else if (terms[i].column && terms[i].column->enumerated)
            terms[i] = term_plain_text(translator, terms[i]);
        all_blind &= terms[i].constant || terms[i].in_target.case_blind;
    }
    for (size_t i = 0; i < count; i++) {
        if (letters && wanted.case_blind && !all_blind && (translator->to != SYNTAX_SQLITE || i == 0))
            terms[i] = ignore_case(translator, terms[i]);
        else if (letters && !wanted.case_blind && terms[i].in_target.case_blind)
            terms[i] = mind_case(translator, terms[i]);
        if (!terms[i].sql)
            return false;
    }
    return true;
}

static bool is_ascii(const char *text)
{
    while (*text && (unsigned char)*text < 0x80)
        text++;
    return !*text;
}

/* Writes a pattern with the wildcards `from` as one with the wildcards `to`. Each is any text, and one character. */
static void respell_pattern(struct buf *out, const char *pattern, bool escapes, const char *from, const char *to)
{
    for (const char *at = pattern; *at; at++) {
        bool escaped = escapes && *at == '\\' && at[1];
        at += escaped;
        if (!escaped && strchr(from, *at))
            buf_add_char(out, to[*at == from[1]]);
        else if (*to == '*')
            buf_printf(out, strchr("*?[", *at) ? "[%c]" : "%c", *at);
        else
            buf_printf(out, strchr("%_\\", *at) ? "\\%c" : "%c", *at);
    }
}

static struct term match_wildcards(struct translator *translator, const char *operator, struct term text,
                                   const char *pattern)
{
    bool glob = *operator== 'g', sqlite = translator->to == SYNTAX_SQLITE;
    bool blind = !glob && (*operator== 'i' || translator->from == SYNTAX_SQLITE || text.in_source.case_blind);
    if (glob && strchr(pattern, '['))
        return term_refuse(translator, "there is no translation for a GLOB with brackets");
    if (blind && (sqlite || translator->from == SYNTAX_SQLITE) && !is_ascii(pattern))
        return term_refuse(translator, "SQLite ignores the case only of ASCII's letters");
    AUTO_BUF respelled = {0};
    respell_pattern(&respelled, pattern, translator->from != SYNTAX_SQLITE, glob ? "*?" : "%_",
                    sqlite && !blind ? "*?" : "%_");
    struct term terms[] = {term_plain_text(translator, text), text_of(translator, &respelled)};
    if (sqlite)
        return term_join(translator, TYPE_BOOL, "(", terms, 2, blind ? " LIKE " : " GLOB ",
                         blind && strchr(buf_text(&respelled), '\\') ? " ESCAPE '\\')" : ")");
    if (translator->to == SYNTAX_POSTGRESQL)
        return term_join(translator, TYPE_BOOL, "(", terms, 2, blind ? " ILIKE " : " LIKE ", ")");
    for (int i = 0; i < 2 && blind && !text.in_target.case_blind; i++)
        terms[i] = ignore_case(translator, terms[i]);
    /* As bytes, "_" would not match a whole character. */
    if (!blind && text.in_target.case_blind)
        terms[0] = term_wrap(translator, terms[0], "(CONVERT(", " USING utf8mb4) COLLATE utf8mb4_bin)");
    return term_join(translator, TYPE_BOOL, "(", terms, 2, " LIKE ", ")");
}

/* Copies a bracket expression that has no classes and no escapes but of punctuation, and gives its end, or NULL. */
static const char *copy_bracket(struct buf *out, const char *at)
{
    const char *end = at + 1 + (at[1] == '^');
    if (*end == ']' || *end == ':')
        return NULL;
    for (; *end != ']'; end++) {
        if (!*end || *end == '[' || (*end == '&' && end[1] == '&') || (*end == '\\' && (!end[1] || is_word(end[1]))))
            return NULL;
        end += *end == '\\';
    }
    buf_add_bytes(out, bytes_between(at, end + 1));
    return end;
}

/* Takes what all the engines read alike. They differ in whether "." is a line break, and "$" stands before one. */
static bool respell_regex(struct buf *out, const char *pattern, enum sql_syntax from, enum sql_syntax to)
{
    if (from == to) {
        buf_add_text(out, pattern);
        return true;
    }
    for (const char *at = pattern; *at; at++) {
        bool repeats = strchr("*+?}(", *at) && at[1] && strchr("?+*", at[1]);
        if (repeats || (*at == '\\' && (!at[1] || is_word(at[1]) || (unsigned char)at[1] >= 0x80)))
            return false;
        if (*at == '[') {
            at = copy_bracket(out, at);
            if (!at)
                return false;
        } else if (*at == '\\') {
            buf_add(out, at++, 2);
        } else if (*at == '.') {
            buf_add_text(out, to == SYNTAX_MYSQL ? "(?s:.)" : "[^\\n]");
        } else if (*at == '$') {
            buf_add_text(out, to == SYNTAX_MYSQL ? "\\z" : "\\n?$");
        } else {
            buf_add_char(out, *at);
        }
    }
    return true;
}

static struct term match_regex(struct translator *translator, const char *operator, struct term text,
                               const char *pattern)
{
    bool blind = *operator== 'i' || text.in_source.case_blind, mysql = translator->to == SYNTAX_MYSQL;
    AUTO_BUF respelled = {0};
    if (translator->from == SYNTAX_SQLITE || translator->to == SYNTAX_SQLITE)
        return term_refuse(translator, "SQLite has no regular expressions of its own");
    buf_add_text(&respelled, !mysql ? "" : blind ? "(?i)" : "(?-i)");
    if (!respell_regex(&respelled, pattern, translator->from, translator->to))
        return term_refuse(translator, "the systems may read its regular expression differently");
    struct term terms[] = {term_plain_text(translator, text), text_of(translator, &respelled)};
    return term_join(translator, TYPE_BOOL, "(", terms, 2, mysql ? " REGEXP " : blind ? " ~* " : " ~ ", ")");
}

struct term term_match(struct translator *translator, const char *operator, struct term text, struct term pattern)
{
    if (text.type != TYPE_TEXT || pattern.type != TYPE_TEXT || !pattern.constant)
        return term_refuse(translator, "only a text and a constant pattern can be matched alike");
    if (text.column && text.in_source.pads && translator->from == SYNTAX_POSTGRESQL)
        return term_refuse(translator, "PostgreSQL matches a char(n) with its padding");
    return (strstr(operator, "regexp") ? match_regex : match_wildcards)(translator, operator, text, pattern.constant);
}
