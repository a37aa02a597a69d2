/* Parses a filter: columns compared with plain values, joined by AND, OR and NOT. */
#include "base/number/decimal.h"
#include "base/time/datetime.h"
#include "sql/partitions/condition.h"
#include "sql/tokens.h"

enum { MAX_DEPTH = 100 };

struct parser {
    const char *at;
    const struct filter_column *columns;
    size_t count;
    struct arena *arena;
    struct err *err;
    int depth;
};

#define refuse(parser, ...) err_set((parser)->err, ERR_CONFIG, __VA_ARGS__)

static struct sql_token peek(const struct parser *parser)
{
    const char *at = parser->at;
    return sql_next_token(&at);
}

static bool refuse_next(struct parser *parser)
{
    struct sql_token token = peek(parser);
    if (token.kind == SQL_TOKEN_END)
        return refuse(parser, "it ends too early");
    return refuse(parser, "at %.*s it does not compare a column with a plain value", BYTES_ARGS(token.text));
}

static bool expect(struct parser *parser, const char *word)
{
    return sql_take_token(&parser->at, word) || refuse_next(parser);
}

/* The order of a condition's parts means nothing. NULL after an error. */
static struct condition *add_part(struct parser *parser, struct condition *whole, enum condition_kind kind)
{
    struct condition *part = ARENA_NEW(parser->arena, struct condition, 1);
    if (!part) {
        (void)err_no_memory(parser->err);
        return NULL;
    }
    *part = (struct condition){kind, .next = whole->parts};
    return whole->parts = part;
}

static bool unquote(struct parser *parser, struct bytes quoted, struct bytes *text)
{
    char close = (char)(*quoted.data == '[' ? ']' : *quoted.data), *out = arena_bytes(parser->arena, quoted.size);
    if (!out)
        return err_no_memory(parser->err);
    if (quoted.size < 2 || quoted.data[quoted.size - 1] != close)
        return refuse(parser, "a quote is never closed");
    if (memchr(quoted.data, '\\', quoted.size))
        return refuse(parser, "databases differ on what the backslash in %.*s means", BYTES_ARGS(quoted));
    *text = (struct bytes){out, 0};
    for (size_t i = 1; i + 1 < quoted.size; i += 1 + (quoted.data[i] == close))
        out[text->size++] = quoted.data[i];
    return true;
}

static bool take_column(struct parser *parser, size_t *column)
{
    struct sql_token token = peek(parser);
    struct bytes name = token.text;
    if (token.kind != SQL_TOKEN_WORD && token.kind != SQL_TOKEN_QUOTED)
        return refuse_next(parser);
    if (token.kind == SQL_TOKEN_QUOTED && !unquote(parser, token.text, &name))
        return false;
    (void)sql_next_token(&parser->at);
    for (*column = 0; *column < parser->count; ++*column)
        if (bytes_is_any_case(name, parser->columns[*column].name))
            return true;
    return refuse(parser, "%.*s is no partition column", BYTES_ARGS(token.text));
}

/* SQLite compares dates as text, so a literal must be spelled as its values are. */
static bool is_time_in_full(struct bytes text, const char *form)
{
    struct parsed_datetime parsed;
    for (size_t i = 0; text.size == strlen(form) && i < text.size; i++)
        if (form[i] == '0' ? !is_digit(text.data[i]) : text.data[i] != form[i])
            return false;
    return text.size == strlen(form) && datetime_parse(text, &parsed) && datetime_is_real(&parsed.when);
}

static bool check_literal(struct parser *parser, const struct filter_column *column, struct bytes text, bool quoted)
{
    struct decimal number;
    bool is_number = decimal_parse(text, &number) && number.class == DECIMAL_FINITE;
    switch (column->type) {
    case TYPE_TEXT:
    case TYPE_UUID:
        return quoted || refuse(parser, "%s is text, so %.*s needs single quotes", column->name, BYTES_ARGS(text));
    case TYPE_DATE:
        return is_time_in_full(text, "0000-00-00") || refuse(parser, "compare %s with 'YYYY-MM-DD'", column->name);
    case TYPE_TIMESTAMP:
        return is_time_in_full(text, "0000-00-00 00:00:00") ||
               refuse(parser, "compare %s with 'YYYY-MM-DD HH:MM:SS'", column->name);
    case TYPE_BOOL:
    case TYPE_INT:
    case TYPE_UINT:
    case TYPE_DECIMAL:
        return is_number || !quoted || refuse(parser, "compare %s with a number", column->name);
    default:
        return refuse(parser, "%s is of a type that can only be tested with IS NULL", column->name);
    }
}

