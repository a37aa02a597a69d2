#include "data/coerce/widening.h"

#include "base/buf.h"
#include "codec/hash.h"

enum { SECOND_DIGITS = 6 };
#define ANY_SIZE UINT32_MAX /* No server has larger values, so from here on a limit counts as none. */

static bool is_integer(const struct field *field)
{
    return (field->type == TYPE_INT || field->type == TYPE_UINT) && !(field->flags & FIELD_OR_ZERO);
}

static int64_t least_of(const struct field *field)
{
    return field->flags & FIELD_RANGED ? field->min : field->type == TYPE_UINT ? 0 : INT64_MIN;
}

static uint64_t greatest_of(const struct field *field)
{
    return field->flags & FIELD_RANGED ? field->max : field->type == TYPE_UINT ? UINT64_MAX : INT64_MAX;
}

/* The digits before the point. */
static int whole_digits_of(const struct field *field)
{
    if (!is_integer(field))
        return MAX_OF(field->precision - field->scale, 0);
    int digits = 1;
    for (uint64_t rest = greatest_of(field); rest >= 10; rest /= 10)
        digits++;
    return digits;
}

static int scale_of(const struct field *field)
{
    return is_integer(field) ? 0 : MAX_OF(field->scale, 0);
}

static enum widening widen_decimal(const struct field *target, const struct field *source, struct field *wider)
{
    if (target->type == TYPE_DECIMAL && target->precision == 0)
        return WIDENING_NONE;
    if (source->type == TYPE_DECIMAL && source->precision == 0)
        return WIDENING_TO_SOURCE;
    int whole = MAX_OF(whole_digits_of(target), whole_digits_of(source));
    int scale = MAX_OF(scale_of(target), scale_of(source));
    if (whole == whole_digits_of(target) && scale == scale_of(target) && !(is_integer(target) && is_integer(source)))
        return WIDENING_NONE;
    if (source->type == TYPE_DECIMAL && whole == whole_digits_of(source) && scale == scale_of(source))
        return WIDENING_TO_SOURCE;
    *wider =
        (struct field){source->name, TYPE_DECIMAL, .flags = FIELD_SCALED, .precision = whole + scale, .scale = scale};
    return WIDENING_TO_BOTH;
}

static enum widening widen_integer(const struct field *target, const struct field *source, struct field *wider)
{
    int64_t least = MIN_OF(least_of(target), least_of(source));
    uint64_t greatest = MAX_OF(greatest_of(target), greatest_of(source));
    if (least == least_of(target) && greatest == greatest_of(target))
        return WIDENING_NONE;
    if (least == least_of(source) && greatest == greatest_of(source))
        return WIDENING_TO_SOURCE;
    if (greatest > INT64_MAX)
        return widen_decimal(target, source, wider);
    *wider = (struct field){source->name, TYPE_INT, .flags = FIELD_RANGED, .min = least, .max = greatest};
    return WIDENING_TO_BOTH;
}

static uint64_t length_of(const struct field *field)
{
    return field->length == 0 ? ANY_SIZE : MIN_OF(field->length, (uint64_t)ANY_SIZE);
}

static bool has_labels_of(const struct field *field, const struct field *other)
{
    size_t found = 0;
    for (size_t i = 0; i < other->label_count; i++)
        for (size_t k = 0; found == i && k < field->label_count; k++)
            found += strcmp(field->labels[k], other->labels[i]) == 0;
    return found == other->label_count;
}

static enum widening widen_string(const struct field *target, const struct field *source)
{
    if (target->labels && source->labels)
        return has_labels_of(source, target) && !has_labels_of(target, source) ? WIDENING_TO_SOURCE : WIDENING_NONE;
    /* A longer BINARY(n) would fill its old values up with zeros. */
    if (target->label_count > 0 || source->label_count > 0 ||
        (source->type == TYPE_BYTES && (source->flags & FIELD_PADDED)))
        return WIDENING_NONE;
    return length_of(source) > length_of(target) ? WIDENING_TO_SOURCE : WIDENING_NONE;
}

static int second_digits_of(const struct field *field)
{
    return field->flags & FIELD_SCALED ? MIN_OF(field->scale, SECOND_DIGITS) : SECOND_DIGITS;
}

static bool is_moment(enum type type)
{
    return type == TYPE_TIMESTAMP || type == TYPE_INSTANT;
}

static bool is_time(enum type type)
{
    return type == TYPE_TIME || type == TYPE_DURATION;
}

/* The target keeps its kind of time, since another would mean another zone. */
static enum widening widen_time(const struct field *target, const struct field *source, struct field *wider)
{
    if (second_digits_of(source) <= second_digits_of(target))
        return WIDENING_NONE;
    wider->type = target->type;
    return target->type == source->type ? WIDENING_TO_SOURCE : WIDENING_TO_BOTH;
}

enum widening field_widen(const struct field *target, const struct field *source, struct field *wider)
{
    *wider = *source;
    if (is_integer(target) && is_integer(source))
        return widen_integer(target, source, wider);
    if ((is_integer(target) || target->type == TYPE_DECIMAL) && (is_integer(source) || source->type == TYPE_DECIMAL))
        return widen_decimal(target, source, wider);
    if (target->type == source->type && (target->type == TYPE_TEXT || target->type == TYPE_BYTES))
        return widen_string(target, source);
    if ((is_moment(target->type) && is_moment(source->type)) || (is_time(target->type) && is_time(source->type)))
        return widen_time(target, source, wider);
    bool next_kind = (target->type == TYPE_DATE && source->type == TYPE_TIMESTAMP) ||
                     (target->type == TYPE_FLOAT && source->type == TYPE_DOUBLE);
    return next_kind ? WIDENING_TO_SOURCE : WIDENING_NONE;
}

uint32_t field_fingerprint(const struct field *field)
{
    AUTO_BUF text = {0};
    buf_printf(&text, "%s %d %d %llu", type_name(field->type), field->precision, field->scale,
               (unsigned long long)field->length);
    if (is_integer(field))
        buf_printf(&text, " %lld %llu", (long long)least_of(field), (unsigned long long)greatest_of(field));
    return (uint32_t)(hash_bytes(buf_bytes(&text)) >> 40);
}
