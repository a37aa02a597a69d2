/* coerce.h: makes one value fit a target's field, or says why it cannot. Servers round and coerce without a warning,
 * so every limit is checked here. Only cast.c and the fit_*.c files use this. */
#ifndef DATA_COERCE_COERCE_H
#define DATA_COERCE_COERCE_H

#include "base/number/decimal.h"
#include "base/text/charset.h"
#include "data/value_text.h"
#include "rowferry/plugin.h"

/* The changes that are made and counted instead of rejecting the row. */
enum change {
    CHANGE_NONE,
    CHANGE_ROUNDED,
    CHANGE_SPACES_DROPPED,
    CHANGE_PADDED,
    CHANGE_EARLIER_INSTANT,
    CHANGE_ZERO_DATE_NULL,
    CHANGE_ZERO_DATE_ROUNDED,
    CHANGE_EMPTY_NULL,
    CHANGE_ZERO_BYTES_STRIPPED,
    CHANGE_TIME_CUT,
    CHANGE_SRID_DROPPED,
    CHANGE_COUNT,
};

struct fit {
    const struct field *from, *to;
    const struct text_rules *rules;
    struct fit_rules options;
    bool never_guesses;  /* The job is exact: see `struct host`. */
    struct arena *arena; /* Holds new values. */
    struct buf scratch;
    struct charset *encoder; /* Opened on first use. */
    enum change change;      /* Made to the last value. */
    struct err *err;
};

/* Each changes the value in place, and fails with ERR_DIRTY_ROW or ERR_FATAL. Only fit_value takes NULL. */
MUST_USE bool fit_value(struct fit *fit, struct value *value);
MUST_USE bool fit_bool(struct fit *fit, struct value *value);
MUST_USE bool fit_integer(struct fit *fit, struct value *value);
MUST_USE bool fit_real(struct fit *fit, struct value *value);
MUST_USE bool fit_decimal(struct fit *fit, struct value *value);
MUST_USE bool fit_bits(struct fit *fit, struct value *value);
MUST_USE bool fit_datetime(struct fit *fit, struct value *value);
MUST_USE bool fit_duration(struct fit *fit, struct value *value);
MUST_USE bool fit_text(struct fit *fit, struct value *value);
MUST_USE bool fit_bytes(struct fit *fit, struct value *value);
MUST_USE bool fit_uuid(struct fit *fit, struct value *value);

/* Turns a point in WKB, with or without MySQL's SRID before it, into PostgreSQL's text. Other bytes stay. */
MUST_USE bool fit_point(struct fit *fit, struct value *value);

/* Applies the rule for a zero or impossible date; the value may become NULL. */
MUST_USE bool fit_unreal_date(struct fit *fit, struct value *value);
/* Whether a 64-bit integer or a double gives the number back. */
bool fit_is_binary_number(struct bytes text, const struct decimal *decimal);

/* Records "<value> <problem> <the field's type>" as a dirty row. */
void fit_record_misfit(struct fit *fit, struct value value, const char *problem);
#define fit_refuse(fit, value, problem) (fit_record_misfit(fit, value, problem), err_failed())
/* Notes a change that the target forces, or refuses it under `exact`. */
MUST_USE bool fit_allow(struct fit *fit, struct value value, enum change change);
/* Makes the scratch buffer's content the value. */
MUST_USE bool fit_keep_scratch(struct fit *fit, enum type type, struct value *value);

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
