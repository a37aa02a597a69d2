#include "rules/mapper.h"

#include <stdlib.h>

#include "data/batch.h"
#include "data/coerce/cast.h"
#include "rules/mask.h"
#include "transform/expr/expr.h"

/* An expression, with the source's field for each of its names. */
struct formula {
    struct expr *expr;
    size_t *sources;
    struct value *inputs;
};

struct column_work {
    struct formula formula; /* Its `expr` may be NULL. */
    struct masker *masker;  /* May be NULL. */
};

struct mapper {
    const struct mapping *mapping;
    struct arena arena;
    struct column_work *columns; /* By field of the result. */
    struct formula *drops;
    struct cast *cast; /* To the types that the rules name; NULL if they name none. */
};

static bool open_formula(struct mapper *mapper, struct formula *formula, const char *text, size_t own,
                         const struct host *host, struct err *err)
{
    formula->expr = expr_compile(text, host->rules, err);
    if (!formula->expr)
        return false;
    size_t count = expr_name_count(formula->expr);
    formula->sources = ARENA_NEW(&mapper->arena, size_t, count + 1);
    formula->inputs = ARENA_NEW(&mapper->arena, struct value, count + 1);
    if (!formula->sources || !formula->inputs)
        return err_no_memory(err);
    for (size_t i = 0; i < count; i++)
        formula->sources[i] = mapping_find_input(mapper->mapping->source, expr_name(formula->expr, i), own);
    return true;
}

/* The cast leaves the other columns alone: their fields have no type, and take any date. */
static bool open_cast(struct mapper *mapper, const struct host *host, struct err *err)
{
    const struct mapping *mapping = mapper->mapping;
    size_t count = mapping->wide.count;
    struct schema *sides = ARENA_NEW(&mapper->arena, struct schema, 2);
    struct field *from = ARENA_NEW(&mapper->arena, struct field, count);
    struct field *to = ARENA_NEW(&mapper->arena, struct field, count);
    if (!sides || !from || !to)
        return err_no_memory(err);
    for (size_t i = 0; i < count; i++)
        from[i] = to[i] = (struct field){mapping->wide.fields[i].name,
                                         .flags = FIELD_ZERO_DATE | FIELD_ZERO_IN_DATE | FIELD_INVALID_DATE};
    bool any = false;
    for (size_t i = 0; i < mapping->result.count; i++) {
        const struct mapped_column *column = &mapping->columns[i];
        if (column->type)
            to[column->slot] = mapping->result.fields[i];
        any |= column->type != NULL;
    }
    sides[0] = (struct schema){.fields = from, .count = count};
    sides[1] = (struct schema){.fields = to, .count = count};
    if (any)
        mapper->cast = cast_new(&sides[0], &sides[1], (struct fit_rules){0}, host, err);
    return !any || mapper->cast;
}

static bool open_mapper(struct mapper *mapper, const struct host *host, struct err *err)
{
    const struct mapping *mapping = mapper->mapping;
    mapper->columns = ARENA_NEW(&mapper->arena, struct column_work, mapping->result.count);
    mapper->drops = ARENA_NEW(&mapper->arena, struct formula, mapping->drop_count + 1);
    if (!mapper->columns || !mapper->drops)
        return err_no_memory(err);
    for (size_t i = 0; i < mapping->drop_count; i++)
        if (!open_formula(mapper, &mapper->drops[i], mapping->drops[i]->drop, NO_FIELD, host, err))
            return false;
    for (size_t i = 0; i < mapping->result.count; i++) {
        const struct mapped_column *column = &mapping->columns[i];
        struct column_work *work = &mapper->columns[i];
        if (column->expression &&
            !open_formula(mapper, &work->formula, column->expression->text, column->source, host, err))
            return false;
        work->masker = column->mask ? masker_new(column->mask, err) : NULL;
        if (column->mask && !work->masker)
            return false;
    }
    return open_cast(mapper, host, err);
}

struct mapper *mapper_new(const struct mapping *mapping, const struct host *host, struct err *err)
{
    struct mapper *mapper = calloc(1, sizeof *mapper);
    if (!mapper) {
        (void)err_no_memory(err);
        return NULL;
    }
    mapper->mapping = mapping;
    if (open_mapper(mapper, host, err))
        return mapper;
    mapper_free(mapper);
    return NULL;
}

