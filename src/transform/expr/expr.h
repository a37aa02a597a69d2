/* expr.h: the expression language, which docs/expressions.md describes. An expression is compiled once, and belongs to
 * one thread. It can reach nothing but its inputs. */
#ifndef TRANSFORM_EXPR_EXPR_H
#define TRANSFORM_EXPR_EXPR_H

#include "rowferry/arena.h"
#include "rowferry/schema.h"

struct expr;
struct text_rules;

/* A mistake is ERR_CONFIG, and names its place in the text. */
struct expr *expr_compile(const char *text, const struct text_rules *rules, struct err *err);
void expr_free(struct expr *expr); /* Accepts NULL. */

/* The distinct names that it uses, in the order of `inputs` below. */
size_t expr_name_count(const struct expr *expr);
const char *expr_name(const struct expr *expr, size_t index);

/* The usual type of its results, or TYPE_NULL if that varies. */
enum type expr_type(const struct expr *expr, const enum type *inputs);

/* The result may point into `inputs` or `arena`. What cannot be computed is ERR_DIRTY_ROW. */
MUST_USE bool expr_evaluate(struct expr *expr, const struct value *inputs, struct arena *arena, struct value *result,
                            struct err *err);

/* True, or text that says so. */
bool expr_is_true(struct value value);

#endif
