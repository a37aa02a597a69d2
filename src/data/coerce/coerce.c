#include "data/coerce/coerce.h"

void fit_record_misfit(struct fit *fit, struct value value, const char *problem)
{
    AUTO_BUF shown = {0};
    value_describe(&shown, value);
    err_record(fit->err, ERR_DIRTY_ROW, "%s %s %s", buf_text(&shown), problem,
               fit->to->declared ? fit->to->declared : type_name(fit->to->type));
}

bool fit_allow(struct fit *fit, struct value value, enum change change)
{
    if (fit->options.exact)
        return fit_refuse(fit, value, "would not stay exactly as it is in");
    fit->change = change;
    return true;
}

bool fit_keep_scratch(struct fit *fit, enum type type, struct value *value)
{
    const char *kept = buf_keep(&fit->scratch, fit->arena, fit->err);
    *value = (struct value){type, {.bytes = {kept, fit->scratch.size}}};
    buf_clear(&fit->scratch);
    return kept != NULL;
}

static bool fit_to_type(struct fit *fit, struct value *value)
{
    switch (fit->to->type) {
    case TYPE_NULL:
        return true;
    case TYPE_BOOL:
        return fit_bool(fit, value);
    case TYPE_INT:
    case TYPE_UINT:
        return fit_integer(fit, value);
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return fit_real(fit, value);
    case TYPE_DECIMAL:
        return fit_decimal(fit, value);
    case TYPE_BITS:
        return fit_bits(fit, value);
    case TYPE_DATE:
    case TYPE_TIMESTAMP:
    case TYPE_INSTANT:
        return fit_datetime(fit, value);
    case TYPE_TIME:
    case TYPE_DURATION:
        return fit_duration(fit, value);
    case TYPE_BYTES:
        return fit_bytes(fit, value);
    case TYPE_UUID:
        return fit_uuid(fit, value);
    default:
        return fit_text(fit, value);
    }
}

bool fit_value(struct fit *fit, struct value *value)
{
    fit->change = CHANGE_NONE;
    fit->scratch.size = 0;
    if (value->type == TYPE_TEXT && value->as.bytes.size == 0 && fit->options.empty_as_null &&
        type_is_number(fit->to->type)) {
        value->type = TYPE_NULL;
        fit->change = CHANGE_EMPTY_NULL;
    }
    if (type_holds_datetime(value->type) && !type_holds_datetime(fit->to->type) && !fit_unreal_date(fit, value))
        return false;
    if (value->type != TYPE_NULL && !fit_to_type(fit, value))
        return false;
    if (value->type != TYPE_NULL || !(fit->to->flags & FIELD_NOT_NULL))
        return true;
    return err_set(fit->err, ERR_DIRTY_ROW, "%s, and the column is NOT NULL",
                   fit->change == CHANGE_EMPTY_NULL       ? "the text is empty"
                   : fit->change == CHANGE_ZERO_DATE_NULL ? "the target cannot hold this zero or impossible date"
                                                          : "the value is NULL");
}