void mapper_free(struct mapper *mapper)
{
    if (!mapper)
        return;
    for (size_t i = 0; mapper->columns && i < mapper->mapping->result.count; i++) {
        expr_free(mapper->columns[i].formula.expr);
        masker_free(mapper->columns[i].masker);
    }
    for (size_t i = 0; mapper->drops && i < mapper->mapping->drop_count; i++)
        expr_free(mapper->drops[i].expr);
    cast_free(mapper->cast);
    arena_free(&mapper->arena);
    free(mapper);
}

/* What cannot be computed rejects the row, and leaves `*result` NULL. */
static bool evaluate(struct formula *formula, struct batch *batch, size_t row, int column, struct value *result,
                     struct err *err)
{
    for (size_t i = 0, count = expr_name_count(formula->expr); i < count; i++)
        formula->inputs[i] = column_get(&batch->columns[formula->sources[i]], row);
    if (expr_evaluate(formula->expr, formula->inputs, &batch->arena, result, err))
        return true;
    *result = (struct value){.type = TYPE_NULL};
    if (err->kind == ERR_DIRTY_ROW)
        batch_reject(batch, row, column, "%s", err->text);
    return err->kind == ERR_DIRTY_ROW;
}

static bool drop_rows(struct formula *formula, struct batch *batch, struct err *err)
{
    for (size_t row = 0; row < batch->rows; row++) {
        struct value result;
        if (batch->fates[row] != ROW_KEPT)
            continue;
        if (!evaluate(formula, batch, row, NO_COLUMN, &result, err))
            return false;
        if (expr_is_true(result))
            batch_filter(batch, row);
    }
    return true;
}

static bool compute_column(const struct mapped_column *column, struct column_work *work, struct batch *batch,
                           struct err *err)
{
    struct value constant = {.type = TYPE_NULL};
    if (column->constant)
        constant = (struct value){TYPE_TEXT, {.bytes = bytes_of(column->constant)}};
    for (size_t row = 0; row < batch->rows; row++) {
        struct value value = column->source == NO_FIELD ? constant : column_get(&batch->columns[column->source], row);
        if (batch->fates[row] != ROW_KEPT)
            value.type = TYPE_NULL;
        else if (work->formula.expr && !evaluate(&work->formula, batch, row, (int)column->slot, &value, err))
            return false;
        if (work->masker && !masker_apply(work->masker, &value, &batch->arena, err))
            return false;
        column_set(&batch->columns[column->slot], row, value);
    }
    return true;
}

bool mapper_compute(struct mapper *mapper, struct batch *batch, struct err *err)
{
    const struct mapping *mapping = mapper->mapping;
    for (size_t row = 0; batch->shapes && row < batch->rows; row++)
        if (batch->shapes[row].width != mapping->source->count)
            batch_reject(batch, row, NO_COLUMN, "the row has %zu fields, but the table's rules are for %zu",
                         batch->shapes[row].width, mapping->source->count);
    if (!batch_widen(batch, &mapping->wide))
        return err_no_memory(err);
    for (size_t i = 0; i < mapping->drop_count; i++)
        if (!drop_rows(&mapper->drops[i], batch, err))
            return false;
    for (size_t i = 0; i < mapping->result.count; i++)
        if (!mapped_column_is_plain(&mapping->columns[i]) &&
            !compute_column(&mapping->columns[i], &mapper->columns[i], batch, err))
            return false;
    return !mapper->cast || cast_apply(mapper->cast, batch, err);
}

bool mapper_project(const struct mapper *mapper, struct batch *batch, struct err *err)
{
    const struct mapping *mapping = mapper->mapping;
    size_t count = mapping->result.count;
    struct column *columns = ARENA_NEW(&batch->storage, struct column, 2 * count);
    if (!columns)
        return err_no_memory(err);
    for (size_t i = 0; i < count; i++)
        columns[i] = columns[count + i] = batch->columns[mapping->columns[i].slot];
    batch->schema = &mapping->result;
    batch->columns = columns;
    batch->as_read = columns + count;
    batch->shapes = NULL;
    return true;
}
