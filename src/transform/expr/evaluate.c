#include "base/json/write.h"
#include "base/utf8.h"
#include "data/value_text.h"
#include "transform/expr/tree.h"

void expr_record_refusal(struct expr *expr, struct value value, const char *problem)
{
    AUTO_BUF shown = {0};
    value_describe(&shown, value);
    err_record(expr->err, ERR_DIRTY_ROW, "%s %s", buf_text(&shown), problem);
}

bool expr_keep_scratch(struct expr *expr, enum type type, struct value *value)
{
    bool fits =
        expr->scratch.size <= EXPR_MAX_TEXT || err_set(expr->err, ERR_DIRTY_ROW, "the result is longer than 64 MiB");
    const char *kept = fits ? buf_keep(&expr->scratch, expr->results, expr->err) : NULL;
    *value = (struct value){type, {.bytes = {kept, expr->scratch.size}}};
    buf_clear(&expr->scratch);
    return kept != NULL;
}

static bool is_text(struct value value)
{
    return value.type == TYPE_TEXT || value.type >= TYPE_JSON;
}

bool expr_to_text(struct expr *expr, struct value *value)
{
    if (type_holds_bytes(value->type) && value->type != TYPE_BYTES) {
        value->type = TYPE_TEXT;
        return true;
    }
    expr->scratch.size = 0;
    return value_format(&expr->scratch, *value, NULL, expr->rules, expr->err) &&
           expr_keep_scratch(expr, TYPE_TEXT, value);
}

bool expr_to_index(struct expr *expr, struct value *value)
{
    struct value given = *value;
    return expr_compute(expr, OP_ADD, given, expr_int(0), value) &&
           (value->type == TYPE_INT || expr_refuse(expr, given, "is not a position"));
}

bool expr_is_true(struct value value)
{
    return value.type == TYPE_BOOL ? value.as.integer != 0
                                   : value.type == TYPE_TEXT && bytes_is_any_case(value.as.bytes, "true");
}

static bool add(struct expr *expr, struct value a, struct value b, struct value *result)
{
    if (a.type == TYPE_NULL || b.type == TYPE_NULL) {
        *result = a.type == TYPE_NULL ? b : a;
        return true;
    }
    if (!is_text(a) && !is_text(b))
        return expr_compute(expr, OP_ADD, a, b, result);
    if (!expr_to_text(expr, &a) || !expr_to_text(expr, &b))
        return false;
    expr->scratch.size = 0;
    buf_add_bytes(&expr->scratch, a.as.bytes);
    buf_add_bytes(&expr->scratch, b.as.bytes);
    return expr_keep_scratch(expr, TYPE_TEXT, result);
}

/* Beside a number, text counts as the number that it holds. All else is compared as text. */
static bool compare(struct expr *expr, enum operation operation, struct value a, struct value b, struct value *result)
{
    bool equality = operation == OP_EQUAL || operation == OP_UNEQUAL;
    int order = a.type != b.type;
    if (a.type == TYPE_NULL || b.type == TYPE_NULL) {
        *result = expr_bool(equality && (order == 0) == (operation == OP_EQUAL));
        return true;
    }
    if (type_is_number(a.type) || type_is_number(b.type)) {
        if (!expr_compare_numbers(a, b, &order)) {
            *result = expr_bool(operation == OP_UNEQUAL);
            return equality || expr_refuse(expr, type_is_number(a.type) ? b : a, "cannot be compared with a number");
        }
    } else {
        if ((a.type != TYPE_BYTES && !expr_to_text(expr, &a)) || (b.type != TYPE_BYTES && !expr_to_text(expr, &b)))
            return false;
        order = memcmp(a.as.bytes.data, b.as.bytes.data, MIN_OF(a.as.bytes.size, b.as.bytes.size));
        if (order == 0)
            order = (a.as.bytes.size > b.as.bytes.size) - (a.as.bytes.size < b.as.bytes.size);
    }
    const bool outcomes[] = {order<0, order <= 0, order> 0, order >= 0, order == 0, order != 0};
    *result = expr_bool(outcomes[operation - OP_LESS]);
    return true;
}

static bool index_json(struct expr *expr, struct value whole, struct value index, struct value *result)
{
    struct err why;
    const struct json *root = json_parse(expr->results, whole.as.bytes, JSON_STRICT, &why), *item = NULL;
    if (!root)
        return expr_refuse(expr, whole, "is not JSON");
    if (!(root->kind == JSON_ARRAY ? expr_to_index(expr, &index) : expr_to_text(expr, &index)))
        return false;
    for (size_t i = 0; i < root->count; i++)
        if (root->kind == JSON_ARRAY ? (int64_t)i == index.as.integer : bytes_equal(root->items[i].key, index.as.bytes))
            item = &root->items[i];
    *result = (struct value){.type = TYPE_NULL};
    if (!item || item->kind == JSON_NULL)
        return true;
    if (item->kind < JSON_ARRAY) {
        *result = expr_text(item->text);
        return item->kind == JSON_STRING ||
               (item->kind == JSON_BOOL ? value_parse_bool : value_parse_decimal)(item->text, result, expr->err);
    }
    expr->scratch.size = 0;
    json_write(&expr->scratch, item, 0);
    return expr_keep_scratch(expr, TYPE_JSON, result);
}

