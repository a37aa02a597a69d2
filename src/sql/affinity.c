#include "sql/affinity.h"

#include <math.h>

#include "base/number/decimal.h"
#include "base/number/number.h"
#include "data/value_text.h"
#include "sql/wire_text.h"

static bool mentions(const char *declared, const char *word)
{
    return strcasestr(declared, word) != NULL;
}

static enum type numeric_column_type(const char *declared)
{
    if (mentions(declared, "BOOL"))
        return TYPE_BOOL;
    if (mentions(declared, "DATETIME") || mentions(declared, "TIMESTAMP"))
        return TYPE_TIMESTAMP;
    if (mentions(declared, "DATE"))
        return TYPE_DATE;
    if (mentions(declared, "TIME"))
        return TYPE_DURATION;
    /* CREATE TABLE AS writes a bare NUM for dates and flags too. */
    return mentions(declared, "DEC") || (mentions(declared, "NUM") && strcmp(declared, "NUM") != 0) ? TYPE_DECIMAL
                                                                                                    : TYPE_NULL;
}

/* By SQLite's own rules, in their order. */
struct field affinity_read_type(const char *name, const char *declared)
{
    struct field field = {
        .name = name, .declared = *declared ? declared : NULL, .flags = FIELD_LOOSE, .native = LITE_NUMERIC};
    if (mentions(declared, "INT")) {
        field.type = mentions(declared, "POINT") || mentions(declared, "INTERVAL") ? TYPE_NULL : TYPE_INT;
    } else if (mentions(declared, "CHAR") || mentions(declared, "CLOB") || mentions(declared, "TEXT")) {
        field.type = TYPE_TEXT;
        field.native = LITE_TEXT;
    } else if (mentions(declared, "BLOB") || !*declared) {
        field.type = *declared ? TYPE_BYTES : TYPE_NULL;
        field.native = LITE_NONE;
    } else if (mentions(declared, "REAL") || mentions(declared, "FLOA") || mentions(declared, "DOUB")) {
        field.type = TYPE_DOUBLE;
        field.native = LITE_REAL;
    } else {
        field.type = numeric_column_type(declared);
        field.flags |= field.type == TYPE_DECIMAL ? FIELD_BINARY_NUMBER : 0;
    }
    return field;
}

void affinity_adapt_field(struct field *target, const struct field *source)
{
    /* Between like columns of two files every value stays as it is, whatever its type. */
    bool like = (source->flags & FIELD_LOOSE) && source->native == target->native && source->type == target->type;
    /* Programs also keep times as numbers in such columns. Only they know the unit, so a number is stored as it is. */
    bool number_as_time = target->type >= TYPE_DATE && target->type <= TYPE_INSTANT && type_is_number(source->type);
    if (like || number_as_time)
        target->type = TYPE_NULL;
    /* An instant that arrives as it is gets written as its source shows it. */
    target->zone = source->zone;
}

/* The integer or double that reads back as this number, if there is one. SQLite's own parsing is not exact. */
static bool as_number(struct bytes text, struct value *number)
{
    struct decimal decimal;
    struct decimal back;
    uint64_t magnitude;
    char digits[NUMBER_TEXT_MAX];
    if (!decimal_parse(text, &decimal) || decimal.class != DECIMAL_FINITE)
        return false;
    if (decimal_magnitude(&decimal, &magnitude) && magnitude <= (uint64_t)INT64_MAX + decimal.negative) {
        *number = (struct value){TYPE_INT, {.natural = decimal.negative ? -magnitude : magnitude}};
        return true;
    }
    number->type = TYPE_DOUBLE;
    return double_parse(text, &number->as.real) &&
           decimal_parse(bytes_between(digits, double_format(digits, number->as.real)), &back) &&
           decimal_compare(&decimal, &back) == 0;
}

/* A column of numeric affinity turns text that looks like a number into one. False if that would alter its value. */
static bool apply_numeric_affinity(const struct field *field, struct value *value)
{
    struct bytes text = value->as.bytes;
    struct decimal decimal;
    if (field->native < LITE_NUMERIC || !decimal_parse(bytes_trim(text), &decimal) || decimal.class != DECIMAL_FINITE)
        return true;
    bool numeric = value->type == TYPE_DECIMAL;
    char digits[WIRE_TEXT_MAX];
    return as_number(text, value) &&
           (numeric || bytes_equal(text, bytes_between(digits, wire_text_write(digits, value->type, &value->as))));
}

bool affinity_store(const struct field *field, const struct text_rules *rules, struct value *value, char *room)
{
    if (value->type == TYPE_INSTANT)
        zone_to_local(text_rules_zone(rules, field), &value->as.datetime);
    /* SQLite would store NaN as NULL. */
    bool not_a_number = (value->type == TYPE_FLOAT || value->type == TYPE_DOUBLE) && isnan(value->as.real);
    bool too_large = value->type == TYPE_UINT && value->as.integer < 0;
    if (not_a_number || too_large || (value->type >= TYPE_DATE && value->type <= TYPE_INSTANT))
        *value =
            (struct value){TYPE_TEXT, {.bytes = bytes_between(room, wire_text_write(room, value->type, &value->as))}};
    return !type_holds_bytes(value->type) || value->type == TYPE_BYTES || apply_numeric_affinity(field, value);
}
