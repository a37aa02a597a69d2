/* The functions that have an exact counterpart. */
#include <stdlib.h>

#include "sql/expression/term.h"

/* A call whose arguments are translated. */
struct call {
    struct translator *translator;
    const char *name;
    struct term *arguments;
    size_t count;
};

static struct term refuse(const struct call *call)
{
    return term_refuse(call->translator, "there is no exact translation for this use of %s()", call->name);
}

static bool involves_sqlite(const struct call *call)
{
    return call->translator->from == SYNTAX_SQLITE || call->translator->to == SYNTAX_SQLITE;
}

static struct term write_call(const struct call *call, enum type type, const char *name)
{
    struct term head = term_new(call->translator, type, "%s(", name);
    for (size_t i = 0; i < call->count; i++)
        call->arguments[i] = term_plain_text(call->translator, call->arguments[i]);
    return head.sql ? term_join(call->translator, type, head.sql, call->arguments, call->count, ", ", ")") : head;
}

/* -1 unless the term is a whole constant from 0 on. */
static long whole_constant(struct term term)
{
    return term.type == TYPE_INT && term.constant && is_digit(*term.constant) ? strtol(term.constant, NULL, 10) : -1;
}

struct term term_concatenate(struct translator *translator, struct term *terms, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        terms[i] = term_plain_text(translator, term_convert(translator, terms[i], TYPE_TEXT));
        if (!terms[i].sql)
            return terms[i];
    }
    bool mysql = translator->to == SYNTAX_MYSQL;
    return term_join(translator, TYPE_TEXT, mysql ? "concat(" : "(", terms, count, mysql ? ", " : " || ", ")");
}

/* Only MySQL's gives NULL for a NULL. */
static struct term concat(const struct call *call)
{
    for (size_t i = 0; call->translator->from != SYNTAX_MYSQL && i < call->count; i++) {
        struct term text = term_convert(call->translator, call->arguments[i], TYPE_TEXT);
        call->arguments[i] = text.constant ? text : term_wrap(call->translator, text, "coalesce(", ", '')");
    }
    return term_concatenate(call->translator, call->arguments, call->count);
}

static struct term change_case(const struct call *call)
{
    if (call->arguments[0].type != TYPE_TEXT)
        return refuse(call);
    if (involves_sqlite(call))
        return term_refuse(call->translator, "SQLite changes the case only of ASCII's letters");
    return write_call(call, TYPE_TEXT, *call->name == 'l' ? "lower" : "upper");
}

static struct term trim(const struct call *call)
{
    return call->arguments[0].type == TYPE_TEXT ? write_call(call, TYPE_TEXT, *call->name == 'b' ? "trim" : call->name)
                                                : refuse(call);
}

/* MySQL's length() counts bytes, in the column's character set. */
static struct term length(const struct call *call)
{
    struct translator *translator = call->translator;
    struct term text = call->arguments[0];
    bool bytes =
        text.type == TYPE_BYTES || *call->name == 'o' || (*call->name == 'l' && translator->from == SYNTAX_MYSQL);
    for (size_t i = 0; bytes && text.type == TYPE_TEXT && i < translator->given->operand_count; i++) {
        const struct sql_operand *operand = &translator->given->operands[i];
        if (operand->source->field.stored_text && strstr(text.sql, operand->name))
            return term_refuse(translator, "it counts bytes in another character set");
    }
    if (text.type != TYPE_TEXT && text.type != TYPE_BYTES)
        return refuse(call);
    if (translator->to != SYNTAX_SQLITE)
        return write_call(call, TYPE_INT, bytes ? "octet_length" : "char_length");
    if (bytes)
        call->arguments[0] = term_wrap(translator, text, "CAST(", " AS BLOB)");
    return write_call(call, TYPE_INT, "length");
}

/* The systems agree only on places from 1 on, and lengths from 0 on. */
static struct term substring(const struct call *call)
{
    bool left = *call->name == 'l';
    if (call->arguments[0].type != TYPE_TEXT || whole_constant(call->arguments[1]) < (left ? 0 : 1) ||
        (call->count > 2 && whole_constant(call->arguments[2]) < 0))
        return refuse(call);
    if (left)
        call->arguments[1] = term_wrap(call->translator, call->arguments[1], "1, ", "");
    return write_call(call, TYPE_TEXT, "substr");
}

