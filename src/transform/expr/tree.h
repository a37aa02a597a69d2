/* tree.h: a compiled expression, and what its parser, evaluator and functions share. */
#ifndef TRANSFORM_EXPR_TREE_H
#define TRANSFORM_EXPR_TREE_H

#include "base/buf.h"
#include "base/text/java_regex.h"
#include "transform/expr/expr.h"

enum { EXPR_MAX_DEPTH = 200, EXPR_MAX_TEXT = 64 << 20 };

enum operation {
    OP_CONSTANT,
    OP_INPUT,
    OP_CALL,
    OP_INDEX,
    OP_CHOOSE,
    OP_PLUS,
    OP_NEGATE,
    OP_NOT,
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_REMAINDER,
    OP_LESS,
    OP_LESS_EQUAL,
    OP_GREATER,
    OP_GREATER_EQUAL,
    OP_EQUAL,
    OP_UNEQUAL,
    OP_AND,
    OP_OR,
};

struct expr_node {
    enum operation operation;
    int depth;
    size_t count;
    struct expr_node *operands[3]; /* A method's object comes first. */
    struct value constant;
    size_t input;
    const struct function *function;
    struct java_regex *regex; /* Compiled from `pattern`, and kept until that changes. */
    struct buf pattern;
    struct expr_node *older; /* The node that was made before this one. The list lets expr_free reach every node. */
};

struct expr {
    struct arena arena;
    const struct text_rules *rules;
    struct expr_node *root, *newest;
    const char **names;
    size_t name_count;
    struct buf scratch;
    /* During one evaluation. */
    const struct value *inputs;
    struct arena *results;
    struct err *err;
};

struct call {
    struct expr *expr;
    struct expr_node *node;
    const struct function *function;
    struct value operands[3]; /* None is NULL. A method's object is text. */
    struct value *result;
};

struct function {
    const char *owner; /* A Java class; NULL for a method of text. */
    const char *name;
    size_t min_arguments, max_arguments; /* How many arguments it takes. */
    enum type type;
    bool (*run)(struct call *call);
    int variant; /* Tells apart functions that share `run`. */
    bool takes_pattern;
};

/* functions.c */
const struct function *expr_find_function(const char *owner, struct bytes name);
MUST_USE bool expr_use_pattern(struct expr_node *node, struct bytes pattern, struct err *err);

/* evaluate.c. Each changes the value in place. */
MUST_USE bool expr_to_text(struct expr *expr, struct value *value);
MUST_USE bool expr_to_index(struct expr *expr, struct value *value);
/* Makes a value of the scratch buffer's content. */
MUST_USE bool expr_keep_scratch(struct expr *expr, enum type type, struct value *value);
/* Records "<value> <problem>" as a dirty row. Gives false. */
void expr_record_refusal(struct expr *expr, struct value value, const char *problem);
#define expr_refuse(expr, value, problem) (expr_record_refusal(expr, value, problem), err_failed())

static inline struct value expr_bool(bool truth)
{
    return (struct value){TYPE_BOOL, {.integer = truth}};
}

static inline struct value expr_int(int64_t integer)
{
    return (struct value){TYPE_INT, {.integer = integer}};
}

static inline struct value expr_text(struct bytes text)
{
    return (struct value){TYPE_TEXT, {.bytes = text}};
}

/* arithmetic.c: exact, on numbers and on text that holds one. */
MUST_USE bool expr_compute(struct expr *expr, enum operation operation, struct value a, struct value b,
                           struct value *result);
MUST_USE bool expr_floor(struct expr *expr, struct value value, struct value *result);
/* False unless both are numbers. */
MUST_USE bool expr_compare_numbers(struct value a, struct value b, int *order);

#endif
