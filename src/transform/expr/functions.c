/* The methods of Java's String, and the few functions of other classes. Positions count code points. */
#include <inttypes.h>
#include <locale.h>
#include <pthread.h>
#include <wctype.h>

#include "base/utf8.h"
#include "transform/expr/tree.h"

enum search { FIND_FIRST, FIND_LAST, CONTAINS, STARTS, ENDS, EQUALS };
enum direction { DOWN, UP, NEAREST };

static struct bytes text_at(const struct call *call, size_t index)
{
    return call->operands[index].as.bytes;
}

static bool arguments_to_text(struct call *call)
{
    for (size_t i = 1; i < call->node->count; i++)
        if (!expr_to_text(call->expr, &call->operands[i]))
            return false;
    call->expr->scratch.size = 0;
    return true;
}

static bool give(struct call *call, struct value value)
{
    *call->result = value;
    return true;
}

/* An end beyond the text is its end, so that substring(0, n) shortens only what is too long. */
static bool substring(struct call *call)
{
    struct bytes text = text_at(call, 0);
    bool one = call->function->variant, bounded = call->node->count == 3;
    if (!expr_to_index(call->expr, &call->operands[1]) || (bounded && !expr_to_index(call->expr, &call->operands[2])))
        return false;
    int64_t length = (int64_t)utf8_length(text), start = call->operands[1].as.integer;
    int64_t end = bounded ? call->operands[2].as.integer : length;
    if (start < 0 || start > length - one)
        return err_set(call->expr->err, ERR_DIRTY_ROW,
                       "position %" PRId64 " is outside a text of %" PRId64 " characters", start, length);
    if (end < start)
        return err_set(call->expr->err, ERR_DIRTY_ROW, "the end, %" PRId64 ", is before the start", end);
    size_t skipped = utf8_offset(text, (size_t)start);
    text = (struct bytes){text.data + skipped, text.size - skipped};
    text.size = utf8_offset(text, one ? 1 : (size_t)(end - start));
    return give(call, expr_text(text));
}

static bool length(struct call *call)
{
    return give(call, expr_int((int64_t)utf8_length(text_at(call, 0))));
}

static bool is_empty(struct call *call)
{
    return give(call, expr_bool(text_at(call, 0).size == 0));
}

static bool search(struct call *call)
{
    if (!arguments_to_text(call))
        return false;
    struct bytes text = text_at(call, 0), wanted = text_at(call, 1);
    enum search kind = (enum search)call->function->variant;
    if (kind >= STARTS) {
        bool fits = kind == EQUALS ? wanted.size == text.size : wanted.size <= text.size;
        return give(call, expr_bool(fits && !memcmp(text.data + (kind == ENDS ? text.size - wanted.size : 0),
                                                    wanted.data, wanted.size)));
    }
    const char *found = memmem(text.data, text.size, wanted.data, wanted.size);
    if (kind == FIND_LAST && found)
        for (found = text.data + text.size - wanted.size; memcmp(found, wanted.data, wanted.size) != 0;)
            found--;
    if (kind == CONTAINS)
        return give(call, expr_bool(found != NULL));
    return give(call, expr_int(found ? (int64_t)utf8_length(bytes_between(text.data, found)) : -1));
}

static bool trim(struct call *call)
{
    const char *start = text_at(call, 0).data, *end = start + text_at(call, 0).size;
    while (start < end && (unsigned char)*start <= ' ')
        start++;
    while (start < end && (unsigned char)end[-1] <= ' ')
        end--;
    return give(call, expr_text(bytes_between(start, end)));
}

static locale_t unicode;

static void open_unicode(void)
{
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

static bool change_case(struct expr *expr, struct bytes text, bool upper, struct value *result)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    expr->scratch.size = 0;
    while (text.size > 0) {
        uint32_t code = utf8_take(&text);
        if (code < 0x80) {
            code ^= code - (upper ? 'a' : 'A') < 26 ? 0x20 : 0;
        } else {
            (void)pthread_once(&once, open_unicode);
            if (!unicode)
                return err_set(expr->err, ERR_FATAL, "the locale C.UTF-8 is not installed");
            code = (upper ? towupper_l : towlower_l)(code, unicode);
        }
        char encoded[4];
        buf_add_bytes(&expr->scratch, bytes_between(encoded, utf8_put(encoded, code)));
    }
    return expr_keep_scratch(expr, TYPE_TEXT, result);
}

