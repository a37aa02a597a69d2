/* Any text either compiles or is refused, and what compiles gives a well-formed value for each kind of input. */
#include <stdlib.h>

#include "base/number/decimal.h"
#include "base/utf8.h"
#include "data/value_text.h"
#include "transform/expr/expr.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void evaluate(struct expr *expr, size_t first_sample, struct arena *arena)
{
    const struct value samples[] = {
        {TYPE_INT, {.integer = INT64_MIN}},
        {TYPE_TEXT, {.bytes = bytes_of("a好 12")}},
        {TYPE_DECIMAL, {.bytes = bytes_of("-12.50")}},
        {TYPE_NULL, {0}},
        {TYPE_DOUBLE, {.real = 1e300}},
        {TYPE_JSON, {.bytes = bytes_of("[1,{\"a\":\"b\"}]")}},
        {TYPE_BYTES, {.bytes = bytes_of("\xff")}},
        {TYPE_DATE, {.datetime = {.year = 2024, .month = 2, .day = 29}}},
    };
    struct value *inputs = ARENA_NEW(arena, struct value, expr_name_count(expr)), result;
    for (size_t i = 0; i < expr_name_count(expr); i++)
        inputs[i] = samples[(first_sample + i) % COUNT_OF(samples)];
    struct err err;
    struct decimal decimal;
    if (!expr_evaluate(expr, inputs, arena, &result, &err) ? err.kind != ERR_DIRTY_ROW
        : result.type == TYPE_DECIMAL                      ? !decimal_parse(result.as.bytes, &decimal)
                                                           : result.type == TYPE_TEXT && !utf8_valid(result.as.bytes))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA arena = {0};
    struct err err;
    struct text_rules rules = {.zone = zone_open(&arena, "UTC", &err)};
    struct expr *expr = expr_compile(arena_copy(&arena, (const char *)data, size), &rules, &err);
    if (!expr && err.kind != ERR_CONFIG)
        abort();
    for (size_t sample = 0; expr && sample < 8; sample++)
        evaluate(expr, sample, &arena);
    expr_free(expr);
    return 0;
}
