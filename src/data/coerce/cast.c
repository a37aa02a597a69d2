#include "data/coerce/cast.h"

#include <math.h>
#include <stdlib.h>

#include "base/time/datetime.h"
#include "data/coerce/coerce.h"

static const char *const adjustment_texts[ADJUSTMENT_COUNT] = {
    [ADJUSTMENT_ROUNDED] = "rounded to the column's scale",
    [ADJUSTMENT_SPACES_DROPPED] = "stripped of trailing spaces by a fixed-width column",
    [ADJUSTMENT_PADDED] = "padded with zero bytes by a fixed-width column",
    [ADJUSTMENT_EARLIER_INSTANT] = "times that the zone repeats, taken as the earlier instant",
    [ADJUSTMENT_ZERO_DATE_NULL] = "zero or impossible dates, written as NULL",
    [ADJUSTMENT_ZERO_DATE_ROUNDED] = "zero or impossible dates, rounded to a real one",
    [ADJUSTMENT_EMPTY_NULL] = "empty text, written as NULL",
    [ADJUSTMENT_ZERO_BYTES_STRIPPED] = "stripped of zero bytes",
    [ADJUSTMENT_TIME_CUT] = "times that the date format cuts short",
    [ADJUSTMENT_SRID_DROPPED] = "points whose SRID the column has no place for",
};

struct column_cast;
/* Returns the first row from `row` on whose value may need converting. Only such values go through coerce_value. */
typedef size_t skip_fn(const struct column_cast *cast, const struct column *column, size_t row, size_t rows);

struct column_cast {
    const struct field *from, *to;
    const char *name;
    skip_fn *skip;
    int64_t least, most; /* The integers, years or sizes that need no further check. */
    uint32_t nanos_unit;
};

struct cast {
    const struct host *host;
    struct coercion coercion;
    bool keeps_out_of_range;
    size_t count;
    struct column_cast columns[];
};

#define DEFINE_SKIP(name, fits)                                                                              \
    static size_t name(const struct column_cast *cast, const struct column *column, size_t row, size_t rows) \
    {                                                                                                        \
        uint8_t wanted = (uint8_t)cast->to->type;                                                            \
        bool nullable = !(cast->to->flags & FIELD_NOT_NULL);                                                 \
        for (; row < rows; row++) {                                                                          \
            uint8_t type = column->types[row];                                                               \
            if (type == TYPE_NULL ? !nullable : type != wanted || !fits(cast, &column->cells[row]))          \
                break;                                                                                       \
        }                                                                                                    \
        return row;                                                                                          \
    }

static inline bool always(const struct column_cast *cast, const union cell *cell)
{
    (void)cast, (void)cell;
    return true;
}

static inline bool never(const struct column_cast *cast, const union cell *cell)
{
    return !always(cast, cell);
}

static inline bool integer_fits(const struct column_cast *cast, const union cell *cell)
{
    return cell->integer >= cast->least && cell->integer <= cast->most;
}

static inline bool real_fits(const struct column_cast *cast, const union cell *cell)
{
    (void)cast;
    return isfinite(cell->real);
}

static inline bool decimal_fits(const struct column_cast *cast, const union cell *cell)
{
    struct decimal decimal;
    return decimal_parse(cell->bytes, &decimal) && decimal.class == DECIMAL_FINITE && decimal.exponent == 0 &&
           (int64_t)decimal.whole.size <= cast->most && (int64_t)decimal.fraction.size <= cast->to->scale;
}

static inline bool text_fits(const struct column_cast *cast, const union cell *cell)
{
    struct bytes text = cell->bytes;
    unsigned flags = cast->to->flags;
    return (int64_t)text.size <= cast->most &&
           !((flags & FIELD_PADDED) && text.size > 0 && text.data[text.size - 1] == ' ') &&
           !((flags & FIELD_NO_ZERO_BYTE) && memchr(text.data, 0, text.size));
}

static inline bool size_fits(const struct column_cast *cast, const union cell *cell)
{
    return (int64_t)cell->bytes.size >= cast->least && (int64_t)cell->bytes.size <= cast->most;
}

static inline bool datetime_fits(const struct column_cast *cast, const union cell *cell)
{
    const struct datetime *when = &cell->datetime;
    return when->year >= cast->least && when->year <= cast->most && datetime_is_real(when) && !when->uncertain &&
           (when->nanos == 0 || when->nanos % cast->nanos_unit == 0);
}

