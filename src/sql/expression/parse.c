#include "sql/expression/parse.h"

#include <ctype.h>

#include "base/utf8.h"

struct parser {
    enum sql_syntax syntax;
    const char *rest;
    struct sql_token token; /* The next one, which is not yet taken. */
    int nesting;
    struct arena *arena;
    struct err *err;
};

/* A function that gives a node gives NULL after a failure, and passes on the NULL of an operand. */
typedef const struct sql_node *parse_fn(struct parser *parser);

static const struct sql_node *parse_or(struct parser *parser);

static struct sql_token take(struct parser *parser)
{
    struct sql_token taken = parser->token;
    parser->token = sql_next_token_in(parser->syntax, &parser->rest);
    return taken;
}

static bool take_if(struct parser *parser, const char *words)
{
    bool found = sql_token_is(parser->token, words);
    if (found)
        take(parser);
    return found;
}

static const struct sql_node *refuse(struct parser *parser)
{
    if (parser->token.kind == SQL_TOKEN_END)
        err_record(parser->err, ERR_CONFIG, "it ends too early");
    else
        err_record(parser->err, ERR_CONFIG, "there is no translation for its %.*s", BYTES_ARGS(parser->token.text));
    return NULL;
}

/* Gives `node` if the word comes next. */
static const struct sql_node *end_with(struct parser *parser, const struct sql_node *node, const char *word)
{
    return !node || take_if(parser, word) ? node : refuse(parser);
}