static bool to_case(struct call *call)
{
    return change_case(call->expr, text_at(call, 0), call->function->variant == UP, call->result);
}

static bool equals_any_case(struct call *call)
{
    if (!arguments_to_text(call))
        return false;
    for (size_t i = 0; i < 2; i++)
        if (!change_case(call->expr, text_at(call, i), true, &call->operands[i]) ||
            !change_case(call->expr, text_at(call, i), false, &call->operands[i]))
            return false;
    return give(call, expr_bool(bytes_equal(text_at(call, 0), text_at(call, 1))));
}

static bool concat(struct call *call)
{
    if (!expr_to_text(call->expr, &call->operands[0]) || !arguments_to_text(call))
        return false;
    for (size_t i = 0; i < call->node->count; i++)
        buf_add_bytes(&call->expr->scratch, text_at(call, i));
    return expr_keep_scratch(call->expr, TYPE_TEXT, call->result);
}

static bool replace(struct call *call)
{
    if (!arguments_to_text(call))
        return false;
    struct bytes rest = text_at(call, 0), old = text_at(call, 1);
    struct buf *out = &call->expr->scratch;
    for (const char *found; out->size <= EXPR_MAX_TEXT && (found = memmem(rest.data, rest.size, old.data, old.size));) {
        buf_add_bytes(out, bytes_between(rest.data, found));
        buf_add_bytes(out, text_at(call, 2));
        if (rest.size == 0)
            break;
        size_t passed = old.size > 0 ? 0 : utf8_offset(rest, 1); /* Empty text is found around each character. */
        buf_add(out, found, passed);
        rest = bytes_between(found + old.size + passed, rest.data + rest.size);
    }
    buf_add_bytes(out, rest);
    return expr_keep_scratch(call->expr, TYPE_TEXT, call->result);
}

bool expr_use_pattern(struct expr_node *node, struct bytes pattern, struct err *err)
{
    if (node->regex && bytes_equal(buf_bytes(&node->pattern), pattern))
        return true;
    java_regex_free(node->regex);
    node->regex = NULL;
    buf_clear(&node->pattern);
    buf_add_bytes(&node->pattern, pattern);
    const char *text = buf_text(&node->pattern);
    if (!buf_ok(&node->pattern, err))
        return false;
    if (strlen(text) != pattern.size)
        return err_set(err, ERR_CONFIG, "a regular expression cannot hold a zero byte");
    node->regex = node->count == 3 ? java_regex_new_search(text, err) : java_regex_new(text, err);
    return node->regex != NULL;
}

static bool use_regex(struct call *call)
{
    struct expr *expr = call->expr;
    bool matches;
    if (!arguments_to_text(call))
        return false;
    if (!expr_use_pattern(call->node, text_at(call, 1), expr->err)) {
        expr->err->kind = expr->err->kind == ERR_CONFIG ? ERR_DIRTY_ROW : expr->err->kind;
        return false;
    }
    if (call->node->count == 2)
        return java_regex_matches(call->node->regex, text_at(call, 0), &matches, expr->err) &&
               give(call, expr_bool(matches));
    return java_regex_replace_all(call->node->regex, text_at(call, 0), text_at(call, 2), EXPR_MAX_TEXT, &expr->scratch,
                                  expr->err) &&
           expr_keep_scratch(expr, TYPE_TEXT, call->result);
}

static bool to_number(struct call *call, size_t index)
{
    return expr_compute(call->expr, OP_ADD, call->operands[index], expr_int(0), &call->operands[index]);
}

static bool negate(struct call *call, struct value value, struct value *result)
{
    return expr_compute(call->expr, OP_SUBTRACT, expr_int(0), value, result);
}

/* min, max and abs. With one argument, the second is its negation, so abs is a max. */
static bool extreme(struct call *call)
{
    int order;
    return to_number(call, 0) &&
           (call->node->count == 2 ? to_number(call, 1) : negate(call, call->operands[0], &call->operands[1])) &&
           expr_compare_numbers(call->operands[0], call->operands[1], &order) &&
           give(call, call->operands[(order < 0) == (call->function->variant == UP)]);
}

