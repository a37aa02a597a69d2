/* dx_filter drops the rows for which its test is true. */
#include "base/number/decimal.h"
#include "base/number/number.h"
#include "base/text/java_regex.h"
#include "data/value_text.h"
#include "transform/step.h"

/* How a value stands to the operand. An operator is the set of outcomes that drop the row. */
enum outcome { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8, UNEQUAL = LESS | GREATER | UNORDERED };

struct filter_step {
    struct step step;
    unsigned drops;
    struct java_regex *regex;
    /* The operand, in each form that it can take. */
    struct bytes text;
    bool is_null, is_number, is_integer, is_duration;
    struct decimal number;
    int64_t integer, duration;
    struct value moment; /* The operand as a time; TYPE_NULL if it is no time. */
};

static inline enum outcome outcome_of(int order)
{
    if (order == 0)
        return EQUAL;
    return order < 0 ? LESS : GREATER;
}

#define COMPARE(a, b) outcome_of(((a) > (b)) - ((a) < (b)))

static bool is_clock_type(enum type type)
{
    return type == TYPE_TIME || type == TYPE_DURATION;
}

/* NULL if values of the type can be tested; otherwise what the operand would have to be. */
static const char *operand_lack(const struct filter_step *self, enum type type)
{
    if (self->regex || (self->is_null && (self->drops == EQUAL || self->drops == UNEQUAL)))
        return NULL;
    if (type_is_number(type) && !self->is_number)
        return "a number";
    if ((type_holds_datetime(type) || is_clock_type(type)) && self->moment.type == TYPE_NULL &&
        !(is_clock_type(type) && self->is_duration))
        return "a date, a time, or milliseconds since 1970";
    return NULL;
}

static void read_operand(struct filter_step *self)
{
    struct bytes text = bytes_trim(self->text);
    self->is_null = bytes_is_any_case(self->text, "null");
    self->is_number = decimal_parse(text, &self->number);
    self->is_integer = int_parse(text, &self->integer);
    self->is_duration = duration_parse(text, &self->duration);
    struct err ignored;
    if (self->is_integer) {
        int64_t millis = self->integer % 1000, seconds = self->integer / 1000 - (millis < 0);
        uint32_t nanos = (uint32_t)((millis + 1000) % 1000 * NANOS_PER_MILLI);
        self->moment = (struct value){TYPE_INSTANT, {.datetime = datetime_from_seconds(seconds, nanos)}};
    } else if (!value_parse_datetime(text, NULL, self->step.host->rules, &self->moment, &ignored)) {
        self->moment.type = TYPE_NULL;
    }
}

static bool configure_filter(struct step *step, const char *const *paras, const struct field *field, struct err *err)
{
    static const struct {
        const char *name;
        unsigned drops;
    } operators[] = {{"like", EQUAL}, {"not like", UNEQUAL},   {">", GREATER},
                     {"<", LESS},     {">=", GREATER | EQUAL}, {"<=", LESS | EQUAL},
                     {"=", EQUAL},    {"==", EQUAL},           {"!=", UNEQUAL}};
    struct filter_step *self = (struct filter_step *)step;
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (bytes_is_any_case(bytes_trim(bytes_of(paras[0])), operators[i].name))
            self->drops = operators[i].drops;
    if (!self->drops)
        return host_refuse(step->host, "paras[0]", err,
                           "expected like, not like, >, <, >=, <=, = or !=, but found \"%.50s\"", paras[0]);
    self->text = bytes_of(paras[1]);
    if (strcasestr(paras[0], "like")) {
        self->regex = java_regex_new(paras[1], err);
        return self->regex || err_wrap(err, "%s.paras[1]", step->host->path);
    }
    read_operand(self);
    const char *lack = field && !(field->flags & FIELD_LOOSE) ? operand_lack(self, field->type) : NULL;
    return !lack || host_refuse(step->host, "paras[1]", err, "to test the column %s, \"%.50s\" must be %s", field->name,
                                paras[1], lack);
}