static const char *keep_lower(struct parser *parser, struct bytes text)
{
    char *kept = arena_copy(parser->arena, text.data, text.size);
    for (char *at = kept; at && *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return kept;
}

static struct sql_node *new_node(struct parser *parser, enum sql_node_kind kind, const char *text)
{
    struct sql_node *node = text ? ARENA_NEW(parser->arena, struct sql_node, 1) : NULL;
    if (node)
        *node = (struct sql_node){kind, text, .depth = 1};
    else
        err_no_memory(parser->err);
    return node;
}

static const struct sql_node *refuse_depth(struct parser *parser)
{
    err_record(parser->err, ERR_CONFIG, "it is nested more than %d deep", SQL_MAX_EXPRESSION_DEPTH);
    return NULL;
}

static struct sql_node *with(struct parser *parser, struct sql_node *node, const struct sql_node *operand)
{
    if (!node || !operand)
        return NULL;
    if (operand->depth >= SQL_MAX_EXPRESSION_DEPTH) {
        refuse_depth(parser);
        return NULL;
    }
    node->operands =
        (const struct sql_node **)arena_grow(parser->arena, (void *)node->operands, node->count, sizeof(void *));
    if (!node->operands) {
        err_no_memory(parser->err);
        return NULL;
    }
    node->operands[node->count++] = operand;
    node->depth = MAX_OF(node->depth, operand->depth + 1);
    return node;
}

static struct sql_node *unary(struct parser *parser, const char *operator, const struct sql_node * operand)
{
    return operand ? with(parser, new_node(parser, NODE_OPERATOR, operator), operand) : NULL;
}

static struct sql_node *binary(struct parser *parser, const char *operator, const struct sql_node * left,
                               const struct sql_node *right)
{
    return with(parser, unary(parser, operator, left), right);
}

static const struct sql_node *negate_if(struct parser *parser, bool negated, const struct sql_node *node)
{
    return negated ? unary(parser, "not", node) : node;
}

/* Adds expressions with commas between them, up to and with the closing bracket. */
static const struct sql_node *parse_list(struct parser *parser, struct sql_node *node, const char *close)
{
    if (!node || take_if(parser, close))
        return node;
    do {
        node = with(parser, node, parse_or(parser));
    } while (node && take_if(parser, ","));
    return end_with(parser, node, close);
}

static const struct sql_node *parse_value(struct parser *parser, enum sql_node_kind kind)
{
    AUTO_BUF value = {0};
    sql_add_token_value(&value, parser->syntax, parser->token);
    if (memchr(buf_text(&value), '\0', value.size)) {
        err_record(parser->err, ERR_CONFIG, "it has a zero byte");
        return NULL;
    }
    take(parser);
    return new_node(parser, kind, buf_keep(&value, parser->arena, parser->err));
}

static const struct sql_node *parse_digits(struct parser *parser, enum sql_node_kind kind, const char *digits)
{
    const struct sql_node *node = parse_value(parser, kind);
    return !node || !node->text[strspn(node->text, digits)] ? node : refuse(parser);
}

static const struct sql_node *parse_case(struct parser *parser)
{
    struct sql_node *node = new_node(parser, NODE_CASE, "case");
    bool searched = sql_token_is(parser->token, "when");
    const struct sql_node *subject = searched ? NULL : parse_or(parser);
    if (!searched && !subject)
        return NULL;
    while (node && take_if(parser, "when")) {
        const struct sql_node *condition = end_with(parser, parse_or(parser), "then");
        node = with(parser, node, subject ? binary(parser, "=", subject, condition) : condition);
        node = node ? with(parser, node, parse_or(parser)) : NULL;
    }
    if (!node || node->count == 0)
        return node ? refuse(parser) : NULL;
    const struct sql_node *otherwise = take_if(parser, "else") ? parse_or(parser) : new_node(parser, NODE_NULL, "");
    return end_with(parser, with(parser, node, otherwise), "end");
}

/* Reads a type such as `numeric(5,2)`, `timestamp(3) with time zone` or `public.rating[]`. */
static const struct sql_node *parse_type(struct parser *parser, const struct sql_node *operand)
{
    AUTO_BUF type = {0};
    if (!operand || (parser->token.kind != SQL_TOKEN_WORD && parser->token.kind != SQL_TOKEN_QUOTED))
        return operand ? refuse(parser) : NULL;
    sql_add_token_value(&type, parser->syntax, take(parser));
    for (;;) {
        if (sql_token_is(parser->token, "varying precision with without time zone")) {
            buf_add_char(&type, ' ');
            buf_add_bytes(&type, take(parser).text);
        } else if (sql_token_is(parser->token, ". [")) {
            buf_add_bytes(&type, take(parser).text);
            sql_add_token_value(&type, parser->syntax, take(parser));
        } else if (sql_token_is(parser->token, "(")) {
            while (parser->token.kind != SQL_TOKEN_END && !sql_token_is(parser->token, ")"))
                buf_add_bytes(&type, take(parser).text);
            buf_add_bytes(&type, take(parser).text);
        } else {
            const char *name = type.failed ? NULL : keep_lower(parser, buf_bytes(&type));
            return with(parser, new_node(parser, NODE_CAST, name), operand);
        }
    }
}

/* The opening bracket is taken. */
static const struct sql_node *parse_call(struct parser *parser, struct sql_token name)
{
    AUTO_BUF plain = {0};
    if (sql_token_is(name, "cast"))
        return end_with(parser, parse_type(parser, end_with(parser, parse_or(parser), "as")), ")");
    if (sql_token_is(name, "extract")) {
        name = take(parser);
        if (!take_if(parser, "from"))
            return refuse(parser);
    } else if (sql_token_is(name, "trim") && sql_token_is(parser->token, "both leading trailing")) {
        struct sql_token side = take(parser);
        name.text = bytes_of(sql_token_is(side, "both") ? "trim" : sql_token_is(side, "leading") ? "ltrim" : "rtrim");
        if (!take_if(parser, "from"))
            return refuse(parser);
    }
    sql_add_token_value(&plain, parser->syntax, name);
    return parse_list(parser, new_node(parser, NODE_CALL, keep_lower(parser, buf_bytes(&plain))), ")");
}

static const struct sql_node *parse_interval(struct parser *parser)
{
    const struct sql_node *count = parse_or(parser);
    if (!count || parser->token.kind != SQL_TOKEN_WORD)
        return count ? refuse(parser) : NULL;
    return with(parser, new_node(parser, NODE_INTERVAL, keep_lower(parser, take(parser).text)), count);
}

/* Reads what follows a word that stands right before a string: x'ff', b'01' or _utf8mb4'text'. */
static const struct sql_node *parse_prefixed(struct parser *parser, struct sql_token word)
{
    if (sql_token_is(word, "x"))
        return parse_digits(parser, NODE_BYTES, "0123456789abcdefABCDEF");
    if (sql_token_is(word, "b"))
        return parse_digits(parser, NODE_BITS, "01");
    const struct sql_node *node = parse_value(parser, NODE_STRING);
    bool unicode = sql_token_is(word, "_utf8mb4 _utf8mb3 _utf8");
    for (const char *at = node && !unicode ? node->text : ""; *at; at++) {
        if ((unsigned char)*at >= 0x80) {
            parser->token = word;
            return refuse(parser);
        }
    }
    return node;
}

static const struct sql_node *parse_word(struct parser *parser)
{
    struct sql_token word = parser->token;
    bool mysql = parser->syntax == SYNTAX_MYSQL;
    if (sql_token_is(word, "select exists binary") &&
        !(parser->syntax == SYNTAX_SQLITE && sql_token_is(word, "binary")))
        return refuse(parser);
    take(parser);
    if (sql_token_is(word, "null"))
        return new_node(parser, NODE_NULL, "");
    if (sql_token_is(word, "true false"))
        return new_node(parser, NODE_BOOL, keep_lower(parser, word.text));
    if (sql_token_is(word, "case"))
        return parse_case(parser);
    if (mysql && sql_token_is(word, "interval"))
        return parse_interval(parser);
    if (mysql && starts_with(word.text.data, "0x"))
        return new_node(parser, NODE_BYTES, keep_lower(parser, (struct bytes){word.text.data + 2, word.text.size - 2}));
    if (sql_token_is(word, "array") && take_if(parser, "["))
        return parse_list(parser, new_node(parser, NODE_ARRAY, "array"), "]");
    if (parser->token.kind == SQL_TOKEN_STRING && (sql_token_is(word, "x b") || (mysql && *word.text.data == '_')))
        return parse_prefixed(parser, word);
    if (take_if(parser, "("))
        return parse_call(parser, word);
    if (sql_token_is(word, "current_timestamp current_date current_time") ||
        (parser->syntax != SYNTAX_SQLITE && sql_token_is(word, "localtimestamp localtime current_user session_user")))
        return new_node(parser, NODE_CALL, keep_lower(parser, word.text));
    return new_node(parser, NODE_NAME, arena_copy(parser->arena, word.text.data, word.text.size));
}

/* A column with its table before it, or a function with its schema, which is then none of the server's own. */
static const struct sql_node *parse_qualified(struct parser *parser)
{
    struct sql_token first = take(parser);
    take(parser);
    struct sql_token last = parser->token;
    if (last.kind != SQL_TOKEN_WORD && last.kind != SQL_TOKEN_QUOTED)
        return refuse(parser);
    const struct sql_node *name = parse_value(parser, NODE_NAME);
    if (!name || !take_if(parser, "("))
        return name;
    struct sql_token whole = {SQL_TOKEN_WORD, bytes_between(first.text.data, last.text.data + last.text.size)};
    return parse_call(parser, sql_token_is(first, "pg_catalog") ? last : whole);
}

static const struct sql_node *parse_primary(struct parser *parser)
{
    struct sql_token first = parser->token;
    const char *ahead = parser->rest;
    if ((first.kind == SQL_TOKEN_WORD || first.kind == SQL_TOKEN_QUOTED) &&
        sql_token_is(sql_next_token_in(parser->syntax, &ahead), "."))
        return parse_qualified(parser);
    if (first.kind == SQL_TOKEN_WORD)
        return parse_word(parser);
    if (first.kind == SQL_TOKEN_NUMBER || first.kind == SQL_TOKEN_STRING)
        return parse_value(parser, first.kind == SQL_TOKEN_NUMBER ? NODE_NUMBER : NODE_STRING);
    if (first.kind == SQL_TOKEN_QUOTED) {
        const struct sql_node *name = parse_value(parser, NODE_NAME);
        return name && take_if(parser, "(") ? parse_call(parser, first) : name;
    }
    return take_if(parser, "(") ? end_with(parser, parse_or(parser), ")") : refuse(parser);
}

static const struct sql_node *parse_postfix(struct parser *parser)
{
    const struct sql_node *node = parse_primary(parser);
    while (node && take_if(parser, "::"))
        node = parse_type(parser, node);
    if (!node || parser->syntax != SYNTAX_POSTGRESQL || !take_if(parser, "at"))
        return node;
    if (!take_if(parser, "time") || !take_if(parser, "zone"))
        return refuse(parser);
    const struct sql_node *zone = parse_primary(parser);
    zone = zone && take_if(parser, "::") ? parse_type(parser, zone) : zone;
    return with(parser, with(parser, new_node(parser, NODE_CALL, "timezone"), zone), node);
}

static const struct sql_node *parse_nested(struct parser *parser, parse_fn *parse)
{
    const struct sql_node *node = ++parser->nesting > SQL_MAX_EXPRESSION_DEPTH ? refuse_depth(parser) : parse(parser);
    parser->nesting--;
    return node;
}

static const struct sql_node *parse_signed(struct parser *parser)
{
    if (!sql_token_is(parser->token, "- + !"))
        return parse_postfix(parser);
    char sign = *take(parser).text.data;
    const struct sql_node *operand = parse_nested(parser, parse_signed);
    if (operand && sign == '-' && operand->kind == NODE_NUMBER && *operand->text != '-')
        return new_node(parser, NODE_NUMBER, arena_printf(parser->arena, "-%s", operand->text));
    return sign == '+' ? operand : unary(parser, sign == '-' ? "neg" : "not", operand);
}

/* Reads operators of one precedence, from left to right. */
static const struct sql_node *parse_chain(struct parser *parser, const char *operators, parse_fn *parse_operand)
{
    const struct sql_node *node = parse_operand(parser);
    while (node && sql_token_is(parser->token, operators)) {
        struct sql_token sign = take(parser);
        const char *operator= sql_token_is(sign, "mod") ? "%" : keep_lower(parser, sign.text);
        node = binary(parser, operator, node, parse_operand(parser));
    }
    return node;
}

/* This is SQLite's precedence. PostgreSQL shows brackets around each operator, and MySQL shows concat(). */
static const struct sql_node *parse_joined(struct parser *parser)
{
    return parse_chain(parser, "||", parse_signed);
}

static const struct sql_node *parse_product(struct parser *parser)
{
    return parse_chain(parser, parser->syntax == SYNTAX_MYSQL ? "* / % div mod" : "* / %", parse_joined);
}

static const struct sql_node *parse_sum(struct parser *parser)
{
    return parse_chain(parser, "+ -", parse_product);
}

static const struct sql_node *parse_is(struct parser *parser, const struct sql_node *left)
{
    bool negated = take_if(parser, "not");
    if (take_if(parser, "distinct")) {
        if (!take_if(parser, "from"))
            return refuse(parser);
        negated = !negated;
    } else if (sql_token_is(parser->token, "true false")) {
        /* Any number but 0 is true, so the value is first made a condition. */
        left = unary(parser, "not", unary(parser, "not", left));
    }
    return left ? negate_if(parser, negated, binary(parser, "is", left, parse_sum(parser))) : NULL;
}

/* PostgreSQL shows IN as "= ANY (ARRAY[...])", and NOT IN as "<> ALL (...)". */
static const struct sql_node *parse_any(struct parser *parser, const struct sql_node *left, bool negated)
{
    const struct sql_node *list = parse_primary(parser);
    while (list && sql_node_is(list, NODE_CAST, "text[]"))
        list = list->operands[0];
    if (!list || list->kind != NODE_ARRAY)
        return list ? refuse(parser) : NULL;
    struct sql_node *node = unary(parser, "in", left);
    for (size_t i = 0; i < list->count; i++)
        node = with(parser, node, list->operands[i]);
    return negate_if(parser, negated, node);
}

static const struct sql_node *parse_signed_comparison(struct parser *parser, const struct sql_node *left)
{
    static const struct {
        const char *signs, *operator;
        bool negated;
    } spellings[] = {{"= ==", "=", false},   {"<> !=", "<>", false},   {"<", "<", false},       {"<=", "<=", false},
                     {">", ">", false},      {">=", ">=", false},      {"<=>", "is", false},    {"~~", "like", false},
                     {"!~~", "like", true},  {"~~*", "ilike", false},  {"!~~*", "ilike", true}, {"~", "regexp", false},
                     {"!~", "regexp", true}, {"~*", "iregexp", false}, {"!~*", "iregexp", true}};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (!take_if(parser, spellings[i].signs))
            continue;
        bool differs = strcmp(spellings[i].operator, "<>") == 0;
        if (parser->syntax == SYNTAX_POSTGRESQL && (differs || *spellings[i].operator== '=') &&
            take_if(parser, differs ? "all" : "any"))
            return parse_any(parser, left, differs);
        return negate_if(parser, spellings[i].negated, binary(parser, spellings[i].operator, left, parse_sum(parser)));
    }
    return left;
}

