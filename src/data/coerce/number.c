#include <float.h>
#include <math.h>
#include <stdio.h>

#include "base/number/number.h"
#include "data/coerce/coerce.h"

/* A value seen as a decimal number. It points into itself, so it is never copied. */
struct number {
    struct decimal decimal;
    struct bytes text;
    char digits[NUMBER_TEXT_MAX];
};

static bool bits_magnitude(struct bytes bits, uint64_t *magnitude)
{
    *magnitude = 0;
    for (size_t i = 0; i < bits.size; i++) {
        if (*magnitude >> 63)
            return false;
        *magnitude = *magnitude << 1 | (bits.data[i] == '1');
    }
    return true;
}

static bool number_of(struct value value, struct number *number)
{
    char *out = number->digits;
    uint64_t magnitude;
    if (value.type == TYPE_BOOL || value.type == TYPE_INT)
        number->text = bytes_between(out, int_format(out, value.as.integer));
    else if (value.type == TYPE_UINT)
        number->text = bytes_between(out, uint_format(out, value.as.natural));
    else if (value.type == TYPE_FLOAT)
        number->text = bytes_between(out, float_format(out, (float)value.as.real));
    else if (value.type == TYPE_DOUBLE)
        number->text = bytes_between(out, double_format(out, value.as.real));
    else if (value.type == TYPE_BITS && bits_magnitude(value.as.bytes, &magnitude))
        number->text = bytes_between(out, uint_format(out, magnitude));
    else if (value.type == TYPE_DECIMAL || type_is_textual(value.type))
        number->text = bytes_trim(value.as.bytes);
    else
        return false;
    return decimal_parse(number->text, &number->decimal);
}

/* "-$1,234.50". A currency that is spelled in another way has no point before its last two digits, and is refused. */
static bool number_of_money(struct value value, const struct field *from, struct number *number)
{
    struct bytes text = value.as.bytes;
    if (value.type != TYPE_NAMED || !from->declared || strcmp(from->declared, "money") != 0 || text.size < 4 ||
        text.size >= sizeof number->digits || text.data[text.size - 3] != '.' || !is_digit(text.data[text.size - 1]))
        return false;
    char *out = number->digits;
    for (size_t i = 0; i < text.size; i++)
        if (is_digit(text.data[i]) || text.data[i] == '-' || text.data[i] == '.')
            *out++ = text.data[i];
    number->text = bytes_between(number->digits, out);
    return memchr(number->digits, '.', number->text.size) == out - 3 && decimal_parse(number->text, &number->decimal);
}

static bool read_number(struct coercion *coercion, struct value value, struct number *number)
{
    if (!number_of(value, number) && !number_of_money(value, coercion->from, number))
        return coerce_refuse(coercion, value, "is not a number, so it does not fit");
    if (number->decimal.class != DECIMAL_FINITE)
        return !(coercion->to->flags & FIELD_FINITE) || coerce_refuse(coercion, value, "cannot be stored in");
    bool unsigned_only = (coercion->to->flags & FIELD_RANGED) && coercion->to->min == 0;
    if (unsigned_only && number->decimal.negative && !decimal_is_zero(&number->decimal))
        return coerce_refuse(coercion, value, "is out of range for");
    return true;
}

static bool is_truth_word(struct value value, int64_t *truth)
{
    if (!type_is_textual(value.type))
        return false;
    *truth = bytes_is_any_case(value.as.bytes, "true");
    return *truth || bytes_is_any_case(value.as.bytes, "false");
}

bool coerce_bool(struct coercion *coercion, struct value *value)
{
    if (type_is_textual(value->type))
        return value_parse_bool(bytes_trim(value->as.bytes), value, coercion->err);
    struct number number;
    uint64_t magnitude;
    if (!number_of(*value, &number) || !decimal_magnitude(&number.decimal, &magnitude) || magnitude > 1 ||
        (magnitude && number.decimal.negative))
        return coerce_refuse(coercion, *value, "is neither 0 nor 1, so it does not fit");
    *value = (struct value){TYPE_BOOL, {.natural = magnitude}};
    return true;
}

static bool whole_number(struct coercion *coercion, struct value value, bool *negative, uint64_t *magnitude)
{
    int64_t integer = value.as.integer;
    bool flag_column = (coercion->to->flags & FIELD_RANGED) && coercion->to->max <= UINT8_MAX;
    if (value.type == TYPE_INT || (value.type == TYPE_TEXT && int_parse(value.as.bytes, &integer)) ||
        (flag_column && is_truth_word(value, &integer))) {
        *negative = integer < 0;
        *magnitude = integer < 0 ? -(uint64_t)integer : (uint64_t)integer;
        return true;
    }
    /* The shortest digits of a large double end in zeros that its value does not. */
    bool real = value.type == TYPE_DOUBLE || value.type == TYPE_FLOAT;
    if (real && fabs(value.as.real) < 0x1p64 && value.as.real == trunc(value.as.real)) {
        *negative = value.as.real < 0;
        *magnitude = (uint64_t)fabs(value.as.real);
        return true;
    }
    struct number number;
    if (!read_number(coercion, value, &number))
        return false;
    if (number.decimal.class == DECIMAL_FINITE && decimal_needed_scale(&number.decimal) > 0)
        return coerce_refuse(coercion, value, "would lose its fraction in");
    if (!decimal_magnitude(&number.decimal, magnitude))
        return coerce_refuse(coercion, value, "is out of range for");
    *negative = number.decimal.negative && *magnitude > 0;
    return true;
}