DEFINE_SKIP(skip_typed, always)
DEFINE_SKIP(skip_nulls, never)
DEFINE_SKIP(skip_integers, integer_fits)
DEFINE_SKIP(skip_reals, real_fits)
DEFINE_SKIP(skip_decimals, decimal_fits)
DEFINE_SKIP(skip_texts, text_fits)
DEFINE_SKIP(skip_sizes, size_fits)
DEFINE_SKIP(skip_datetimes, datetime_fits)

static size_t skip_untyped(const struct column_cast *cast, const struct column *column, size_t row, size_t rows)
{
    bool nullable = !(cast->to->flags & FIELD_NOT_NULL);
    for (; row < rows; row++) {
        enum type type = (enum type)column->types[row];
        if (type_holds_datetime(type) ? !datetime_is_real(&column->cells[row].datetime)
                                      : !nullable && type == TYPE_NULL)
            break;
    }
    return row;
}

static int64_t size_limit(uint64_t limit)
{
    return limit > 0 && limit < INT64_MAX ? (int64_t)limit : INT64_MAX;
}

static skip_fn *choose_skip(struct column_cast *cast)
{
    const struct field *to = cast->to;
    bool ranged = to->flags & FIELD_RANGED;
    switch (to->type) {
    case TYPE_NULL:
        return skip_untyped;
    case TYPE_BOOL:
    case TYPE_UUID:
        return skip_typed;
    case TYPE_INT:
    case TYPE_UINT:
        cast->least = ranged ? to->min : INT64_MIN;
        cast->most = ranged ? size_limit(to->max) : INT64_MAX;
        return skip_integers;
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return to->flags & (FIELD_RANGED | FIELD_SCALED) ? skip_nulls : skip_reals;
    case TYPE_DECIMAL:
        if (to->flags & (FIELD_RANGED | FIELD_BINARY_NUMBER))
            return skip_nulls;
        cast->most = to->precision > 0 ? to->precision - to->scale : INT64_MAX;
        return to->flags & (FIELD_SCALED | FIELD_FINITE) ? skip_decimals : skip_typed;
    case TYPE_BYTES:
    case TYPE_BITS:
        cast->most = size_limit(to->length);
        cast->least = to->flags & FIELD_PADDED ? cast->most : 0;
        return skip_sizes;
    case TYPE_DATE:
    case TYPE_TIMESTAMP:
    case TYPE_INSTANT:
        cast->least = ranged ? datetime_from_seconds(to->min, 0).year + 1 : INT32_MIN;
        cast->most = ranged ? datetime_from_seconds((int64_t)to->max, 0).year - 1 : INT32_MAX;
        cast->nanos_unit = field_nanos_unit(to);
        return skip_datetimes;
    case TYPE_TIME:
    case TYPE_DURATION:
        return skip_nulls;
    default:
        cast->most = MIN_OF(size_limit(to->length), size_limit(to->max_bytes));
        return to->labels || (to->flags & (FIELD_BINARY_NUMBER | FIELD_SCALED)) ? skip_nulls : skip_texts;
    }
}

static bool could_coerce(enum type from, enum type to)
{
    if (from == to || from == TYPE_NULL || to == TYPE_NULL || type_is_textual(from) || to == TYPE_BYTES ||
        (type_is_textual(to) && to != TYPE_UUID))
        return true;
    if (from == TYPE_BYTES)
        return to == TYPE_BITS || to == TYPE_UUID;
    bool from_time = from >= TYPE_DATE && from <= TYPE_INSTANT;
    if (to >= TYPE_DATE && to <= TYPE_INSTANT)
        return from_time || from == TYPE_INT || from == TYPE_UINT;
    return !from_time && to != TYPE_UUID;
}

bool cast_check(const struct schema *from, const struct schema *to, struct err *err)
{
    if (from->count != to->count)
        return err_set(err, ERR_CONFIG, "the reader gives %zu columns, but the writer takes %zu", from->count,
                       to->count);
    for (size_t i = 0; i < from->count; i++) {
        const struct field *source = &from->fields[i];
        const struct field *target = &to->fields[i];
        if ((source->flags & FIELD_LOOSE) || (target->flags & FIELD_COMPUTED) ||
            could_coerce(source->type, target->type))
            continue;
        return err_set(err, ERR_CONFIG,
                       "column %zu: %s (%s) cannot go into %s (%s); check the order of the two column lists, or "
                       "convert the value in the source query",
                       i + 1, source->name, source->declared ? source->declared : type_name(source->type), target->name,
                       target->declared ? target->declared : type_name(target->type));
    }
    return true;
}

