#include "sql/write/tables/profile.h"

#include <math.h>

#include "base/time/datetime.h"
#include "data/coerce/coerce.h"

enum { MICROSECOND_DIGITS = 6, NANOS_PER_MICROSECOND = 1000 };

struct profile {
    struct sql_design *design;
    unsigned risks;
};

static bool is_at_risk(const struct profile *profile, const struct field *field)
{
    if (field->type >= TYPE_TIME && field->type <= TYPE_INSTANT)
        return (profile->risks & TYPE_RISK_NANOSECONDS) &&
               (!(field->flags & FIELD_SCALED) || field->scale > MICROSECOND_DIGITS);
    if (field->type == TYPE_FLOAT || field->type == TYPE_DOUBLE)
        return profile->risks & TYPE_RISK_INFINITE_REALS;
    return sql_is_real_as_digits(profile->design, field) && (profile->risks & TYPE_RISK_DECIMALS);
}

static bool is_in_range(struct value value)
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

static void profile_batch(void *context, const struct batch *batch)
{
    const struct profile *profile = context;
    for (size_t i = 0; i < MIN_OF(profile->design->source.column_count, batch->schema->count); i++) {
        struct sql_defined_column *column = &profile->design->source.columns[i];
        bool at_risk = is_at_risk(profile, &column->field);
        for (size_t row = 0; at_risk && !column->out_of_range && row < batch->rows; row++)
            column->out_of_range = !is_in_range(column_get(&batch->columns[i], row));
    }
}

bool design_profile_rows(struct write_plan *plan, const struct target_table *table, unsigned risks,
                         struct sql_design *design, struct err *err)
{
    struct profile profile = {design, risks};
    bool at_risk = false;
    for (size_t i = 0; i < design->source.column_count; i++)
        at_risk |= is_at_risk(&profile, &design->source.columns[i].field);
    size_t source = plan->table_count > 1 ? target_index(plan, table) : ALL_TABLES;
    return !at_risk || host_preview(plan->pool.host, source, profile_batch, &profile, err);
}
