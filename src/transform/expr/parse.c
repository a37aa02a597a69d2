#include <stdlib.h>

#include "base/number/decimal.h"
#include "base/number/number.h"
#include "base/utf8.h"
#include "transform/expr/tree.h"

enum { LONGEST_EXPRESSION = 64 * 1024, TIGHTEST = 6 };

struct parser {
    struct expr *expr;
    const char *start, *at;
    int depth;
    struct err *err;
};

static struct expr_node *fail(const struct parser *parser, const char *place, const char *fault)
{
    err_record(parser->err, ERR_CONFIG, "at character %zu: %s", utf8_length(bytes_between(parser->start, place)) + 1,
               fault);
    return NULL;
}

static char peek(struct parser *parser)
{
    while (is_space(*parser->at))
        parser->at++;
    return *parser->at;
}

static bool take(struct parser *parser, const char *token)
{
    bool found = peek(parser) && starts_with(parser->at, token);
    parser->at += found ? strlen(token) : 0;
    return found;
}

/* Makes a node. NULL if one of the operands is NULL, so that a failure passes upwards. */
static struct expr_node *make(struct parser *parser, enum operation operation, size_t count,
                              struct expr_node *const *operands)
{
    for (size_t i = 0; i < count; i++)
        if (!operands[i])
            return NULL;
    struct expr_node *node = ARENA_NEW(&parser->expr->arena, struct expr_node, 1);
    if (!node) {
        (void)err_no_memory(parser->err);
        return NULL;
    }
    *node = (struct expr_node){.operation = operation, .count = count, .older = parser->expr->newest};
    parser->expr->newest = node;
    for (size_t i = 0; i < count; i++) {
        node->operands[i] = operands[i];
        node->depth = MAX_OF(node->depth, operands[i]->depth + 1);
    }
    return node->depth <= EXPR_MAX_DEPTH ? node : fail(parser, parser->at, "the nesting is deeper than 200 levels");
}

static struct expr_node *make_constant(struct parser *parser, struct value value)
{
    struct expr_node *node = make(parser, OP_CONSTANT, 0, NULL);
    if (node)
        node->constant = value;
    return node;
}

static struct expr_node *make_input(struct parser *parser, struct bytes name)
{
    struct expr *expr = parser->expr;
    struct expr_node *node = make(parser, OP_INPUT, 0, NULL);
    while (node && node->input < expr->name_count && !bytes_is(name, expr->names[node->input]))
        node->input++;
    if (!node || node->input < expr->name_count)
        return node;
    expr->names = (const char **)arena_grow(&expr->arena, (void *)expr->names, expr->name_count, sizeof *expr->names);
    const char *copy = arena_copy(&expr->arena, name.data, name.size);
    if (!expr->names || !copy) {
        (void)err_no_memory(parser->err);
        return NULL;
    }
    expr->names[expr->name_count++] = copy;
    return node;
}

static bool is_name_character(char c)
{
    return is_word(c) || c == '$' || c == '#' || (unsigned char)c >= 0x80;
}

static struct bytes take_name(struct parser *parser)
{
    (void)peek(parser);
    const char *first = parser->at;
    while (is_name_character(*parser->at))
        parser->at++;
    return bytes_between(first, parser->at);
}

/* A backslash stays in the text, and keeps the next character from ending it. */
static bool take_quoted(struct parser *parser, struct bytes *text)
{
    const char *open = parser->at++;
    for (; *parser->at && *parser->at != *open; parser->at++)
        parser->at += *parser->at == '\\' && parser->at[1];
    if (!*parser->at)
        return fail(parser, open, "this quote is never closed");
    *text = bytes_between(open + 1, parser->at++);
    return true;
}

static struct expr_node *parse_in_base(struct parser *parser, const char *first, struct bytes digits, int base)
{
    int64_t value = 0;
    for (size_t i = 0; i < digits.size; i++) {
        int digit = hex_value(digits.data[i]);
        if (digit < 0 || digit >= base || __builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit, &value))
            return fail(parser, first,
                        base == 8 ? "this is not an octal number of 63 bits"
                                  : "this is not a hexadecimal number of 63 bits");
    }
    return digits.size > 0 ? make_constant(parser, expr_int(value)) : fail(parser, first, "this is not a number");
}

