/* The rules that are part of a source's type, as conditions for a target whose type lacks them. */
#include <inttypes.h>

#include "sql/expression/translate.h"

static void add_labels(struct buf *out, enum sql_syntax target, const struct field *field)
{
    for (size_t i = 0; i < field->label_count; i++) {
        buf_add_text(out, i > 0 ? ", " : "");
        sql_add_quoted_text(out, target, field->labels[i]);
    }
}

/* Without arrays, each label is struck out of the list, and nothing may be left. */
static void add_set_limit(struct buf *out, enum sql_syntax target, const struct sql_operand *column)
{
    const struct field *field = &column->source->field;
    if (target == SYNTAX_POSTGRESQL) {
        buf_printf(out, "string_to_array(%s, ',') <@ ARRAY[", column->name);
        add_labels(out, target, field);
        buf_add_char(out, ']');
        return;
    }
    for (size_t i = 0; i < field->label_count; i++)
        buf_add_text(out, "replace(");
    buf_printf(out, "',' || replace(%s, ',', ',,') || ','", column->name);
    for (size_t i = 0; i < field->label_count; i++) {
        AUTO_BUF label = {0};
        buf_printf(&label, ",%s,", field->labels[i]);
        buf_add_text(out, ", ");
        sql_add_quoted_text(out, target, buf_text(&label));
        buf_add_text(out, ", '')");
    }
    buf_add_text(out, " IN ('', ',,')");
}

/* Only a type without negative numbers states a rule. The ends of a signed type are a matter of storage. */
static void add_range_limit(struct buf *out, const struct sql_operand *column)
{
    const struct field *field = &column->source->field;
    bool integer = field->type == TYPE_INT || field->type == TYPE_UINT;
    if (!(field->flags & FIELD_RANGED) || field->min < 0)
        return;
    if (integer && (field->max < INT64_MAX || column->type == TYPE_DECIMAL))
        buf_printf(out, "%s BETWEEN %" PRId64 " AND %" PRIu64, column->name, field->min, field->max);
    else
        buf_printf(out, "%s >= 0", column->name);
    if (field->flags & FIELD_OR_ZERO)
        buf_printf(out, " OR %s = 0", column->name);
}

void sql_add_limits(struct buf *out, enum sql_syntax target, const struct sql_operand *column)
{
    const struct field *field = &column->source->field;
    if (column->enumerated)
        return;
    if (field->labels && (field->flags & FIELD_LABEL_SET)) {
        add_set_limit(out, target, column);
    } else if (field->labels) {
        buf_printf(out, "%s IN (", column->name);
        add_labels(out, target, field);
        buf_add_char(out, ')');
    } else if (type_is_number(field->type) && type_is_number(column->type)) {
        add_range_limit(out, column);
    } else if (field->type == TYPE_TEXT && field->length > 0 && !column->sized) {
        buf_printf(out, "%s(%s) <= %" PRIu64, target == SYNTAX_SQLITE ? "length" : "char_length", column->name,
                   field->length);
    } else if (field->type == TYPE_JSON && target == SYNTAX_SQLITE) {
        buf_printf(out, "%1$s IS NULL OR json_valid(%1$s)", column->name);
    }
}