static bool evaluate(struct expr *expr, struct expr_node *node, struct value *result);

static bool call_function(struct expr *expr, struct expr_node *node, const struct function *function,
                          const struct value *operands, struct value *result)
{
    struct call call = {expr, node, function, {operands[0], operands[1], operands[2]}, result};
    if (!function->owner && !expr_to_text(expr, &call.operands[0]))
        return false;
    return function->run(&call) || err_wrap(expr->err, "%s", function->name);
}

static bool evaluate_logic(struct expr *expr, struct expr_node *node, struct value *result)
{
    if (!evaluate(expr, node->operands[0], result))
        return false;
    if (node->operation == OP_CHOOSE)
        return evaluate(expr, node->operands[result->type == TYPE_BOOL && result->as.integer ? 1 : 2], result);
    if (expr_is_true(*result) == (node->operation == OP_AND) && !evaluate(expr, node->operands[1], result))
        return false;
    *result = expr_bool(expr_is_true(*result));
    return true;
}

static bool evaluate(struct expr *expr, struct expr_node *node, struct value *result)
{
    enum operation operation = node->operation;
    if (operation == OP_CONSTANT || operation == OP_INPUT) {
        *result = operation == OP_INPUT ? expr->inputs[node->input] : node->constant;
        return true;
    }
    if (operation == OP_CHOOSE || operation == OP_AND || operation == OP_OR)
        return evaluate_logic(expr, node, result);
    struct value operands[3] = {0};
    bool has_null = false;
    for (size_t i = 0; i < node->count; i++) {
        if (!evaluate(expr, node->operands[i], &operands[i]))
            return false;
        has_null |= operands[i].type == TYPE_NULL;
    }
    if (operation == OP_ADD)
        return add(expr, operands[0], operands[1], result);
    if (operation >= OP_LESS)
        return compare(expr, operation, operands[0], operands[1], result);
    *result = (struct value){.type = TYPE_NULL};
    if (has_null) {
        if (operation == OP_CALL && operands[0].type != TYPE_NULL && starts_with(node->function->name, "equals"))
            *result = expr_bool(false);
        return true;
    }
    switch (operation) {
    case OP_CALL:
        return call_function(expr, node, node->function, operands, result);
    case OP_INDEX:
        return operands[0].type == TYPE_JSON
                   ? index_json(expr, operands[0], operands[1], result)
                   : call_function(expr, node, expr_find_function(NULL, bytes_of("charAt")), operands, result);
    case OP_NOT:
        if (operands[0].type == TYPE_BOOL)
            *result = expr_bool(!operands[0].as.integer);
        return true;
    case OP_PLUS:
    case OP_NEGATE:
        return expr_compute(expr, operation == OP_PLUS ? OP_ADD : OP_SUBTRACT, expr_int(0), operands[0], result);
    default:
        return expr_compute(expr, operation, operands[0], operands[1], result);
    }
}

bool expr_evaluate(struct expr *expr, const struct value *inputs, struct arena *arena, struct value *result,
                   struct err *err)
{
    expr->inputs = inputs;
    expr->results = arena;
    expr->err = err;
    if (!evaluate(expr, expr->root, result))
        return false;
    if (!type_holds_bytes(result->type))
        return true;
    /* The text may belong to a constant, which is freed with the expression, so it is copied. */
    result->as.bytes.data = arena_copy(arena, result->as.bytes.data, result->as.bytes.size);
    return result->as.bytes.data || err_no_memory(err);
}

static enum type type_of(const struct expr_node *node, const enum type *inputs)
{
    enum type types[3] = {TYPE_NULL};
    for (size_t i = 0; i < node->count; i++)
        types[i] = type_of(node->operands[i], inputs);
    bool whole = types[0] == TYPE_INT && (node->count == 1 || types[1] == TYPE_INT);
    switch (node->operation) {
    case OP_CONSTANT:
        return node->constant.type;
    case OP_INPUT:
        return inputs[node->input];
    case OP_CALL:
        return node->function->type;
    case OP_INDEX:
        return types[0] == TYPE_TEXT ? TYPE_TEXT : TYPE_NULL;
    case OP_CHOOSE:
        for (int i = 1; i <= 2; i++)
            if (node->operands[i]->operation == OP_CONSTANT && types[i] == TYPE_NULL)
                return types[3 - i];
        if (types[1] == types[2])
            return types[1];
        return type_is_number(types[1]) && type_is_number(types[2]) ? TYPE_DECIMAL : TYPE_NULL;
    case OP_ADD:
        if (types[0] == TYPE_TEXT || types[1] == TYPE_TEXT)
            return TYPE_TEXT;
        if (!type_is_number(types[0]) || !type_is_number(types[1]))
            return TYPE_NULL;
        return whole ? TYPE_INT : TYPE_DECIMAL;
    case OP_PLUS:
    case OP_NEGATE:
    case OP_SUBTRACT:
    case OP_MULTIPLY:
    case OP_REMAINDER:
        return whole ? TYPE_INT : TYPE_DECIMAL;
    case OP_DIVIDE:
        return TYPE_DECIMAL;
    default:
        return TYPE_BOOL;
    }
}

enum type expr_type(const struct expr *expr, const enum type *inputs)
{
    return type_of(expr->root, inputs);
}