static bool starts_literal(struct sql_token token)
{
    return token.kind == SQL_TOKEN_STRING || token.kind == SQL_TOKEN_NUMBER || sql_token_is(token, "- true false");
}

static bool take_literal(struct parser *parser, struct bytes *text, bool *quoted)
{
    (void)sql_take_token(&parser->at, "date timestamp");
    bool negative = sql_take_token(&parser->at, "-");
    struct sql_token token = peek(parser);
    if (negative ? token.kind != SQL_TOKEN_NUMBER : !starts_literal(token))
        return refuse_next(parser);
    (void)sql_next_token(&parser->at);
    *quoted = token.kind == SQL_TOKEN_STRING;
    if (*quoted)
        return unquote(parser, token.text, text);
    const char *number = arena_printf(parser->arena, "%s%.*s", negative ? "-" : "", BYTES_ARGS(token.text));
    *text = bytes_of(number ? number : "");
    return number || err_no_memory(parser->err);
}

static bool take_relation(struct parser *parser, unsigned *passing)
{
    struct sql_token token = peek(parser);
    *passing = (sql_token_is(token, "< <= <> !=") ? IS_LESS : 0) | (sql_token_is(token, "= <= >=") ? IS_EQUAL : 0) |
               (sql_token_is(token, "> >= <> !=") ? IS_GREATER : 0);
    return expect(parser, "= <> != < <= > >=");
}

static bool add_comparison(struct parser *parser, struct condition *whole, struct condition test, bool quoted)
{
    const struct filter_column *column = &parser->columns[test.column];
    bool orders = test.passing != IS_EQUAL && test.passing != (IS_LESS | IS_GREATER);
    if (!check_literal(parser, column, test.literal, quoted))
        return false;
    if (orders && column->type == TYPE_TEXT && !condition_is_plain_text(test.literal))
        return refuse(parser, "databases differ on which texts come before '%.*s'; list the values with IN",
                      BYTES_ARGS(test.literal));
    struct condition *part = add_part(parser, whole, COMPARISON);
    if (part)
        *part = (struct condition){COMPARISON, NULL, part->next, test.column, test.passing, test.literal};
    return part != NULL;
}

static bool compare_with_next(struct parser *parser, struct condition *whole, size_t column, unsigned passing)
{
    struct condition test = {.column = column, .passing = passing};
    bool quoted = false;
    return take_literal(parser, &test.literal, &quoted) && add_comparison(parser, whole, test, quoted);
}

static bool parse_list(struct parser *parser, struct condition *whole, size_t column)
{
    struct condition *any = add_part(parser, whole, ANY_OF);
    if (!any || !expect(parser, "("))
        return false;
    do {
        if (!compare_with_next(parser, any, column, IS_EQUAL))
            return false;
    } while (sql_take_token(&parser->at, ","));
    return expect(parser, ")");
}

static bool parse_range(struct parser *parser, struct condition *whole, size_t column)
{
    struct condition *both = add_part(parser, whole, ALL_OF);
    if (!both || !compare_with_next(parser, both, column, IS_EQUAL | IS_GREATER))
        return false;
    return expect(parser, "and") && compare_with_next(parser, both, column, IS_LESS | IS_EQUAL);
}

static bool parse_prefix(struct parser *parser, struct condition *whole, size_t column)
{
    enum type type = parser->columns[column].type;
    struct bytes pattern = {"", 0};
    bool quoted = false;
    if (!take_literal(parser, &pattern, &quoted))
        return false;
    struct bytes prefix = {pattern.data, pattern.size - (pattern.size > 0)};
    if ((type != TYPE_TEXT && type != TYPE_DATE) || pattern.size == 0 || pattern.data[prefix.size] != '%' ||
        !condition_is_plain_text(prefix) || memchr(prefix.data, '_', prefix.size))
        return refuse(parser, "LIKE may only test how a day starts, as in '2024-01-%%'");
    struct condition *test = add_part(parser, whole, HAS_PREFIX);
    if (test) {
        test->column = column;
        test->literal = prefix;
    }
    return test != NULL;
}

