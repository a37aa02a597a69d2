#include "data/coerce/coerce.h"

void coerce_record_refusal(struct coercion *coercion, struct value value, const char *problem)
{
    AUTO_BUF shown = {0};
    value_describe(&shown, value);
    err_record(coercion->err, ERR_DIRTY_ROW, "%s %s %s", buf_text(&shown), problem,
               coercion->to->declared ? coercion->to->declared : type_name(coercion->to->type));
}

bool coerce_allow(struct coercion *coercion, struct value value, enum adjustment adjustment)
{
    if (coercion->options.exact)
        return coerce_refuse(coercion, value, "would not stay exactly as it is in");
    coercion->adjustment = adjustment;
    return true;
}

bool coerce_keep_scratch(struct coercion *coercion, enum type type, struct value *value)
{
    const char *kept = buf_keep(&coercion->scratch, coercion->arena, coercion->err);
    *value = (struct value){type, {.bytes = {kept, coercion->scratch.size}}};
    buf_clear(&coercion->scratch);
    return kept != NULL;
}

static bool coerce_to_type(struct coercion *coercion, struct value *value)
{
    switch (coercion->to->type) {
    case TYPE_NULL:
        return true;
    case TYPE_BOOL:
        return coerce_bool(coercion, value);
    case TYPE_INT:
    case TYPE_UINT:
        return coerce_integer(coercion, value);
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return coerce_real(coercion, value);
    case TYPE_DECIMAL:
        return coerce_decimal(coercion, value);
    case TYPE_BITS:
        return coerce_bits(coercion, value);
    case TYPE_DATE:
    case TYPE_TIMESTAMP:
    case TYPE_INSTANT:
        return coerce_datetime(coercion, value);
    case TYPE_TIME:
    case TYPE_DURATION:
        return coerce_duration(coercion, value);
    case TYPE_BYTES:
        return coerce_bytes(coercion, value);
    case TYPE_UUID:
        return coerce_uuid(coercion, value);
    default:
        return coerce_text(coercion, value);
    }
}

bool coerce_value(struct coercion *coercion, struct value *value)
{
    coercion->adjustment = ADJUSTMENT_NONE;
    coercion->scratch.size = 0;
    if (value->type == TYPE_TEXT && value->as.bytes.size == 0 && coercion->options.empty_as_null &&
        type_is_number(coercion->to->type)) {
        value->type = TYPE_NULL;
        coercion->adjustment = ADJUSTMENT_EMPTY_NULL;
    }
    if (type_holds_datetime(value->type) && !type_holds_datetime(coercion->to->type) &&
        !coerce_invalid_date(coercion, value))
        return false;
    if (value->type != TYPE_NULL && !coerce_to_type(coercion, value))
        return false;
    if (value->type != TYPE_NULL || !(coercion->to->flags & FIELD_NOT_NULL))
        return true;
    return err_set(coercion->err, ERR_DIRTY_ROW, "%s, and the column is NOT NULL",
                   coercion->adjustment == ADJUSTMENT_EMPTY_NULL ? "the text is empty"
                   : coercion->adjustment == ADJUSTMENT_ZERO_DATE_NULL
                       ? "the target cannot hold this zero or impossible date"
                       : "the value is NULL");
}