/* Java's order, by UTF-16 units: the characters from U+E000 to U+FFFF come after all higher ones. */
static enum outcome compare_text(struct bytes a, struct bytes b)
{
    for (size_t i = 0; i < MIN_OF(a.size, b.size); i++) {
        unsigned left = (unsigned char)a.data[i], right = (unsigned char)b.data[i];
        if (left != right)
            return COMPARE(left + ((left | 1) == 0xEF ? 16 : 0), right + ((right | 1) == 0xEF ? 16 : 0));
    }
    return COMPARE(a.size, b.size);
}

static enum outcome compare_number(const struct filter_step *self, struct bytes text)
{
    struct decimal number;
    if (!decimal_parse(text, &number) || (number.class == DECIMAL_NAN) != (self->number.class == DECIMAL_NAN))
        return UNORDERED;
    return outcome_of(decimal_compare(&number, &self->number));
}

static enum outcome compare_moment(const struct filter_step *self, struct value value, const struct field *field)
{
    if (is_clock_type(value.type) && self->is_duration)
        return COMPARE(value.as.integer, self->duration);
    struct datetime a = value.as.datetime, b = self->moment.as.datetime;
    if ((value.type == TYPE_INSTANT) != (self->moment.type == TYPE_INSTANT))
        zone_to_local(text_rules_zone(self->step.host->rules, field), value.type == TYPE_INSTANT ? &a : &b);
    if (is_clock_type(value.type))
        return COMPARE(value.as.integer, (__int128)datetime_seconds(&b) * NANOS_PER_SECOND + b.nanos);
    if (a.year != b.year)
        return COMPARE(a.year, b.year);
    if (a.month != b.month || a.day != b.day)
        return COMPARE(a.month * 32 + a.day, b.month * 32 + b.day);
    return COMPARE(datetime_nanos_of_day(&a), datetime_nanos_of_day(&b));
}

static bool test_value(struct filter_step *self, const struct batch *batch, size_t row, enum outcome *outcome,
                       struct err *err)
{
    struct value value = step_value(&self->step, batch, row);
    bool temporal = !self->regex && (type_holds_datetime(value.type) || is_clock_type(value.type));
    bool numeric = !self->regex && type_is_number(value.type);
    const char *lack = operand_lack(self, value.type);
    struct bytes text;
    bool matches = false;
    if (lack)
        return err_set(err, ERR_DIRTY_ROW, "to test this %s, dx_filter's \"%.50s\" must be %s", type_name(value.type),
                       self->text.data, lack);
    if (value.type == TYPE_NULL || (self->is_null && (temporal || numeric)))
        *outcome = value.type == TYPE_NULL && self->is_null && (self->drops == EQUAL || self->drops == UNEQUAL)
                       ? EQUAL
                       : UNORDERED;
    else if (temporal)
        *outcome = compare_moment(self, value, &batch->schema->fields[self->step.column]);
    else if (value.type == TYPE_INT && self->is_integer)
        *outcome = COMPARE(value.as.integer, self->integer);
    else if (!step_text(&self->step, batch, row, &text, err) ||
             (self->regex && !java_regex_matches(self->regex, text, &matches, err)))
        return false;
    else if (self->regex)
        *outcome = matches ? EQUAL : UNORDERED;
    else
        *outcome = numeric ? compare_number(self, text) : compare_text(text, self->text);
    return true;
}

static bool apply_filter(struct step *step, struct batch *batch, size_t row, struct err *err)
{
    struct filter_step *self = (struct filter_step *)step;
    enum outcome outcome;
    if (!test_value(self, batch, row, &outcome, err))
        return false;
    if (outcome & self->drops)
        batch_filter(batch, row);
    return true;
}

static void release_filter(struct step *step)
{
    java_regex_free(((struct filter_step *)step)->regex);
}

static void *open_filter(const void *config, const struct host *host, struct schema *schema, struct err *err)
{
    static const struct step_kind kind = {sizeof(struct filter_step),    2,
                                          "operator and value",          TYPE_NULL,
                                          .configure = configure_filter, .apply = apply_filter,
                                          .release = release_filter};
    return step_open(&kind, config, host, schema, err);
}

STEP_OPTIONS(filter_options, "[\"<\", \"100\"]",
             "An operator (like, not like, >, <, >=, <=, = or !=), and a value or a regular expression.");

const struct transformer_plugin filter_transformer =
    STEP_PLUGIN("dx_filter", "Drops the rows for which a test of one column is true.", filter_options, open_filter,
                .never_masks = true);
