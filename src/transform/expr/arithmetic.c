/* Decimal arithmetic. Short numbers are worked in 128 bits, and the rest by OpenSSL's big integers. */
#include <openssl/bn.h>
#include <openssl/crypto.h>

#include "base/number/decimal.h"
#include "base/number/digits.h"
#include "base/number/number.h"
#include "transform/expr/tree.h"

enum { MAX_DIGITS = 2000, QUOTIENT_DIGITS = 34, SHORT_DIGITS = 18 };

/* It points into itself, so it is never copied. */
struct number {
    struct decimal decimal;
    int64_t whole_digits, scale;
    char digits[NUMBER_TEXT_MAX];
};

static bool view(struct value value, struct number *number)
{
    char *out = number->digits;
    struct bytes text;
    if (value.type == TYPE_INT)
        text = bytes_between(out, int_format(out, value.as.integer));
    else if (value.type == TYPE_UINT)
        text = bytes_between(out, uint_format(out, value.as.natural));
    else if (value.type == TYPE_FLOAT)
        text = bytes_between(out, float_format(out, (float)value.as.real));
    else if (value.type == TYPE_DOUBLE)
        text = bytes_between(out, double_format(out, value.as.real));
    else if (value.type == TYPE_DECIMAL || value.type == TYPE_TEXT)
        text = bytes_trim(value.as.bytes);
    else
        return false;
    return decimal_parse(text, &number->decimal);
}

static bool read_number(struct expr *expr, struct value value, struct number *number)
{
    if (!view(value, number) || number->decimal.class != DECIMAL_FINITE)
        return expr_refuse(expr, value, "is not a finite number");
    number->whole_digits = decimal_whole_digits(&number->decimal);
    number->scale = decimal_needed_scale(&number->decimal);
    return number->whole_digits + number->scale <= MAX_DIGITS || expr_refuse(expr, value, "has more than 2000 digits");
}

bool expr_compare_numbers(struct value a, struct value b, int *order)
{
    struct number left, right;
    if (a.type == TYPE_INT && b.type == TYPE_INT)
        *order = (a.as.integer > b.as.integer) - (a.as.integer < b.as.integer);
    else if (view(a, &left) && view(b, &right))
        *order = decimal_compare(&left.decimal, &right.decimal);
    else
        return false;
    return true;
}

/* The value of `digits` over ten to the power of `scale`, rounded to `max_scale`, with no zeros after its fraction. */
static bool finish(struct expr *expr, bool negative, struct bytes digits, int64_t scale, int64_t max_scale,
                   struct value *result)
{
    while (digits.size > 0 && digits.data[0] == '0')
        digits = (struct bytes){digits.data + 1, digits.size - 1};
    struct decimal decimal = {.negative = negative, .whole = digits, .fraction = {"", 0}, .exponent = (int32_t)-scale};
    struct buf *out = &expr->scratch;
    int64_t shown = MIN_OF(decimal_needed_scale(&decimal), max_scale);
    out->size = 0;
    (void)decimal_write(out, &decimal, shown);
    if (!buf_ok(out, expr->err))
        return false;
    for (; shown > 0 && out->data[out->size - 1] == '0'; shown--)
        out->size -= shown == 1 ? 2 : 1;
    result->type = TYPE_INT;
    return int_parse(buf_bytes(out), &result->as.integer) || expr_keep_scratch(expr, TYPE_DECIMAL, result);
}

static int64_t short_digits(const struct number *number, int64_t scale)
{
    int64_t sum = 0;
    for (int64_t power = number->whole_digits - 1; power >= -scale; power--)
        sum = sum * 10 + decimal_digit(&number->decimal, power);
    return number->decimal.negative ? -sum : sum;
}

static bool compute_short(struct expr *expr, enum operation operation, const struct number *a, const struct number *b,
                          int64_t scale, struct value *result)
{
    __int128 left = short_digits(a, scale), right = short_digits(b, scale), sum;
    if (operation == OP_MULTIPLY) {
        sum = left * right;
        scale *= 2;
    } else if (operation == OP_REMAINDER) {
        sum = right ? left % right : 0;
    } else {
        sum = operation == OP_ADD ? left + right : left - right;
    }
    unsigned __int128 magnitude = (unsigned __int128)(sum < 0 ? -sum : sum);
    char digits[2 * SHORT_DIGITS + 2];
    uint64_t split = powers_of_ten[SHORT_DIGITS + 1];
    put_digits(put_digits(digits, (uint64_t)(magnitude / split), SHORT_DIGITS + 1), (uint64_t)(magnitude % split),
               SHORT_DIGITS + 1);
    return finish(expr, sum < 0, (struct bytes){digits, sizeof digits}, scale, scale, result);
}