bool coerce_integer(struct coercion *coercion, struct value *value)
{
    const struct field *to = coercion->to;
    bool negative;
    uint64_t magnitude;
    if (!whole_number(coercion, *value, &negative, &magnitude))
        return false;
    int64_t min = to->type == TYPE_INT ? INT64_MIN : 0;
    uint64_t max = to->type == TYPE_INT ? INT64_MAX : UINT64_MAX;
    if (to->flags & FIELD_RANGED) {
        min = to->min;
        max = to->max;
    }
    bool in_range = negative ? min < 0 && magnitude <= -(uint64_t)min
                             : magnitude <= max && (min <= 0 || magnitude >= (uint64_t)min);
    if (!in_range && !(magnitude == 0 && (to->flags & FIELD_OR_ZERO)))
        return coerce_refuse(coercion, *value, "is out of range for");
    *value = (struct value){to->type, {.natural = negative ? -magnitude : magnitude}};
    return true;
}

static bool within_precision(const struct field *to, const struct decimal *decimal)
{
    if (to->precision == 0 || decimal_is_zero(decimal))
        return true;
    int64_t room = to->precision - to->scale;
    /* With more scale than precision, the first digits after the point must be zeros too. */
    for (int64_t power = room; power < 0; power++)
        if (decimal_digit(decimal, power) != 0)
            return false;
    return decimal_whole_digits(decimal) <= MAX_OF(room, 0);
}

/* Brings a finite number within the field's precision and scale. It may then point into the scratch buffer. */
static bool apply_scale(struct coercion *coercion, struct value value, struct number *number)
{
    const struct field *to = coercion->to;
    if (!within_precision(to, &number->decimal))
        return coerce_refuse(coercion, value, "is out of range for");
    if (number->decimal.exponent == 0 && (int64_t)number->decimal.fraction.size <= to->scale)
        return true;
    bool rounded = decimal_write(&coercion->scratch, &number->decimal, to->scale);
    if (!buf_ok(&coercion->scratch, coercion->err))
        return false;
    number->text = buf_bytes(&coercion->scratch);
    if (!decimal_parse(number->text, &number->decimal) || !within_precision(to, &number->decimal))
        return coerce_refuse(coercion, value, "is out of range for");
    return !rounded || coerce_allow(coercion, value, ADJUSTMENT_ROUNDED);
}

static bool equals_text(const struct decimal *decimal, struct bytes text)
{
    struct decimal other;
    return decimal_parse(text, &other) && decimal_compare(decimal, &other) == 0;
}

/* Whether `real`, the nearest float or double to the number, reads back as that number. */
static bool reads_back(const struct decimal *decimal, double real, bool single)
{
    size_t digits = decimal->whole.size + decimal->fraction.size;
    if (decimal->class != DECIMAL_FINITE ||
        (digits <= (single ? FLT_DIG : DBL_DIG) && fabs(real) >= (single ? FLT_MIN : DBL_MIN)))
        return true;
    char text[800];
    if (equals_text(decimal, bytes_between(text, single ? float_format(text, (float)real) : double_format(text, real))))
        return true;
    /* Other programs print more digits than the fewest, such as 0.10000000000000001. */
    int64_t last = -decimal_needed_scale(decimal);
    int64_t first = decimal_whole_digits(decimal) - 1;
    while (first > last && decimal_digit(decimal, first) == 0)
        first--;
    if (first - last > (int64_t)sizeof text - 16)
        return false;
    int size = snprintf(text, sizeof text, "%.*e", (int)(first - last), real);
    return size > 0 && equals_text(decimal, (struct bytes){text, (size_t)size});
}

bool coerce_is_binary_number(struct bytes text, const struct decimal *decimal)
{
    uint64_t magnitude;
    if (decimal_magnitude(decimal, &magnitude) && magnitude <= (uint64_t)INT64_MAX + decimal->negative)
        return true;
    double real;
    char shortest[NUMBER_TEXT_MAX];
    return double_parse(text, &real) && equals_text(decimal, bytes_between(shortest, double_format(shortest, real)));
}

static bool nearest_real(struct bytes text, bool single, double *real)
{
    if (!single)
        return double_parse(text, real);
    float narrow = 0;
    bool parsed = float_parse(text, &narrow);
    *real = narrow;
    return parsed;
}

