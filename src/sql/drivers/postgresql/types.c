/* What a column of each built-in type can hold. */
#include "sql/drivers/postgresql/pg.h"

#define FIRST_SECOND INT64_C(-210866803200)           /* 4714-11-24 BC */
#define LAST_TIMESTAMP_SECOND UINT64_C(9224318015999) /* 294276-12-31 */
#define LAST_DATE_SECOND UINT64_C(185331707078399)    /* 5874897-12-31 */

enum { HEADER_SIZE = 4, MICROSECOND_DIGITS = 6 };
#define TEXTUAL FIELD_NO_ZERO_BYTE

static const struct field built_in[] = {
    {.native = PG_BOOL, .declared = "boolean", .type = TYPE_BOOL},
    {.native = PG_INT2,
     .declared = "smallint",
     .type = TYPE_INT,
     .flags = FIELD_RANGED,
     .min = INT16_MIN,
     .max = INT16_MAX},
    {.native = PG_INT4,
     .declared = "integer",
     .type = TYPE_INT,
     .flags = FIELD_RANGED,
     .min = INT32_MIN,
     .max = INT32_MAX},
    {.native = PG_INT8, .declared = "bigint", .type = TYPE_INT},
    {.native = PG_OID, .declared = "oid", .type = TYPE_INT, .flags = FIELD_RANGED, .max = UINT32_MAX},
    {.native = PG_FLOAT4, .declared = "real", .type = TYPE_FLOAT},
    {.native = PG_FLOAT8, .declared = "double precision", .type = TYPE_DOUBLE},
    {.native = PG_NUMERIC, .declared = "numeric", .type = TYPE_DECIMAL},
    {.native = PG_TEXT, .declared = "text", .type = TYPE_TEXT, .flags = TEXTUAL},
    {.native = PG_VARCHAR, .declared = "varchar", .type = TYPE_TEXT, .flags = TEXTUAL},
    {.native = PG_BPCHAR, .declared = "char", .type = TYPE_TEXT, .flags = TEXTUAL},
    {.native = PG_NAME, .declared = "name", .type = TYPE_TEXT, .flags = TEXTUAL, .max_bytes = 63},
    {.native = PG_BYTEA, .declared = "bytea", .type = TYPE_BYTES},
    {.native = PG_JSON, .declared = "json", .type = TYPE_JSON, .flags = TEXTUAL},
    {.native = PG_JSONB, .declared = "jsonb", .type = TYPE_JSON, .flags = TEXTUAL},
    {.native = PG_UUID, .declared = "uuid", .type = TYPE_UUID},
    {.native = PG_BIT, .declared = "bit", .type = TYPE_BITS},
    {.native = PG_VARBIT, .declared = "varbit", .type = TYPE_BITS},
    {.native = PG_DATE,
     .declared = "date",
     .type = TYPE_DATE,
     .flags = FIELD_RANGED,
     .min = FIRST_SECOND,
     .max = LAST_DATE_SECOND},
    {.native = PG_TIME, .declared = "time", .type = TYPE_TIME, .flags = FIELD_SCALED, .scale = MICROSECOND_DIGITS},
    {.native = PG_TIMESTAMP,
     .declared = "timestamp",
     .type = TYPE_TIMESTAMP,
     .flags = FIELD_RANGED | FIELD_SCALED,
     .scale = MICROSECOND_DIGITS,
     .min = FIRST_SECOND,
     .max = LAST_TIMESTAMP_SECOND,
     .rounding = ROUND_HALF_AWAY_FROM_2000},
    {.native = PG_TIMESTAMPTZ,
     .declared = "timestamptz",
     .type = TYPE_INSTANT,
     .flags = FIELD_RANGED | FIELD_SCALED,
     .scale = MICROSECOND_DIGITS,
     .min = FIRST_SECOND,
     .max = LAST_TIMESTAMP_SECOND,
     .rounding = ROUND_HALF_AWAY_FROM_2000},
};

