/* The survey of a source that is no database, and so must be read. */
#include <math.h>

#include "base/time/datetime.h"
#include "data/coerce/coerce.h"
#include "sql/write/job.h"

enum { MICROSECOND_DIGITS = 6, NANOS_PER_MICROSECOND = 1000 };

struct preview {
    struct sql_design *design;
    unsigned doubts;
};

static bool is_doubted(const struct preview *preview, const struct field *field)
{
    if (field->type >= TYPE_TIME && field->type <= TYPE_INSTANT)
        return (preview->doubts & DOUBT_NANOSECONDS) &&
               (!(field->flags & FIELD_SCALED) || field->scale > MICROSECOND_DIGITS);
    if (field->type == TYPE_FLOAT || field->type == TYPE_DOUBLE)
        return preview->doubts & DOUBT_INFINITE_REALS;
    return sql_is_real_as_digits(preview->design, field) && (preview->doubts & DOUBT_DECIMALS);
}

static bool fits(struct value value)
{
    struct decimal decimal;
    switch (value.type) {
    case TYPE_TIME:
    case TYPE_DURATION:
        return value.as.integer % NANOS_PER_MICROSECOND == 0;
    case TYPE_TIMESTAMP:
    case TYPE_INSTANT:
        return value.as.datetime.nanos % NANOS_PER_MICROSECOND == 0;
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return isfinite(value.as.real);
    case TYPE_DECIMAL:
        return decimal_parse(value.as.bytes, &decimal) && decimal.class == DECIMAL_FINITE &&
               coerce_is_binary_number(value.as.bytes, &decimal);
    default:
        return true;
    }
}

static void look_at(void *context, const struct batch *batch)
{
    const struct preview *preview = context;
    for (size_t i = 0; i < MIN_OF(preview->design->source.column_count, batch->schema->count); i++) {
        struct sql_defined_column *column = &preview->design->source.columns[i];
        bool doubted = is_doubted(preview, &column->field);
        for (size_t row = 0; doubted && !column->misfit && row < batch->rows; row++)
            column->misfit = !fits(column_get(&batch->columns[i], row));
    }
}

bool design_preview(struct sql_writer *writer, const struct target_table *table, unsigned doubts,
                    struct sql_design *design, struct err *err)
{
    struct preview preview = {design, doubts};
    bool doubted = false;
    for (size_t i = 0; i < design->source.column_count; i++)
        doubted |= is_doubted(&preview, &design->source.columns[i].field);
    size_t source = writer->table_count > 1 ? (size_t)(table - writer->tables) : ALL_TABLES;
    return !doubted || host_preview(writer->pool.host, source, look_at, &preview, err);
}
