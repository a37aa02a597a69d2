/* dx_map: arithmetic in exact decimals. */
#include <openssl/bn.h>

#include "base/number/decimal.h"
#include "base/number/digits.h"
#include "data/value_text.h"
#include "transform/step.h"

enum { MAX_DIGITS = 2000, WORD_DIGITS = 9, WHOLE_QUOTIENT_SCALE = 2 };

/* units times ten to the power of -scale */
struct exact {
    BIGNUM *units;
    int64_t scale;
};

struct map_step {
    struct step step;
    char operation;
    size_t power;
    struct exact operand, value;
    BIGNUM *other, *rest, *spare;
    BN_CTX *context;
    struct buf digits;
};

/* The functions on big numbers fail only when memory runs out. */
static bool shift_left(BIGNUM *number, int64_t digits)
{
    for (; digits > 0; digits -= WORD_DIGITS)
        if (!BN_mul_word(number, powers_of_ten[MIN_OF(digits, WORD_DIGITS)]))
            return false;
    return true;
}

static bool parse_bounded(struct bytes text, struct decimal *decimal)
{
    return decimal_parse(bytes_trim(text), decimal) && decimal->class == DECIMAL_FINITE &&
           decimal_whole_digits(decimal) + decimal_written_scale(decimal) <= MAX_DIGITS;
}

static bool load(struct exact *number, const struct decimal *decimal)
{
    number->scale = decimal_written_scale(decimal);
    BN_zero(number->units);
    for (int64_t power = decimal_whole_digits(decimal) - 1; power >= -number->scale;) {
        BN_ULONG word = 0;
        int count = 0;
        for (; count < WORD_DIGITS && power >= -number->scale; count++)
            word = word * 10 + (BN_ULONG)decimal_digit(decimal, power--);
        if (!shift_left(number->units, count) || !BN_add_word(number->units, word))
            return false;
    }
    BN_set_negative(number->units, decimal->negative);
    return true;
}

/* A quotient that ends is exact. Any other is rounded to the value's own scale, as in Addax, and counted. */
static bool divide(struct map_step *self, int64_t scale)
{
    BIGNUM *units = self->value.units, *divisor = self->other, *rest = self->rest;
    bool negative = BN_is_negative(units) != BN_is_negative(divisor);
    BN_set_negative(units, 0);
    BN_set_negative(divisor, 0);
    /* If it ends, it does so within as many further digits as the divisor has bits. */
    if (!shift_left(units, scale) || !BN_div(units, rest, units, divisor, self->context) ||
        !BN_copy(self->spare, rest) || !shift_left(self->spare, BN_num_bits(divisor)) ||
        !BN_mod(self->spare, self->spare, divisor, self->context))
        return false;
    if (!BN_is_zero(self->spare)) {
        self->step.changed++;
        if (!BN_lshift1(rest, rest) || !BN_add_word(units, BN_cmp(rest, divisor) >= 0))
            return false;
        BN_zero(rest);
    }
    for (; !BN_is_zero(rest); scale++)
        if (!shift_left(rest, 1) || !BN_div(self->spare, rest, rest, divisor, self->context) || !shift_left(units, 1) ||
            !BN_add(units, units, self->spare))
            return false;
    self->value.scale = scale;
    BN_set_negative(units, negative);
    return true;
}

static bool calculate(struct map_step *self)
{
    struct exact *value = &self->value;
    if (self->operation == '*') {
        value->scale += self->operand.scale;
        return BN_mul(value->units, value->units, self->operand.units, self->context);
    }
    if (self->operation == '^') {
        value->scale *= (int64_t)self->power;
        return BN_exp(value->units, value->units, self->operand.units, self->context);
    }
    int64_t own_scale = value->scale;
    value->scale = MAX_OF(own_scale, self->operand.scale);
    if (!shift_left(value->units, value->scale - own_scale) || !BN_copy(self->other, self->operand.units) ||
        !shift_left(self->other, value->scale - self->operand.scale))
        return false;
    if (self->operation == '/')
        return divide(self, own_scale > 0 ? own_scale : WHOLE_QUOTIENT_SCALE);
    if (self->operation == '%')
        return BN_mod(value->units, value->units, self->other, self->context);
    return (self->operation == '+' ? BN_add : BN_sub)(value->units, value->units, self->other);
}