static int numeric_scale(int modifier)
{
    return (((modifier - HEADER_SIZE) & 0x7FF) ^ 0x400) - 0x400; /* Eleven bits, signed. */
}

/* Returns the number in the type's brackets. */
static int apply_modifier(struct field *field, int modifier)
{
    if (field->type == TYPE_DECIMAL) {
        field->flags |= FIELD_SCALED;
        field->precision = (modifier - HEADER_SIZE) >> 16;
        field->scale = numeric_scale(modifier);
        return field->precision;
    }
    if (field->flags & FIELD_SCALED)
        return field->scale = modifier;
    field->length = (uint64_t)(field->type == TYPE_TEXT ? modifier - HEADER_SIZE : modifier);
    field->flags |= field->native == PG_BPCHAR || field->native == PG_BIT ? FIELD_PADDED : 0;
    if (field->native == PG_BIT && field->length == 1)
        field->type = TYPE_BOOL;
    return (int)field->length;
}

/* The types that travel as text and whose input rounds a fraction without a word. */
static void read_named_scale(struct field *field, Oid oid, int modifier)
{
    enum { PG_NUMERIC_ARRAY = 1231, ALL_DIGITS = 0xFFFF };
    /* interval and timetz, then the arrays of those and of time, timestamp and timestamptz. */
    static const Oid with_seconds[] = {1186, 1266, 1187, 1270, 1183, 1115, 1185};
    for (size_t i = 0; i < COUNT_OF(with_seconds); i++) {
        if (with_seconds[i] == oid) {
            field->flags |= FIELD_SCALED;
            field->scale = MIN_OF(modifier & ALL_DIGITS, MICROSECOND_DIGITS);
        }
    }
    if (oid == PG_NUMERIC_ARRAY && modifier >= 0) {
        field->flags |= FIELD_SCALED;
        field->scale = MAX_OF(numeric_scale(modifier), 0);
    }
}

bool pg_read_type(struct field *field, Oid oid, int modifier, struct arena *arena)
{
    *field = (struct field){.type = TYPE_NAMED, .flags = TEXTUAL};
    read_named_scale(field, oid, modifier);
    for (size_t i = 0; i < COUNT_OF(built_in); i++)
        if (built_in[i].native == oid)
            *field = built_in[i];
    if (field->native == PG_OTHER || modifier < 0)
        return true;
    int size = apply_modifier(field, modifier);
    field->declared = field->type == TYPE_DECIMAL ? arena_printf(arena, "numeric(%d,%d)", size, field->scale)
                                                  : arena_printf(arena, "%s(%d)", field->declared, size);
    return field->declared != NULL;
}

/* interval, money and "char" travel as text, and the server silently rounds or cuts them. Where the source's type
 * allows, the field is given limits, so that values are checked first. */
void pg_adapt_field(struct field *target, const struct field *source)
{
    if (target->type != TYPE_NAMED || !target->declared)
        return;
    bool keeps_seconds = !strchr(target->declared, ' ') || strstr(target->declared, "second");
    if (starts_with(target->declared, "interval") && keeps_seconds &&
        (source->type == TYPE_TIME || source->type == TYPE_DURATION)) {
        target->type = TYPE_DURATION;
    } else if (strcmp(target->declared, "money") == 0 && type_is_number(source->type)) {
        target->type = TYPE_DECIMAL;
        target->flags |= FIELD_SCALED | FIELD_FINITE;
        target->precision = 19;
        target->scale = 2;
    } else if (strcmp(target->declared, "money") == 0 && source->type != TYPE_NAMED) {
        target->flags |= FIELD_SCALED;
        target->scale = 2;
    } else if (strcmp(target->declared, "\"char\"") == 0 &&
               !(source->declared && strcmp(source->declared, target->declared) == 0)) {
        target->max_bytes = 1; /* Only its own text spells one byte in four. */
    }
}