static bool parse_column_test(struct parser *parser, struct condition *whole)
{
    size_t column = 0;
    unsigned passing;
    if (!take_column(parser, &column))
        return false;
    bool tests_null = sql_take_token(&parser->at, "is"), negated = sql_take_token(&parser->at, "not");
    if (negated && !(whole = add_part(parser, whole, NONE_OF)))
        return false;
    if (tests_null) {
        struct condition *test = add_part(parser, whole, IS_NULL);
        if (test)
            test->column = column;
        return test && expect(parser, "null");
    }
    if (sql_take_token(&parser->at, "in"))
        return parse_list(parser, whole, column);
    if (sql_take_token(&parser->at, "between"))
        return parse_range(parser, whole, column);
    if (sql_take_token(&parser->at, "like"))
        return parse_prefix(parser, whole, column);
    if (negated)
        return refuse_next(parser);
    return take_relation(parser, &passing) && compare_with_next(parser, whole, column, passing);
}

/* TRUE, 1 = 1, or a comparison that has its column on the right. */
static bool parse_literal_test(struct parser *parser, struct condition *whole)
{
    static const struct filter_column number = {"a number", .type = TYPE_DECIMAL};
    struct condition test = {0};
    bool quoted = false, other_quoted = false;
    if (sql_token_is(peek(parser), "true false"))
        return add_part(parser, whole, sql_token_is(sql_next_token(&parser->at), "true") ? ALL_OF : ANY_OF) != NULL;
    if (!take_literal(parser, &test.literal, &quoted) || !take_relation(parser, &test.passing))
        return false;
    if (!quoted && peek(parser).kind == SQL_TOKEN_NUMBER) {
        struct bytes other = {"", 0};
        if (!take_literal(parser, &other, &other_quoted))
            return false;
        bool holds = condition_compare(&number, test.literal, other) & test.passing;
        return add_part(parser, whole, holds ? ALL_OF : ANY_OF) != NULL;
    }
    test.passing = (test.passing & IS_EQUAL) | (test.passing & IS_LESS ? IS_GREATER : 0) |
                   (test.passing & IS_GREATER ? IS_LESS : 0);
    return take_column(parser, &test.column) && add_comparison(parser, whole, test, quoted);
}

static bool parse_alternatives(struct parser *parser, struct condition *whole);

static bool parse_factor(struct parser *parser, struct condition *whole)
{
    bool parsed;
    if (++parser->depth > MAX_DEPTH)
        return refuse(parser, "it is nested more than %d deep", MAX_DEPTH);
    if (sql_take_token(&parser->at, "not")) {
        struct condition *negation = add_part(parser, whole, NONE_OF);
        parsed = negation && parse_factor(parser, negation);
    } else if (sql_take_token(&parser->at, "(")) {
        parsed = parse_alternatives(parser, whole) && expect(parser, ")");
    } else {
        parsed = starts_literal(peek(parser)) ? parse_literal_test(parser, whole) : parse_column_test(parser, whole);
    }
    parser->depth--;
    return parsed;
}

static bool parse_alternatives(struct parser *parser, struct condition *whole)
{
    struct condition *any = add_part(parser, whole, ANY_OF);
    do {
        struct condition *all = any ? add_part(parser, any, ALL_OF) : NULL;
        do {
            if (!all || !parse_factor(parser, all))
                return false;
        } while (sql_take_token(&parser->at, "and"));
    } while (sql_take_token(&parser->at, "or"));
    return true;
}

const struct partition_filter *partition_filter_parse(const char *sql, const struct filter_column *columns,
                                                      size_t count, struct arena *arena, struct err *err)
{
    struct parser parser = {sql, columns, count, arena, .err = err};
    struct partition_filter *filter = ARENA_NEW(arena, struct partition_filter, 1);
    struct condition *root = ARENA_NEW(arena, struct condition, 1);
    if (!filter || !root) {
        (void)err_no_memory(err);
        return NULL;
    }
    *filter = (struct partition_filter){root, columns};
    bool parsed = parse_alternatives(&parser, root) && (peek(&parser).kind == SQL_TOKEN_END || refuse_next(&parser));
    return parsed ? filter : NULL;
}
