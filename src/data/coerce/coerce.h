/* coerce.h: converts one value to what a target's field can hold, or says why it cannot be stored there.
 *
 * Servers round and truncate without a warning, so every limit is checked here. cast.h is this folder's interface: it
 * passes over the values that need nothing, and calls coerce_value for the others. coerce.c picks the conversion by the
 * field's type, from number.c, time.c, text.c and point.c. */
#ifndef DATA_COERCE_COERCE_H
#define DATA_COERCE_COERCE_H

#include "base/number/decimal.h"
#include "base/text/charset.h"
#include "data/value_text.h"
#include "rowferry/plugin.h"

/* The ways in which a value may be altered without rejecting its row. The report counts each. */
enum adjustment {
    ADJUSTMENT_NONE,
    ADJUSTMENT_ROUNDED,
    ADJUSTMENT_SPACES_DROPPED,
    ADJUSTMENT_PADDED,
    ADJUSTMENT_EARLIER_INSTANT,
    ADJUSTMENT_ZERO_DATE_NULL,
    ADJUSTMENT_ZERO_DATE_ROUNDED,
    ADJUSTMENT_EMPTY_NULL,
    ADJUSTMENT_ZERO_BYTES_STRIPPED,
    ADJUSTMENT_TIME_CUT,
    ADJUSTMENT_SRID_DROPPED,
    ADJUSTMENT_COUNT,
};

/* The state of one cast's conversions. It belongs to that cast's thread. */
struct coercion {
    const struct field *from, *to;
    const struct text_rules *rules;
    struct fit_rules options;
    bool never_guesses;  /* The job is exact: see `struct host`. */
    struct arena *arena; /* Holds new values. */
    struct buf scratch;
    struct charset *encoder;    /* Opened on first use. */
    enum adjustment adjustment; /* What was done to the last value. */
    struct err *err;
};

/* Each converts the value in place. ERR_DIRTY_ROW means that the field cannot hold it, and any other error stops the
 * job. Only coerce_value takes a NULL value. */
MUST_USE bool coerce_value(struct coercion *coercion, struct value *value);
MUST_USE bool coerce_bool(struct coercion *coercion, struct value *value);
MUST_USE bool coerce_integer(struct coercion *coercion, struct value *value);
MUST_USE bool coerce_real(struct coercion *coercion, struct value *value);
MUST_USE bool coerce_decimal(struct coercion *coercion, struct value *value);
MUST_USE bool coerce_bits(struct coercion *coercion, struct value *value);
MUST_USE bool coerce_datetime(struct coercion *coercion, struct value *value);
MUST_USE bool coerce_duration(struct coercion *coercion, struct value *value);
MUST_USE bool coerce_text(struct coercion *coercion, struct value *value);
MUST_USE bool coerce_bytes(struct coercion *coercion, struct value *value);
MUST_USE bool coerce_uuid(struct coercion *coercion, struct value *value);

/* Turns a point in WKB, with or without MySQL's SRID before it, into PostgreSQL's text. Other bytes stay. */
MUST_USE bool coerce_point(struct coercion *coercion, struct value *value);

/* Turns a JSON array into PostgreSQL's text of an array. Other JSON stays. */
MUST_USE bool coerce_array(struct coercion *coercion, struct value *value);

/* Applies the rule for a zero or impossible date; the value may become NULL. */
MUST_USE bool coerce_invalid_date(struct coercion *coercion, struct value *value);
/* Whether the number can be stored as a 64-bit integer or a double, and read back unchanged. */
bool coerce_is_binary_number(struct bytes text, const struct decimal *decimal);

/* Records "<value> <problem> <the field's type>" as a dirty row. */
void coerce_record_refusal(struct coercion *coercion, struct value value, const char *problem);
#define coerce_refuse(coercion, value, problem) (coerce_record_refusal(coercion, value, problem), err_failed())
/* Notes an adjustment that the target forces. Under `exact`, it rejects the value instead. */
MUST_USE bool coerce_allow(struct coercion *coercion, struct value value, enum adjustment adjustment);
/* Makes the scratch buffer's content the value. */
MUST_USE bool coerce_keep_scratch(struct coercion *coercion, enum type type, struct value *value);

static inline bool type_is_textual(enum type type)
{
    return type == TYPE_TEXT || type >= TYPE_JSON;
}

/* Nanoseconds in the last digit of a second that the field keeps. */
static inline uint32_t field_nanos_unit(const struct field *field)
{
    uint32_t unit = 1;
    for (int digit = field->scale; (field->flags & FIELD_SCALED) && digit < 9; digit++)
        unit *= 10;
    return unit;
}

#endif
