#include "format/columnar/stored.h"

#include "base/bytes.h"

enum { MICROSECOND_DIGITS = 6, NANOSECOND_DIGITS = 9 };

/* As far as 64 bits of microseconds reach, which is where other programs stop. */
#define MAX_SECONDS (INT64_MAX / 1000000 - 1)

void stored_set_bits(struct field *field, int bits, bool is_signed)
{
    uint64_t all = UINT64_MAX >> (64 - bits);
    field->type = !is_signed && bits == 64 ? TYPE_UINT : TYPE_INT;
    field->flags |= FIELD_RANGED;
    field->min = is_signed ? -(int64_t)(all / 2) - 1 : 0;
    field->max = is_signed ? all / 2 : all;
}

int stored_bits(const struct field *field)
{
    for (int bits = 8; bits < 64 && (field->flags & FIELD_RANGED); bits *= 2)
        if (field->min >= -(INT64_C(1) << (bits - 1)) && field->max < UINT64_C(1) << (bits - 1))
            return bits;
    return 64;
}

struct field stored_from_source(const struct field *source)
{
    struct field field = {.name = source->name, .type = source->type, .zone = source->zone};
    bool scaled = source->flags & FIELD_SCALED;
    if (source->type == TYPE_INT) {
        stored_set_bits(&field, stored_bits(source), true);
    } else if (source->type == TYPE_DECIMAL && source->precision > 0) {
        field.scale = MAX_OF(source->scale, 0);
        field.precision = MAX_OF(source->precision - source->scale, 0) + field.scale;
    } else if (source->type == TYPE_DECIMAL && !source->declared) {
        field.type = TYPE_DOUBLE; /* A text file's "double", which is kept as digits until it is stored. */
    } else if (source->type >= TYPE_TIME && source->type <= TYPE_INSTANT && scaled) {
        field.flags = FIELD_SCALED;
        field.scale = source->scale > MICROSECOND_DIGITS ? NANOSECOND_DIGITS : MICROSECOND_DIGITS;
    }
    return field;
}

void stored_adapt(struct field *field, int max_digits)
{
    enum type type = field->type;
    bool too_wide = type == TYPE_DECIMAL && (field->precision == 0 || field->precision > max_digits);
    if (too_wide || type == TYPE_NULL || type == TYPE_BITS || type == TYPE_DURATION || type == TYPE_NAMED) {
        *field = (struct field){.name = field->name, .type = TYPE_TEXT, .flags = field->flags & FIELD_NOT_NULL};
    } else if (type == TYPE_DECIMAL) {
        field->flags |= FIELD_SCALED | FIELD_FINITE;
    } else if (type_holds_datetime(type)) {
        field->flags |= FIELD_RANGED | FIELD_FINITE;
        field->min = -MAX_SECONDS;
        field->max = MAX_SECONDS;
    }
}

void stored_unsigned_as_decimal(struct field *field)
{
    if (field->type == TYPE_UINT)
        *field = (struct field){field->name, TYPE_DECIMAL, .flags = field->flags & FIELD_NOT_NULL, .precision = 20};
}

bool stored_check_names(const struct write_format *format, const struct schema *schema, struct err *err)
{
    (void)format;
    for (size_t i = 0; i < schema->count; i++)
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strcmp(schema->fields[i].name, schema->fields[earlier].name) == 0)
                return err_set(err, ERR_CONFIG,
                               "columns %zu and %zu are both called \"%s\"; give other names in the query, or in the "
                               "writer's header or column",
                               earlier + 1, i + 1, schema->fields[i].name);
    return true;
}