static struct term replace(const struct call *call)
{
    for (size_t i = 0; i < call->count; i++)
        if (call->arguments[i].type != TYPE_TEXT ||
            (call->arguments[i].in_source.case_blind && call->translator->from == SYNTAX_POSTGRESQL))
            return refuse(call);
    return write_call(call, TYPE_TEXT, "replace");
}

static struct term absolute(const struct call *call)
{
    return type_is_number(call->arguments[0].type) ? write_call(call, call->arguments[0].type, "abs") : refuse(call);
}

/* Exact decimals round alike, away from zero. */
static struct term round_decimal(const struct call *call)
{
    long digits = call->count > 1 ? whole_constant(call->arguments[1]) : 0;
    if (call->arguments[0].type != TYPE_DECIMAL || digits < 0 || digits > INT16_MAX)
        return refuse(call);
    if (*call->name == 'r' && call->arguments[0].scale >= 0 && call->arguments[0].scale <= digits)
        return call->arguments[0];
    if (involves_sqlite(call))
        return term_refuse(call->translator, "SQLite has no exact decimals");
    struct term rounded = write_call(call, TYPE_DECIMAL, call->name);
    rounded.scale = (int)digits;
    return rounded;
}

static struct term coalesce(const struct call *call)
{
    struct term united = terms_unite(call->translator, call->arguments, call->count);
    return united.sql ? write_call(call, united.type, "coalesce") : united;
}

/* Where one is NULL, PostgreSQL takes the others. */
static struct term extreme(const struct call *call)
{
    bool highest = word_is_in(call->name, "greatest max");
    for (size_t i = 0; i < call->count; i++) {
        const struct term *term = &call->arguments[i];
        bool never_null = term->constant || (term->column && term->column->source->not_null);
        if (!never_null && (call->translator->from == SYNTAX_POSTGRESQL || call->translator->to == SYNTAX_POSTGRESQL))
            return refuse(call);
    }
    struct term united = terms_unite(call->translator, call->arguments, call->count);
    if (!united.sql || !(type_is_number(united.type) || type_is_time(united.type)))
        return united.sql ? refuse(call) : united;
    if (call->translator->to == SYNTAX_SQLITE)
        return write_call(call, united.type, highest ? "max" : "min");
    return write_call(call, united.type, highest ? "greatest" : "least");
}

static struct term choose(struct translator *translator, struct term condition, struct term *results)
{
    for (int i = 0; i < 2; i++)
        results[i] = term_plain_text(translator, results[i]);
    struct term united = condition.sql ? terms_unite(translator, results, 2) : condition;
    if (united.sql)
        united.sql = term_new(translator, united.type, "(CASE WHEN %s THEN %s ELSE %s END)", condition.sql,
                              results[0].sql, results[1].sql)
                         .sql;
    return united;
}

static struct term if_else(const struct call *call)
{
    return choose(call->translator, term_convert(call->translator, call->arguments[0], TYPE_BOOL), call->arguments + 1);
}

static struct term null_if(const struct call *call)
{
    struct term results[] = {{"NULL", .type = TYPE_NULL}, call->arguments[0]}, other = call->arguments[1];
    struct term term = choose(call->translator, term_equal(call->translator, results[1], other), results);
    term.never_zero = other.constant && type_is_number(other.type) && !other.never_zero;
    return term;
}

/* The parts of an instant depend on a zone. */
static struct term date_part(const struct call *call)
{
    struct term when = call->arguments[0];
    enum sql_syntax to = call->translator->to;
    if (when.type != TYPE_DATE && when.type != TYPE_TIMESTAMP)
        return refuse(call);
    if (strcmp(call->name, "date") == 0)
        return term_new(call->translator, TYPE_DATE, to == SYNTAX_SQLITE ? "date(%s)" : "CAST(%s AS date)", when.sql);
    const char *part = *call->name == 'd' ? "day" : call->name;
    /* PostgreSQL's is a decimal, and divides as one. */
    enum type type = call->translator->from == SYNTAX_POSTGRESQL ? TYPE_DECIMAL : TYPE_INT;
    if (to == SYNTAX_SQLITE)
        return term_new(call->translator, type, "CAST(strftime('%%%c', %s) AS INTEGER)", *part == 'y' ? 'Y' : *part,
                        when.sql);
    return term_new(call->translator, type, to == SYNTAX_MYSQL ? "%s(%s)" : "CAST(extract(%s FROM %s) AS integer)",
                    part, when.sql);
}