static bool load(struct expr *expr, BIGNUM *big, const struct number *number, int64_t scale)
{
    struct buf *digits = &expr->scratch;
    digits->size = 0;
    buf_add_text(digits, number->decimal.negative ? "-0" : "0");
    for (int64_t power = number->whole_digits - 1; power >= -scale; power--)
        buf_add_char(digits, (char)('0' + decimal_digit(&number->decimal, power)));
    return BN_dec2bn(&big, buf_text(digits)) > 0;
}

/* The power of ten of the first digit that is not zero. */
static int64_t leading_power(const struct number *number)
{
    int64_t power = number->whole_digits - 1;
    while (power > -number->scale && decimal_digit(&number->decimal, power) == 0)
        power--;
    return power;
}

static bool compute_long(struct expr *expr, enum operation operation, const struct number *a, const struct number *b,
                         int64_t scale, struct value *result)
{
    int64_t shown = operation == OP_MULTIPLY ? 2 * scale : scale, extra = 0;
    if (operation == OP_DIVIDE) {
        shown = MAX_OF(QUOTIENT_DIGITS + MAX_OF(leading_power(b) - leading_power(a), 0), a->scale);
        extra = shown + 1;
    }
    BN_CTX *context = BN_CTX_new();
    BIGNUM *left = BN_new(), *right = BN_new(), *sum = BN_new();
    bool ok = context && left && right && sum && load(expr, left, a, scale + extra) && load(expr, right, b, scale);
    if (ok && operation == OP_MULTIPLY)
        ok = BN_mul(sum, left, right, context);
    else if (ok && (operation == OP_DIVIDE || operation == OP_REMAINDER))
        ok = BN_div(operation == OP_DIVIDE ? sum : NULL, operation == OP_DIVIDE ? NULL : sum, left, right, context);
    else if (ok)
        ok = (operation == OP_ADD ? BN_add : BN_sub)(sum, left, right);
    char *digits = ok ? BN_bn2dec(sum) : NULL;
    bool negative = digits && digits[0] == '-';
    ok = digits ? finish(expr, negative, bytes_of(digits + negative), extra ? extra : shown, shown, result)
                : err_no_memory(expr->err);
    OPENSSL_free(digits);
    BN_free(left);
    BN_free(right);
    BN_free(sum);
    BN_CTX_free(context);
    return ok;
}

static bool compute_integers(enum operation operation, int64_t a, int64_t b, int64_t *result)
{
    if (operation == OP_ADD)
        return !__builtin_add_overflow(a, b, result);
    if (operation == OP_SUBTRACT)
        return !__builtin_sub_overflow(a, b, result);
    if (operation == OP_MULTIPLY)
        return !__builtin_mul_overflow(a, b, result);
    if (b <= 0 || (operation == OP_DIVIDE && a % b != 0))
        return false;
    *result = operation == OP_DIVIDE ? a / b : a % b;
    return true;
}

bool expr_compute(struct expr *expr, enum operation operation, struct value a, struct value b, struct value *result)
{
    int64_t integer;
    if (a.type == TYPE_INT && b.type == TYPE_INT && compute_integers(operation, a.as.integer, b.as.integer, &integer)) {
        *result = expr_int(integer);
        return true;
    }
    struct number left, right;
    if (!read_number(expr, a, &left) || !read_number(expr, b, &right))
        return false;
    if ((operation == OP_DIVIDE || operation == OP_REMAINDER) && decimal_is_zero(&right.decimal))
        return expr_refuse(expr, a, "cannot be divided by zero");
    int64_t scale = MAX_OF(left.scale, right.scale);
    bool is_short = operation != OP_DIVIDE && MAX_OF(left.whole_digits, right.whole_digits) + scale <= SHORT_DIGITS;
    return (is_short ? compute_short : compute_long)(expr, operation, &left, &right, scale, result);
}

bool expr_floor(struct expr *expr, struct value value, struct value *result)
{
    struct value fraction = {0};
    int sign;
    return expr_compute(expr, OP_REMAINDER, value, expr_int(1), &fraction) &&
           expr_compute(expr, OP_SUBTRACT, value, fraction, result) &&
           expr_compare_numbers(fraction, expr_int(0), &sign) &&
           (sign >= 0 || expr_compute(expr, OP_SUBTRACT, *result, expr_int(1), result));
}