static bool to_whole(struct call *call)
{
    struct value value = call->operands[0], half = {TYPE_DECIMAL, {.bytes = bytes_of("0.5")}};
    if (call->function->variant == UP)
        return negate(call, value, &value) && expr_floor(call->expr, value, &value) &&
               negate(call, value, call->result);
    return (call->function->variant == DOWN || expr_compute(call->expr, OP_ADD, value, half, &value)) &&
           expr_floor(call->expr, value, call->result);
}

/* The variant is the number of bits that a whole result must fit, or 0. */
static bool parse_number(struct call *call)
{
    struct value given = call->operands[0];
    int bits = call->function->variant;
    if (!to_number(call, 0))
        return false;
    struct value number = call->operands[0];
    if (bits > 0 &&
        (number.type != TYPE_INT || (bits == 32 && (number.as.integer < INT32_MIN || number.as.integer > INT32_MAX))))
        return expr_refuse(call->expr, given, "is not a whole number in range");
    return give(call, number);
}

/* clang-format off */
static const struct function functions[] = {
    {NULL, "substring", 1, 2, TYPE_TEXT, substring, false, false},
    {NULL, "charAt", 1, 1, TYPE_TEXT, substring, true, false},
    {NULL, "length", 0, 0, TYPE_INT, length, 0, false},
    {NULL, "isEmpty", 0, 0, TYPE_BOOL, is_empty, 0, false},
    {NULL, "indexOf", 1, 1, TYPE_INT, search, FIND_FIRST, false},
    {NULL, "lastIndexOf", 1, 1, TYPE_INT, search, FIND_LAST, false},
    {NULL, "contains", 1, 1, TYPE_BOOL, search, CONTAINS, false},
    {NULL, "startsWith", 1, 1, TYPE_BOOL, search, STARTS, false},
    {NULL, "endsWith", 1, 1, TYPE_BOOL, search, ENDS, false},
    {NULL, "equals", 1, 1, TYPE_BOOL, search, EQUALS, false},
    {NULL, "equalsIgnoreCase", 1, 1, TYPE_BOOL, equals_any_case, 0, false},
    {NULL, "trim", 0, 0, TYPE_TEXT, trim, 0, false},
    {NULL, "toUpperCase", 0, 0, TYPE_TEXT, to_case, UP, false},
    {NULL, "toLowerCase", 0, 0, TYPE_TEXT, to_case, DOWN, false},
    {NULL, "concat", 1, 1, TYPE_TEXT, concat, 0, false},
    {NULL, "toString", 0, 0, TYPE_TEXT, concat, 0, false},
    {NULL, "replace", 2, 2, TYPE_TEXT, replace, 0, false},
    {NULL, "replaceAll", 2, 2, TYPE_TEXT, use_regex, 0, true},
    {NULL, "matches", 1, 1, TYPE_BOOL, use_regex, 0, true},
    {"Math", "abs", 1, 1, TYPE_DECIMAL, extreme, UP, false},
    {"Math", "min", 2, 2, TYPE_DECIMAL, extreme, DOWN, false},
    {"Math", "max", 2, 2, TYPE_DECIMAL, extreme, UP, false},
    {"Math", "round", 1, 1, TYPE_INT, to_whole, NEAREST, false},
    {"Math", "floor", 1, 1, TYPE_INT, to_whole, DOWN, false},
    {"Math", "ceil", 1, 1, TYPE_INT, to_whole, UP, false},
    {"Integer", "parseInt", 1, 1, TYPE_INT, parse_number, 32, false},
    {"Integer", "valueOf", 1, 1, TYPE_INT, parse_number, 32, false},
    {"Long", "parseLong", 1, 1, TYPE_INT, parse_number, 64, false},
    {"Long", "valueOf", 1, 1, TYPE_INT, parse_number, 64, false},
    {"Double", "parseDouble", 1, 1, TYPE_DECIMAL, parse_number, 0, false},
    {"Double", "valueOf", 1, 1, TYPE_DECIMAL, parse_number, 0, false},
    {"String", "valueOf", 1, 1, TYPE_TEXT, concat, 0, false},
};
/* clang-format on */

const struct function *expr_find_function(const char *owner, struct bytes name)
{
    for (const struct function *function = functions; function < functions + COUNT_OF(functions); function++)
        if (bytes_is(name, function->name) && strcmp(owner ? owner : "", function->owner ? function->owner : "") == 0)
            return function;
    return NULL;
}