/* The systems rank comparisons differently, so two in a row are refused. */
static const struct sql_node *parse_comparison(struct parser *parser)
{
    const struct sql_node *left = parse_sum(parser);
    if (!left || parser->token.kind == SQL_TOKEN_SIGN)
        return left ? parse_signed_comparison(parser, left) : NULL;
    if (take_if(parser, "is"))
        return parse_is(parser, left);
    bool negated = take_if(parser, "not");
    if (sql_token_is(parser->token, negated ? "null" : "isnull notnull")) {
        bool wants_null = sql_token_is(take(parser), "isnull");
        return negate_if(parser, !wants_null, binary(parser, "is", left, new_node(parser, NODE_NULL, "")));
    }
    const struct sql_node *node = NULL;
    if (take_if(parser, "in")) {
        node = take_if(parser, "(") ? parse_list(parser, unary(parser, "in", left), ")") : refuse(parser);
    } else if (take_if(parser, "between")) {
        struct sql_node *from = binary(parser, "between", left, end_with(parser, parse_sum(parser), "and"));
        node = from ? with(parser, from, parse_sum(parser)) : NULL;
    } else if (sql_token_is(parser->token, "like glob regexp")) {
        const char *operator= keep_lower(parser, take(parser).text);
        node = binary(parser, operator, left, parse_sum(parser));
    } else {
        return negated ? refuse(parser) : left;
    }
    return negate_if(parser, negated, node);
}

