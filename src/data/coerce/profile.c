#include "data/coerce/profile.h"

#include <math.h>

#include "base/time/datetime.h"
#include "data/coerce/coerce.h"
#include "data/definition.h"

enum { MICROSECOND_DIGITS = 6, NANOS_PER_MICROSECOND = 1000 };

static bool is_at_risk(const struct table_definition *definition, unsigned risks, const struct field *field)
{
    if (field->type >= TYPE_TIME && field->type <= TYPE_INSTANT)
        return (risks & TYPE_RISK_NANOSECONDS) && (!(field->flags & FIELD_SCALED) || field->scale > MICROSECOND_DIGITS);
    if (field->type == TYPE_FLOAT || field->type == TYPE_DOUBLE)
        return risks & TYPE_RISK_INFINITE_REALS;
    return definition_is_real_as_digits(definition, field) && (risks & TYPE_RISK_DECIMALS);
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

bool definition_is_at_risk(const struct table_definition *definition, unsigned risks)
{
    for (size_t i = 0; i < definition->column_count; i++)
        if (is_at_risk(definition, risks, &definition->columns[i].field))
            return true;
    return false;
}

void definition_profile(struct table_definition *definition, unsigned risks, const struct batch *batch)
{
    for (size_t i = 0; i < MIN_OF(definition->column_count, batch->schema->count); i++) {
        struct column_definition *column = &definition->columns[i];
        bool at_risk = is_at_risk(definition, risks, &column->field);
        for (size_t row = 0; at_risk && !column->out_of_range && row < batch->rows; row++)
            column->out_of_range = !is_in_range(column_get(&batch->columns[i], row));
    }
}