struct cast *cast_new(const struct schema *from, const struct schema *to, struct fit_rules options,
                      const struct host *host, struct err *err)
{
    static const struct field any_value = {.name = ""};
    if (to && !cast_check(from, to, err))
        return NULL;
    struct cast *cast = calloc(1, sizeof *cast + from->count * sizeof cast->columns[0]);
    if (!cast) {
        err_no_memory(err);
        return NULL;
    }
    cast->host = host;
    cast->coercion = (struct coercion){.rules = host->rules, .options = options, .never_guesses = host->exact};
    cast->count = from->count;
    for (size_t i = 0; i < from->count; i++) {
        struct column_cast *column = &cast->columns[i];
        column->from = &from->fields[i];
        column->to = to && !(to->fields[i].flags & FIELD_COMPUTED) ? &to->fields[i] : &any_value;
        column->name = to ? to->fields[i].name : column->from->name;
        column->skip = choose_skip(column);
    }
    return cast;
}

void cast_keep_out_of_range(struct cast *cast)
{
    cast->keeps_out_of_range = true;
}

void cast_free(struct cast *cast)
{
    if (!cast)
        return;
    buf_free(&cast->coercion.scratch);
    charset_close(cast->coercion.encoder);
    free(cast);
}

/* `old_key` is NULL, or the values to convert in place of the column's own. */
static bool cast_column(struct cast *cast, struct batch *batch, size_t index, struct column *old_key, struct err *err)
{
    const struct column_cast *plan = &cast->columns[index];
    struct coercion *coercion = &cast->coercion;
    coercion->from = plan->from;
    coercion->to = plan->to;
    uint64_t adjusted[ADJUSTMENT_COUNT] = {0};
    struct column *column = old_key ? old_key : &batch->columns[index];
    const uint8_t *present = batch->changes.present ? batch->changes.present[index] : NULL;
    for (size_t row = 0; (row = plan->skip(plan, column, row, batch->rows)) < batch->rows; row++) {
        if (batch->fates[row] != ROW_KEPT || (present && !present[row]) || (old_key && column->types[row] == TYPE_NULL))
            continue;
        struct value value = column_get(column, row);
        if (!coerce_value(coercion, &value)) {
            if (err->kind != ERR_DIRTY_ROW)
                return false;
            if (!cast->keeps_out_of_range)
                batch_reject(batch, row, (int)index, "%s", err->text);
            continue;
        }
        if (!old_key && !batch_edit(batch, index))
            return err_no_memory(err);
        column_set(column, row, value);
        adjusted[coercion->adjustment]++;
    }
    for (int kind = ADJUSTMENT_NONE + 1; kind < ADJUSTMENT_COUNT; kind++)
        host_count_change(cast->host, plan->name, adjustment_texts[kind], adjusted[kind]);
    return true;
}

bool cast_apply(struct cast *cast, struct batch *batch, struct err *err)
{
    cast->coercion.arena = &batch->arena;
    cast->coercion.err = err;
    for (size_t i = 0; i < cast->count; i++)
        if (!cast_column(cast, batch, i, NULL, err))
            return false;
    for (size_t i = 0; batch->changes.old_key && i < batch->schema->key_count; i++)
        if (!cast_column(cast, batch, batch->schema->key[i], &batch->changes.old_key[i], err))
            return false;
    return true;
}

void cast_count_cut_times(const struct host *host, const struct batch *batch, const struct text_rules *rules)
{
    for (size_t i = 0; (rules->datetime_pattern || rules->time_pattern) && i < batch->schema->count; i++) {
        const struct column *column = &batch->columns[i];
        const struct field *field = &batch->schema->fields[i];
        uint64_t count = 0;
        for (size_t row = 0; row < batch->rows; row++)
            count += column->types[row] >= TYPE_DATE && column->types[row] <= TYPE_INSTANT &&
                     batch->fates[row] == ROW_KEPT && value_format_cuts(column_get(column, row), field, rules);
        host_count_change(host, field->name, adjustment_texts[ADJUSTMENT_TIME_CUT], count);
    }
}