/* Any version of a UUID serves as a new unique value. */
static struct term new_uuid(const struct call *call)
{
    static const char *const calls[] = {
        [SYNTAX_MYSQL] = "uuid()",
        [SYNTAX_POSTGRESQL] = "gen_random_uuid()",
        [SYNTAX_SQLITE] =
            "lower(hex(randomblob(4)) || '-' || hex(randomblob(2)) || '-4' || substr(hex(randomblob(2)), 2) "
            "|| '-' || substr('89ab', 1 + (random() & 3), 1) || substr(hex(randomblob(2)), 2) || '-' || "
            "hex(randomblob(6)))"};
    return call->translator->for_default ? (struct term){calls[call->translator->to], .type = TYPE_UUID} : refuse(call);
}

static struct term random_fraction(const struct call *call)
{
    if (!call->translator->for_default || involves_sqlite(call))
        return refuse(call);
    return (struct term){call->translator->to == SYNTAX_MYSQL ? "rand()" : "random()", .type = TYPE_DOUBLE};
}

static struct term empty_json(const struct call *call)
{
    return term_text(call->translator, strstr(call->name, "array") ? "[]" : "{}");
}

static struct term json_valid(const struct call *call)
{
    struct term text = call->arguments[0];
    if (text.column && text.column->type == TYPE_JSON)
        return term_new(call->translator, TYPE_BOOL, "(%1$s IS NULL OR %1$s IS NOT NULL)", text.sql);
    if (call->translator->to == SYNTAX_POSTGRESQL || (text.type != TYPE_TEXT && text.type != TYPE_JSON))
        return refuse(call);
    return term_new(call->translator, TYPE_BOOL, "(%1$s IS NULL OR json_valid(%1$s))", text.sql);
}

static struct term regexp_like(const struct call *call)
{
    return term_match(call->translator, "regexp", call->arguments[0], call->arguments[1]);
}

static const struct {
    const char *names;
    size_t fewest, most; /* Arguments. */
    struct term (*translate)(const struct call *call);
} functions[] = {
    {"concat", 1, SIZE_MAX, concat},
    {"lower upper lcase ucase", 1, 1, change_case},
    {"trim btrim ltrim rtrim", 1, 1, trim},
    {"length char_length character_length octet_length", 1, 1, length},
    {"substr substring", 2, 3, substring},
    {"left", 2, 2, substring},
    {"replace", 3, 3, replace},
    {"abs", 1, 1, absolute},
    {"round", 1, 2, round_decimal},
    {"floor ceil ceiling", 1, 1, round_decimal},
    {"coalesce ifnull", 2, SIZE_MAX, coalesce},
    {"greatest least max min", 2, SIZE_MAX, extreme},
    {"if iif", 3, 3, if_else},
    {"nullif", 2, 2, null_if},
    {"year month day dayofmonth date", 1, 1, date_part},
    {"uuid gen_random_uuid uuid_generate_v4 uuid_generate_v1", 0, 0, new_uuid},
    {"rand random", 0, 0, random_fraction},
    {"json_array json_object json_build_array json_build_object jsonb_build_array jsonb_build_object", 0, 0,
     empty_json},
    {"json_valid", 1, 1, json_valid},
    {"regexp_like", 2, 2, regexp_like},
};

struct term term_of_call(struct translator *translator, const struct sql_node *node)
{
    struct term clock;
    if (clock_of_call(translator, node, &clock))
        return clock;
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (!word_is_in(node->text, functions[i].names))
            continue;
        struct call call = {translator, node->text, terms_of(translator, node), node->count};
        if (!call.arguments)
            return (struct term){0};
        return call.count >= functions[i].fewest && call.count <= functions[i].most ? functions[i].translate(&call)
                                                                                    : refuse(&call);
    }
    return term_refuse(translator, "there is no exact translation for %s()", node->text);
}