static struct expr_node *parse_number(struct parser *parser)
{
    static const char decimal_digits[] = "0123456789";
    const char *first = parser->at, *at = first + strspn(first, decimal_digits);
    if (first[0] == '0' && (first[1] | 0x20) == 'x') {
        parser->at += 2;
        return parse_in_base(parser, first, is_space(*parser->at) ? (struct bytes){0} : take_name(parser), 16);
    }
    const char *whole_end = at;
    if (at[0] == '.' && is_digit(at[1]))
        at += 1 + strspn(at + 1, decimal_digits);
    if ((at[0] | 0x20) == 'e' && is_digit(at[1 + (at[1] == '-' || at[1] == '+')]))
        at += 2 + strspn(at + 2, decimal_digits);
    struct bytes text = bytes_between(first, at);
    parser->at = at + (*at && strchr("lLdDfF", *at));
    struct decimal decimal;
    int64_t integer;
    if (is_name_character(*parser->at) || !decimal_parse(text, &decimal))
        return fail(parser, first, "this is not a number");
    if (at == whole_end && first[0] == '0')
        return parse_in_base(parser, first, text, 8);
    return make_constant(parser,
                         int_parse(text, &integer) ? expr_int(integer) : (struct value){TYPE_DECIMAL, {.bytes = text}});
}

static struct expr_node *parse_choice(struct parser *parser);

/* Parses a call, after its dot. `object` is NULL for a class's function. */
static struct expr_node *parse_call(struct parser *parser, const char *owner, struct expr_node *object)
{
    struct bytes name = take_name(parser);
    const struct function *function = expr_find_function(owner, name);
    if (!function)
        return fail(parser, name.data, owner ? "there is no such function" : "there is no such method");
    if (!take(parser, "("))
        return fail(parser, parser->at, "expected (");
    struct expr_node *operands[3] = {object};
    size_t first = object ? 1 : 0, count = first;
    for (bool more = peek(parser) != ')'; more; more = take(parser, ",")) {
        if (count - first == function->max_arguments)
            return fail(parser, name.data, "there are too many arguments");
        operands[count] = parse_choice(parser);
        if (!operands[count++])
            return NULL;
    }
    if (!take(parser, ")"))
        return fail(parser, parser->at, "expected )");
    if (count - first < function->min_arguments)
        return fail(parser, name.data, "there are too few arguments");
    struct expr_node *node = make(parser, OP_CALL, count, operands);
    if (!node)
        return NULL;
    node->function = function;
    const struct expr_node *pattern = function->takes_pattern ? operands[1] : NULL;
    bool fixed = pattern && pattern->operation == OP_CONSTANT && pattern->constant.type == TYPE_TEXT;
    return !fixed || expr_use_pattern(node, pattern->constant.as.bytes, parser->err) ? node : NULL;
}

/* After "$(". */
static struct expr_node *parse_class(struct parser *parser)
{
    static const char *const classes[] = {"Math", "Integer", "Long", "Double", "String"};
    struct bytes name;
    if (peek(parser) != '\'' && peek(parser) != '"')
        return fail(parser, parser->at, "expected a class's name in quotes");
    if (!take_quoted(parser, &name))
        return NULL;
    if (!take(parser, ")") || !take(parser, "."))
        return fail(parser, parser->at, "expected ) and a function, as in $('Math').abs(x)");
    size_t skipped = starts_with(name.data, "java.lang.") ? strlen("java.lang.") : 0;
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (bytes_is((struct bytes){name.data + skipped, name.size - skipped}, classes[i]))
            return parse_call(parser, classes[i], NULL);
    return fail(parser, name.data, "the only classes are Math, Integer, Long, Double and String");
}

static struct expr_node *parse_primary(struct parser *parser)
{
    char c = peek(parser);
    struct bytes text;
    if (is_digit(c) || (c == '.' && is_digit(parser->at[1])))
        return parse_number(parser);
    if (c == '\'' || c == '"' || c == '`') {
        if (!take_quoted(parser, &text))
            return NULL;
        return c == '`' ? make_input(parser, text) : make_constant(parser, expr_text(text));
    }
    if (take(parser, "(")) {
        struct expr_node *inner = parse_choice(parser);
        return !inner || take(parser, ")") ? inner : fail(parser, parser->at, "expected )");
    }
    text = take_name(parser);
    if (text.size == 0)
        return fail(parser, parser->at, "expected a value");
    if (take(parser, "("))
        return bytes_is(text, "$")
                   ? parse_class(parser)
                   : fail(parser, text.data, "there is no such function; methods follow their value, as in x.trim()");
    if (bytes_is(text, "true") || bytes_is(text, "false"))
        return make_constant(parser, expr_bool(text.data[0] == 't'));
    return bytes_is(text, "null") ? make_constant(parser, (struct value){.type = TYPE_NULL}) : make_input(parser, text);
}

