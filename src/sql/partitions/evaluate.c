/* Evaluates a filter. Each step gives the set of truth values that the source may have found. */
#include "base/number/decimal.h"
#include "base/time/datetime.h"
#include "base/utf8.h"
#include "sql/partitions/condition.h"

enum { ANY_OUTCOME = IS_LESS | IS_EQUAL | IS_GREATER };
enum { MAY_BE_TRUE = 1U << 0, MAY_BE_FALSE = 1U << 1, MAY_BE_NULL = 1U << 2 };

static unsigned outcome_of(int64_t order)
{
    return order < 0 ? IS_LESS : order > 0 ? IS_GREATER : IS_EQUAL;
}

bool condition_is_plain_text(struct bytes text)
{
    for (size_t i = 0; i < text.size; i++)
        if (!is_digit(text.data[i]) && !(text.data[i] && strchr("-/:._ ", text.data[i])))
            return false;
    return true;
}

/* Collations order two such texts alike if their separators are at the same places. */
static bool have_one_form(struct bytes a, struct bytes b)
{
    for (size_t i = 0; i < MIN_OF(a.size, b.size); i++)
        if (a.data[i] != b.data[i] && !(is_digit(a.data[i]) && is_digit(b.data[i])))
            return false;
    return condition_is_plain_text(a) && condition_is_plain_text(b);
}

/* The letter without its case and accent, for the alphabets that have those. 0 for an accent on its own. */
static uint32_t base_letter(uint32_t letter)
{
    static const char latin[] = "aaaaaaaceeeeiiiidnooooo*ouuuuytsaaaaaaaceeeeiiiidnooooo/ouuuuyty"
                                "aaaaaaccccccccddddeeeeeeeeeegggggggghhhhiiiiiiiiiiiijjkkkllllllllll"
                                "nnnnnnnnnoooooooorrrrrrssssssssttttttuuuuuuuuuuuuwwyyyzzzzzzs";
    enum { LATIN = 0xC0, ACCENTS = 0x300, GREEK = 0x391, CYRILLIC = 0x410, FULL_WIDTH = 0xFF01, CASE_BIT = 0x20 };
    if (letter >= FULL_WIDTH && letter <= FULL_WIDTH + '~' - '!')
        letter -= FULL_WIDTH - '!';
    if (letter >= LATIN && letter < LATIN + sizeof latin - 1)
        return (uint32_t)latin[letter - LATIN];
    if (letter >= ACCENTS && letter < ACCENTS + 0x70)
        return 0;
    bool capital = (letter >= 'A' && letter <= 'Z') || (letter >= GREEK && letter < GREEK + 25) ||
                   (letter >= CYRILLIC && letter < CYRILLIC + 32);
    return capital ? letter + CASE_BIT : letter;
}

/* 0 once only spaces are left. */
static uint32_t take_letter(struct bytes *text)
{
    uint32_t letter = 0;
    while (text->size > 0 && text->data[text->size - 1] == ' ')
        text->size--;
    while (letter == 0 && text->size > 0)
        letter = base_letter(utf8_take(text));
    return letter;
}

static bool look_alike(struct bytes a, struct bytes b)
{
    if (!utf8_valid(a) || !utf8_valid(b))
        return true;
    for (;;) {
        uint32_t first = take_letter(&a), second = take_letter(&b);
        if (first != second || first == 0)
            return first == second;
    }
}

static unsigned compare_texts(const struct filter_column *column, struct bytes value, struct bytes literal)
{
    if (bytes_equal(value, literal))
        return IS_EQUAL;
    if (column->inexact && look_alike(value, literal))
        return ANY_OUTCOME;
    if (!have_one_form(value, literal))
        return IS_LESS | IS_GREATER;
    int order = memcmp(value.data, literal.data, MIN_OF(value.size, literal.size));
    return outcome_of(order != 0 ? order : (int64_t)value.size - (int64_t)literal.size);
}

