/* dx_expr sets a column to an expression's value, or drops the rows for which one is true. */
#include <stdlib.h>

#include "base/bytes.h"
#include "base/number/number.h"
#include "data/change_key.h"
#include "transform/expr/expr.h"
#include "transform/transform.h"

struct config {
    int64_t index;
    const char *column, *expression, *drop;
};

struct step {
    const struct host *host;
    struct arena arena;
    struct expr *expr;
    size_t column; /* NO_FIELD to drop rows. */
    size_t *sources;
    struct value *inputs;
};

static void close_step(void *self)
{
    struct step *step = self;
    expr_free(step->expr);
    arena_free(&step->arena);
    free(step);
}

/* Finds a column by its exact name, else by its name in any letter case, or by a position such as $0. */
static size_t find_field(const struct schema *schema, const char *name)
{
    uint64_t index;
    return name[0] == '$' && uint_parse(bytes_of(name + 1), &index) && index < schema->count
               ? index
               : schema_find_field(schema, name);
}

static bool bind_names(struct step *step, const struct config *config, const char *key, struct schema *schema,
                       struct err *err)
{
    if (config->column || config->index >= 0) {
        step->column = config->column ? find_field(schema, config->column) : (size_t)config->index;
        if (step->column >= schema->count)
            return host_refuse(step->host, config->column ? "column" : "columnIndex", err,
                               "the reader gives no such column");
    }
    size_t count = expr_name_count(step->expr);
    enum type *types = ARENA_NEW(&step->arena, enum type, count);
    step->sources = ARENA_NEW(&step->arena, size_t, count);
    step->inputs = ARENA_NEW(&step->arena, struct value, count);
    if (!types || !step->sources || !step->inputs)
        return err_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        const char *name = expr_name(step->expr, i);
        step->sources[i] = find_field(schema, name);
        if (step->sources[i] == NO_FIELD && strcmp(name, "value") == 0)
            step->sources[i] = step->column;
        if (step->sources[i] == NO_FIELD)
            return host_refuse(step->host, key, err, "no column is called %.100s; the first is %.100s, or $0", name,
                               schema->fields[0].name);
        const struct field *field = &schema->fields[step->sources[i]];
        types[i] = field->flags & FIELD_LOOSE ? TYPE_NULL : field->type;
    }
    if (step->column != NO_FIELD)
        schema->fields[step->column] =
            (struct field){.name = schema->fields[step->column].name, .type = expr_type(step->expr, types)};
    return true;
}

static bool configure(struct step *step, const struct config *config, struct schema *schema, struct err *err)
{
    bool sets = config->column || config->index >= 0;
    const char *key = sets ? "expression" : "drop", *text = sets ? config->expression : config->drop;
    if (!text || (sets ? config->drop : config->expression))
        return host_refuse(step->host, key, err,
                           "give either `expression` with `column` or `columnIndex`, or `drop` alone");
    step->expr = expr_compile(text, step->host->rules, err);
    if (!step->expr)
        return err_wrap(err, "%s.%s", step->host->path, key);
    return !schema || bind_names(step, config, key, schema, err);
}

static void *open_step(const void *config, const struct host *host, struct schema *schema, struct err *err)
{
    struct step *step = malloc(sizeof *step);
    if (!step) {
        (void)err_no_memory(err);
        return NULL;
    }
    *step = (struct step){.host = host, .column = NO_FIELD};
    if (configure(step, config, schema, err))
        return step;
    close_step(step);
    return NULL;
}

static bool is_present(const struct batch *batch, size_t column, size_t row)
{
    return !batch->changes.present || !batch->changes.present[column] || batch->changes.present[column][row];
}

static bool apply_to_row(struct step *step, struct batch *batch, size_t row, struct err *err)
{
    size_t count = expr_name_count(step->expr), absent = 0, width = batch->shapes ? batch->shapes[row].width : SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        if (step->sources[i] >= width)
            return err_set(err, ERR_DIRTY_ROW, "the row has %zu fields, so it has no %s", width,
                           expr_name(step->expr, i));
        absent += !is_present(batch, step->sources[i], row);
        step->inputs[i] = column_get(&batch->columns[step->sources[i]], row);
    }
    /* If a change does not carry the expression's inputs, it does not carry the result either. A delete needs only its
     * key. */
    bool sets = step->column != NO_FIELD, has_result = sets && is_present(batch, step->column, row);
    enum row_operation operation = batch->changes.operations ? batch->changes.operations[row] : ROW_INSERT;
    if (operation == ROW_TRUNCATE || (absent > 0 && !has_result && (absent == count || operation == ROW_DELETE)))
        return true;
    if (absent > 0)
        return err_set(err, ERR_DIRTY_ROW, "the change lacks a column that the expression needs");
    if (sets && step->column >= width)
        return err_set(err, ERR_DIRTY_ROW, "the row has %zu fields, so it has no column %zu to set", width,
                       step->column);
    struct value result;
    if (!expr_evaluate(step->expr, step->inputs, &batch->arena, &result, err))
        return false;
    if (!sets && expr_is_true(result))
        batch_filter(batch, row);
    if (sets)
        column_set(&batch->columns[step->column], row, result);
    if (sets && !has_result)
        batch->changes.present[step->column][row] = 1;
    return true;
}

static bool apply(void *self, struct batch *batch, struct err *err)
{
    struct step *step = self;
    if (step->column != NO_FIELD && !batch_edit(batch, step->column))
        return err_no_memory(err);
    for (size_t row = 0; row < batch->rows; row++) {
        if (batch->fates[row] != ROW_KEPT || apply_to_row(step, batch, row, err))
            continue;
        if (err->kind != ERR_DIRTY_ROW)
            return false;
        batch_reject(batch, row, step->column == NO_FIELD ? NO_COLUMN : (int)step->column, "%s", err->text);
    }
    return true;
}

#define FIELD(member) .offset = offsetof(struct config, member)
/* clang-format off */
static const struct opt options[] = {
    {.name = "column", .type = OPT_STRING, FIELD(column), .flags = OPT_TEMPLATE, .example = "\"amount\"",
     .help = "The name of the column to set."},
    {.name = "columnIndex", .type = OPT_INT, FIELD(index), .fallback = "-1", .min = -1, .max = INT32_MAX,
     .help = "Or its position, counted from 0."},
    {.name = "expression", .alias = "paras", .type = OPT_STRING, FIELD(expression), .flags = OPT_TEMPLATE,
     .example = "\"amount * 100\"", .help = "Its new value. Columns go by their names, or as $0, $1 and so on."},
    {.name = "drop", .type = OPT_STRING, FIELD(drop), .help = "In place of those: a condition that drops the row."},
    {0},
};
/* clang-format on */

const struct transformer_plugin expr_transformer = {
    .plugin = {.kind = PLUGIN_TRANSFORMER,
               .name = "dx_expr",
               .summary = "Sets a column to an expression's value, or drops the rows for which one is true.",
               .options = options,
               .config_size = sizeof(struct config)},
    .open = open_step,
    .apply = apply,
    .close = close_step,
};