static const struct sql_node *parse_not(struct parser *parser)
{
    return take_if(parser, "not") ? unary(parser, "not", parse_nested(parser, parse_not)) : parse_comparison(parser);
}

/* One node holds the whole run, so that a long one is not deep. */
static const struct sql_node *parse_run(struct parser *parser, const char *operator, parse_fn * parse_operand)
{
    const struct sql_node *first = parse_operand(parser);
    if (!first || !sql_token_is(parser->token, operator))
        return first;
    struct sql_node *node = unary(parser, operator, first);
    while (node && take_if(parser, operator))
        node = with(parser, node, parse_operand(parser));
    return node;
}

static const struct sql_node *parse_and(struct parser *parser)
{
    return parse_run(parser, "and", parse_not);
}

static const struct sql_node *parse_alternatives(struct parser *parser)
{
    return parse_run(parser, "or", parse_and);
}

static const struct sql_node *parse_or(struct parser *parser)
{
    return parse_nested(parser, parse_alternatives);
}

const struct sql_node *sql_parse_expression(enum sql_syntax syntax, const char *sql, struct arena *arena,
                                            struct err *err)
{
    struct parser parser = {syntax, sql, .arena = arena, .err = err};
    if (!utf8_valid(bytes_of(sql))) {
        err_record(err, ERR_CONFIG, "it has bytes that are no text");
        return NULL;
    }
    take(&parser);
    const struct sql_node *node = parse_or(&parser);
    return !node || parser.token.kind == SQL_TOKEN_END ? node : refuse(&parser);
}