static struct expr_node *parse_postfix(struct parser *parser)
{
    struct expr_node *node = parse_primary(parser);
    while (node) {
        if (take(parser, ".")) {
            node = parse_call(parser, NULL, node);
        } else if (take(parser, "[")) {
            node = make(parser, OP_INDEX, 2, (struct expr_node *[]){node, parse_choice(parser)});
            if (node && !take(parser, "]"))
                return fail(parser, parser->at, "expected ]");
        } else {
            break;
        }
    }
    return node;
}

static struct expr_node *parse_unary(struct parser *parser)
{
    char c = peek(parser);
    if (c != '+' && c != '-' && c != '!')
        return parse_postfix(parser);
    if (++parser->depth > EXPR_MAX_DEPTH)
        return fail(parser, parser->at, "the nesting is deeper than 200 levels");
    parser->at++;
    struct expr_node *operand = parse_unary(parser);
    parser->depth--;
    return make(parser, c == '!' ? OP_NOT : c == '-' ? OP_NEGATE : OP_PLUS, 1, &operand);
}

/* Takes the operators that bind at least as tightly as `loosest`. */
static struct expr_node *parse_binary(struct parser *parser, int loosest)
{
    static const struct {
        const char *token;
        enum operation operation;
        int level;
    } operators[] = {{"||", OP_OR, 1},
                     {"&&", OP_AND, 2},
                     {"==", OP_EQUAL, 3},
                     {"!=", OP_UNEQUAL, 3},
                     {"<=", OP_LESS_EQUAL, 4},
                     {">=", OP_GREATER_EQUAL, 4},
                     {"<", OP_LESS, 4},
                     {">", OP_GREATER, 4},
                     {"+", OP_ADD, 5},
                     {"-", OP_SUBTRACT, 5},
                     {"*", OP_MULTIPLY, TIGHTEST},
                     {"/", OP_DIVIDE, TIGHTEST},
                     {"%", OP_REMAINDER, TIGHTEST}};
    struct expr_node *left = parse_unary(parser);
    while (left) {
        size_t i = 0;
        while (i < COUNT_OF(operators) && (operators[i].level < loosest || !take(parser, operators[i].token)))
            i++;
        if (i == COUNT_OF(operators))
            break;
        left = make(parser, operators[i].operation, 2,
                    (struct expr_node *[]){left, parse_binary(parser, operators[i].level + 1)});
    }
    return left;
}

static struct expr_node *parse_choice(struct parser *parser)
{
    if (++parser->depth > EXPR_MAX_DEPTH)
        return fail(parser, parser->at, "the nesting is deeper than 200 levels");
    struct expr_node *node = parse_binary(parser, 1);
    if (node && take(parser, "?")) {
        struct expr_node *chosen = parse_choice(parser);
        if (chosen && !take(parser, ":"))
            return fail(parser, parser->at, "expected :");
        node = chosen ? make(parser, OP_CHOOSE, 3, (struct expr_node *[]){node, chosen, parse_choice(parser)}) : NULL;
    }
    parser->depth--;
    return node;
}

static bool compile(struct expr *expr, const char *text, struct err *err)
{
    if (strlen(text) > LONGEST_EXPRESSION || !utf8_valid(bytes_of(text)))
        return err_set(err, ERR_CONFIG, "an expression is UTF-8 text of 64 KiB at most");
    const char *kept = arena_string(&expr->arena, text);
    if (!kept)
        return err_no_memory(err);
    struct parser parser = {.expr = expr, .start = kept, .at = kept, .err = err};
    expr->root = parse_choice(&parser);
    if (expr->root && peek(&parser))
        expr->root = fail(&parser, parser.at, *parser.at == '=' ? "equality is written ==" : "expected an operator");
    return expr->root != NULL;
}

struct expr *expr_compile(const char *text, const struct text_rules *rules, struct err *err)
{
    struct expr *expr = calloc(1, sizeof *expr);
    if (expr)
        expr->rules = rules;
    if (expr ? compile(expr, text, err) : err_no_memory(err))
        return expr;
    expr_free(expr);
    return NULL;
}

void expr_free(struct expr *expr)
{
    if (!expr)
        return;
    for (struct expr_node *node = expr->newest; node; node = node->older) {
        java_regex_free(node->regex);
        buf_free(&node->pattern);
    }
    buf_free(&expr->scratch);
    arena_free(&expr->arena);
    free(expr);
}

size_t expr_name_count(const struct expr *expr)
{
    return expr->name_count;
}

const char *expr_name(const struct expr *expr, size_t index)
{
    return expr->names[index];
}
