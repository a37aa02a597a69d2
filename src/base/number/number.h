/* number.h: integers and binary floating point, to and from text. Exact, fast, and free of the locale.
 * A formatter may scribble on all NUMBER_TEXT_MAX bytes; it returns the end of the text, and adds no zero byte. */
#ifndef BASE_NUMBER_NUMBER_H
#define BASE_NUMBER_NUMBER_H

#include "rowferry/err.h"
#include "rowferry/value.h"

#define NUMBER_TEXT_MAX 48

char *int_format(char *out, int64_t value);
char *uint_format(char *out, uint64_t value);

/* The fewest digits that read back as the same value. Plain from 1e-15 up to 1e15 ("0.001", "12.5", "3", "-0"),
 * otherwise "1e15" or "1.5e-20"; also "NaN", "Infinity", "-Infinity". */
char *double_format(char *out, double value);
char *float_format(char *out, float value);

/* An optional sign and digits, with nothing else. False also when out of range. */
MUST_USE bool int_parse(struct bytes text, int64_t *value);
MUST_USE bool uint_parse(struct bytes text, uint64_t *value);

/* The nearest value to any text that decimal_parse accepts. False also when a finite number overflows, or one that is
 * not zero becomes zero. */
MUST_USE bool double_parse(struct bytes text, double *value);
MUST_USE bool float_parse(struct bytes text, float *value);

#endif