/* Writes the result into the row. The big number is used up by that. */
static bool store(struct map_step *self, struct batch *batch, size_t row, struct err *err)
{
    BIGNUM *units = self->value.units;
    size_t scale = (size_t)self->value.scale, sign = BN_is_negative(units) ? 1 : 0;
    size_t words = MAX_OF((size_t)BN_num_bits(units) / 29, scale / WORD_DIGITS) + 1; /* 2^29 is below 10^9. */
    buf_clear(&self->digits);
    char *first = buf_reserve(&self->digits, words * WORD_DIGITS);
    if (!first)
        return buf_ok(&self->digits, err);
    for (size_t word = words; word-- > 0;)
        put_digits(first + word * WORD_DIGITS, BN_div_word(units, powers_of_ten[WORD_DIGITS]), WORD_DIGITS);
    size_t whole = words * WORD_DIGITS - scale;
    for (; whole > 1 && *first == '0'; whole--)
        first++;
    char *out = step_result(&self->step, batch, row, sign + whole + (scale > 0) + scale, err);
    if (out)
        memcpy(mempcpy(mempcpy(mempcpy(out, "-", sign), first, whole), ".", scale > 0 ? 1 : 0), first + whole, scale);
    return out != NULL;
}

static bool apply_map(struct step *step, struct batch *batch, size_t row, struct err *err)
{
    struct map_step *self = (struct map_step *)step;
    struct bytes text;
    struct decimal decimal;
    if (step_value(step, batch, row).type == TYPE_NULL)
        return true;
    if (!step_text(step, batch, row, &text, err))
        return false;
    if (!parse_bounded(text, &decimal)) {
        buf_clear(&self->digits);
        value_describe(&self->digits, step_value(step, batch, row));
        return err_set(err, ERR_DIRTY_ROW, "%s is not a finite number of at most %d digits, which dx_map needs",
                       buf_text(&self->digits), MAX_DIGITS);
    }
    if ((decimal_whole_digits(&decimal) + decimal_written_scale(&decimal)) * (int64_t)self->power > MAX_DIGITS)
        return err_set(err, ERR_DIRTY_ROW, "dx_map's power could have more than %d digits", MAX_DIGITS);
    return load(&self->value, &decimal) && calculate(self) ? store(self, batch, row, err) : err_no_memory(err);
}

static bool configure_map(struct step *step, const char *const *paras, const struct field *field, struct err *err)
{
    (void)field;
    struct map_step *self = (struct map_step *)step;
    struct bytes sign = bytes_trim(bytes_of(paras[0]));
    if (sign.size != 1 || !strchr("+-*/%^", sign.data[0]))
        return host_refuse(step->host, "paras[0]", err, "expected one of + - * / %% ^, but found \"%.50s\"", paras[0]);
    self->operation = sign.data[0];
    if (self->operation == '^' && !step_count(step, paras, 1, MAX_DIGITS, &self->power, err))
        return false;
    struct decimal operand;
    if (!parse_bounded(bytes_of(paras[1]), &operand))
        return host_refuse(step->host, "paras[1]", err, "expected a number, but found \"%.50s\"", paras[1]);
    if (strchr("/%", self->operation) && decimal_is_zero(&operand))
        return host_refuse(step->host, "paras[1]", err, "this would divide by zero");
    step->change = "rounded after a division that does not end";
    self->context = BN_CTX_new();
    if (!self->context)
        return err_no_memory(err);
    BN_CTX_start(self->context);
    BIGNUM **numbers[] = {&self->operand.units, &self->value.units, &self->other, &self->rest, &self->spare};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i] = BN_CTX_get(self->context);
    /* Once one BN_CTX_get has failed, all later ones do. */
    return (self->spare && load(&self->operand, &operand)) || err_no_memory(err);
}

static void release_map(struct step *step)
{
    struct map_step *self = (struct map_step *)step;
    BN_CTX_end(self->context);
    BN_CTX_free(self->context);
    buf_free(&self->digits);
}

static void *open_map(const void *config, const struct host *host, struct schema *schema, struct err *err)
{
    static const struct step_kind kind = {
        sizeof(struct map_step), 2, "operator and number", TYPE_DECIMAL, .configure = configure_map, .apply = apply_map,
        .release = release_map};
    return step_open(&kind, config, host, schema, err);
}

STEP_OPTIONS(map_options, "[\"*\", \"100\"]", "One of + - * / % ^, and a number.");

const struct transformer_plugin map_transformer = STEP_PLUGIN(
    "dx_map", "Does arithmetic on a column, in exact decimals.", map_options, open_map, .never_masks = true);
