/* fixed_size_text.h: the plain text of numbers and times, straight from a cell, for hot loops. */
#ifndef DATA_FIXED_SIZE_TEXT_H
#define DATA_FIXED_SIZE_TEXT_H

#include "base/bytes.h"
#include "base/number/number.h"
#include "data/value_text.h"

/* Needs DATETIME_TEXT_MAX bytes of room, and returns the end. An instant is written as its fields are. */
static inline char *put_fixed_size_text(char *out, enum type type, const union cell *cell)
{
    switch (type) {
    case TYPE_BOOL:
        return stpcpy(out, cell->integer ? "true" : "false");
    case TYPE_INT:
        return int_format(out, cell->integer);
    case TYPE_UINT:
        return uint_format(out, cell->natural);
    case TYPE_FLOAT:
        return float_format(out, (float)cell->real);
    case TYPE_DOUBLE:
        return double_format(out, cell->real);
    case TYPE_DATE:
        return date_format(out, &cell->datetime);
    case TYPE_TIME:
    case TYPE_DURATION:
        return duration_format(out, cell->integer);
    case TYPE_TIMESTAMP:
    case TYPE_INSTANT:
        return datetime_format(out, &cell->datetime);
    default:
        return out;
    }
}

/* Whether put_fixed_size_text gives what value_format does under these rules. */
static inline bool type_has_fixed_size_text(enum type type, const struct text_rules *rules)
{
    switch (type) {
    case TYPE_DATE:
        return !rules->date_pattern;
    case TYPE_TIMESTAMP:
        return !rules->datetime_pattern;
    case TYPE_TIME:
    case TYPE_DURATION:
        return !rules->time_pattern;
    default:
        return type >= TYPE_BOOL && type <= TYPE_DOUBLE;
    }
}

static inline bool fixed_size_text_may_hold(char c)
{
    return is_word(c) || c == ' ' || c == '+' || c == '-' || c == '.' || c == ':';
}

#endif
