/* decimal.h: exact decimal numbers of any width, as a view of their text. */
#ifndef BASE_NUMBER_DECIMAL_H
#define BASE_NUMBER_DECIMAL_H

#include "base/buf.h"

#define DECIMAL_MAX_EXPONENT 200000 /* The largest exponent, of either sign. It is beyond what any database holds. */

enum decimal_class { DECIMAL_FINITE, DECIMAL_NAN, DECIMAL_INFINITE };

/* The value is whole.fraction times ten to the power of `exponent`. */
struct decimal {
    enum decimal_class class;
    bool negative;
    struct bytes whole;    /* Digits before the point, without leading zeros; may be empty. */
    struct bytes fraction; /* Digits after the point, as written; may be empty. */
    int32_t exponent;
};

/* [+-]digits[.digits][e[+-]digits], where one side of the point may be empty; or NaN, [+-]Infinity or [+-]inf in any
 * case. No spaces. The result points into `text`. */
MUST_USE bool decimal_parse(struct bytes text, struct decimal *decimal);

/* The functions below take finite numbers, unless they say otherwise. */
bool decimal_is_zero(const struct decimal *decimal);
/* The digit that counts ten to the power of `power`; 0 outside the written ones. */
int decimal_digit(const struct decimal *decimal, int64_t power);
/* Digits before the point in plain notation, without leading zeros: 0 for 0.5. */
int64_t decimal_whole_digits(const struct decimal *decimal);
/* Digits after the point in plain notation: as written (2 for 1.50), and as needed (1 for 1.50). Never negative. */
int64_t decimal_written_scale(const struct decimal *decimal);
int64_t decimal_needed_scale(const struct decimal *decimal);

/* Appends plain notation with exactly `scale` digits after the point, rounded half away from zero. A negative scale
 * rounds to tens, hundreds and so on. Zero has no sign. Returns true if the value changed. */
bool decimal_write(struct buf *out, const struct decimal *decimal, int64_t scale);

/* Orders any decimals: -Infinity, the finite numbers, Infinity, and then NaN, which equals itself. */
int decimal_compare(const struct decimal *a, const struct decimal *b);

/* Takes any decimal. False unless it is a whole number whose magnitude fits. */
MUST_USE bool decimal_magnitude(const struct decimal *decimal, uint64_t *magnitude);

#endif