bool coerce_real(struct coercion *coercion, struct value *value)
{
    const struct field *to = coercion->to;
    bool single = to->type == TYPE_FLOAT;
    struct number number;
    if (!read_number(coercion, *value, &number))
        return false;
    bool finite = number.decimal.class == DECIMAL_FINITE;
    if (finite && (to->flags & FIELD_SCALED) && !apply_scale(coercion, *value, &number))
        return false;
    bool binary = (value->type == TYPE_FLOAT || value->type == TYPE_DOUBLE) && coercion->adjustment == ADJUSTMENT_NONE;
    if (binary && (!single || (double)(float)value->as.real == value->as.real)) {
        value->type = to->type;
        return true;
    }
    double real;
    if (!nearest_real(number.text, single, &real))
        return coerce_refuse(coercion, *value, "is out of range for");
    if (!reads_back(&number.decimal, real, single)) {
        /* Below this size every whole number has its own value, so only fraction digits can be lost. */
        if (fabs(real) >= (single ? 0x1p24 : 0x1p53))
            return coerce_refuse(coercion, *value, "would lose digits before the point in");
        if (!coerce_allow(coercion, *value, ADJUSTMENT_ROUNDED))
            return false;
    }
    *value = (struct value){to->type, {.real = real}};
    return true;
}

bool coerce_decimal(struct coercion *coercion, struct value *value)
{
    struct number number;
    if (!read_number(coercion, *value, &number))
        return false;
    if (number.decimal.class != DECIMAL_FINITE) {
        const char *word = number.decimal.class == DECIMAL_NAN ? "NaN"
                           : number.decimal.negative           ? "-Infinity"
                                                               : "Infinity";
        *value = (struct value){TYPE_DECIMAL, {.bytes = bytes_of(word)}};
        return true;
    }
    if ((coercion->to->flags & FIELD_SCALED) && !apply_scale(coercion, *value, &number))
        return false;
    if ((coercion->to->flags & FIELD_BINARY_NUMBER) && !coerce_is_binary_number(number.text, &number.decimal))
        return coerce_refuse(coercion, *value, "needs a TEXT column: it would lose digits as a double in");
    if (number.text.data == number.digits)
        buf_add_bytes(&coercion->scratch, number.text);
    if (coercion->scratch.size > 0 || coercion->scratch.failed)
        return coerce_keep_scratch(coercion, TYPE_DECIMAL, value);
    *value = (struct value){TYPE_DECIMAL, {.bytes = number.text}};
    return true;
}

static bool is_bit_string(struct bytes text)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] != '0' && text.data[i] != '1')
            return false;
    return true;
}

/* Writes the bits of a number or of bytes into the scratch buffer, without leading zeros. */
static bool spell_bits(struct coercion *coercion, struct value value)
{
    char word[sizeof(uint64_t)];
    struct bytes octets = value.as.bytes;
    if (value.type != TYPE_BYTES) {
        bool negative;
        uint64_t magnitude;
        if (!whole_number(coercion, value, &negative, &magnitude))
            return false;
        if (negative)
            return coerce_refuse(coercion, value, "is out of range for");
        for (size_t i = 0; i < sizeof word; i++)
            word[i] = (char)(magnitude >> (56 - 8 * i));
        octets = (struct bytes){word, sizeof word};
    }
    for (size_t bit = 0; bit < octets.size * 8; bit++) {
        bool set = ((unsigned char)octets.data[bit / 8] >> (7 - bit % 8)) & 1;
        if (set || coercion->scratch.size > 0 || bit + 1 == octets.size * 8)
            buf_add_char(&coercion->scratch, set ? '1' : '0');
    }
    return buf_ok(&coercion->scratch, coercion->err);
}

bool coerce_bits(struct coercion *coercion, struct value *value)
{
    const struct field *to = coercion->to;
    struct value original = *value;
    if (value->type == TYPE_BITS || type_is_textual(value->type)) {
        if (!is_bit_string(value->as.bytes) || (value->as.bytes.size == 0 && (to->flags & FIELD_PADDED)))
            return coerce_refuse(coercion, original, "is not a string of 0 and 1, so it does not fit");
        value->type = TYPE_BITS;
    } else if (!spell_bits(coercion, original) || !coerce_keep_scratch(coercion, TYPE_BITS, value)) {
        return false;
    }
    /* A fixed width holds a number, whose leading zeros mean nothing. */
    struct bytes *bits = &value->as.bytes;
    while ((to->flags & FIELD_PADDED) && bits->size > to->length && bits->data[0] == '0')
        *bits = (struct bytes){bits->data + 1, bits->size - 1};
    if (to->length > 0 && bits->size > to->length)
        return coerce_refuse(coercion, original, "has too many bits for");
    if (!(to->flags & FIELD_PADDED) || bits->size == to->length)
        return true;
    for (size_t size = bits->size; size < to->length; size++)
        buf_add_char(&coercion->scratch, '0');
    buf_add_bytes(&coercion->scratch, *bits);
    return coerce_keep_scratch(coercion, TYPE_BITS, value);
}