static unsigned compare_times(struct bytes value, struct bytes literal)
{
    struct parsed_datetime a, b;
    if (!datetime_parse(value, &a) || !datetime_parse(literal, &b) || !a.has_date || a.has_offset ||
        !datetime_is_real(&a.when) || !datetime_is_real(&b.when))
        return ANY_OUTCOME;
    int64_t seconds = datetime_seconds(&a.when) - datetime_seconds(&b.when);
    return outcome_of(seconds != 0 ? seconds : (int64_t)a.when.nanos - b.when.nanos);
}

static struct bytes as_number(struct bytes text)
{
    return bytes_is_any_case(text, "true") ? bytes_of("1") : bytes_is_any_case(text, "false") ? bytes_of("0") : text;
}

unsigned condition_compare(const struct filter_column *column, struct bytes value, struct bytes literal)
{
    struct decimal a, b;
    if (column->type == TYPE_TEXT || column->type == TYPE_UUID)
        return compare_texts(column, value, literal);
    if (type_holds_datetime(column->type))
        return compare_times(value, literal);
    if (!decimal_parse(as_number(value), &a) || !decimal_parse(as_number(literal), &b))
        return ANY_OUTCOME;
    return outcome_of(decimal_compare(&a, &b));
}

struct evaluation {
    const struct filter_column *columns;
    const struct bytes *values;
    bool empty_for_null;
};

static unsigned evaluate_test(const struct evaluation *evaluation, const struct condition *test)
{
    const struct filter_column *column = &evaluation->columns[test->column];
    struct bytes value = evaluation->values[test->column];
    if (!value.data && evaluation->empty_for_null && column->null_or_empty)
        value = bytes_of("");
    if (test->kind == IS_NULL)
        return value.data ? MAY_BE_FALSE : MAY_BE_TRUE;
    if (!value.data)
        return MAY_BE_NULL;
    if (test->kind == HAS_PREFIX)
        return value.size >= test->literal.size && !memcmp(value.data, test->literal.data, test->literal.size)
                   ? MAY_BE_TRUE
                   : MAY_BE_FALSE;
    unsigned outcomes = condition_compare(column, value, test->literal);
    return (outcomes & test->passing ? MAY_BE_TRUE : 0) | (outcomes & ~test->passing ? MAY_BE_FALSE : 0);
}

static unsigned negate(unsigned truths)
{
    return (truths & MAY_BE_NULL) | (truths & MAY_BE_TRUE ? MAY_BE_FALSE : 0) |
           (truths & MAY_BE_FALSE ? MAY_BE_TRUE : 0);
}

static unsigned conjoin(unsigned a, unsigned b)
{
    bool neither_false = (a & ~MAY_BE_FALSE) && (b & ~MAY_BE_FALSE);
    return (a & b & MAY_BE_TRUE) | ((a | b) & MAY_BE_FALSE) | (neither_false ? (a | b) & MAY_BE_NULL : 0);
}

static unsigned evaluate(const struct evaluation *evaluation, const struct condition *condition)
{
    if (condition->kind > NONE_OF)
        return evaluate_test(evaluation, condition);
    unsigned all = MAY_BE_TRUE;
    for (const struct condition *part = condition->parts; part; part = part->next) {
        unsigned truths = evaluate(evaluation, part);
        all = conjoin(all, condition->kind == ALL_OF ? truths : negate(truths));
    }
    return condition->kind == ANY_OF ? negate(all) : all;
}

static enum coverage coverage_of(unsigned truths)
{
    return !(truths & MAY_BE_TRUE) ? NOT_COVERED : truths == MAY_BE_TRUE ? COVERED : MAYBE_COVERED;
}

enum coverage partition_filter_test(const struct partition_filter *filter, const struct bytes *values)
{
    struct evaluation with_null = {filter->columns, values, false}, with_empty = {filter->columns, values, true};
    enum coverage coverage = coverage_of(evaluate(&with_null, filter->root));
    return coverage == coverage_of(evaluate(&with_empty, filter->root)) ? coverage : PARTLY_COVERED;
}
