#include "format/sniff/types.h"

#include <inttypes.h>

#include "base/json/write.h"
#include "base/log.h"
#include "format/sniff/spellings.h"

enum { SECOND_DIGITS = 6, MAX_SCALE = 30, NUMBERS = GUESS_POINT | GUESS_COMMA };

struct typing {
    struct sniffer *sniffer;
    struct profile *profile;
    const char **names;
    unsigned decimal_marks; /* The guesses that some column proves. */
    unsigned date_orders;   /* By bit, the date orders that some column proves. */
};

struct choice {
    const char *type, *format;
    int precision, scale;
    struct number_style numbers;
};

static bool is_taken(const struct typing *typing, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(typing->names[i], name) == 0)
            return true;
    return false;
}

static const char *header_name(const struct profile *profile, size_t index)
{
    return index < profile->shape.header.count ? text_or(profile->shape.header.items[index], NULL) : NULL;
}

static bool choose_names(struct typing *typing, struct err *err)
{
    struct arena *arena = typing->sniffer->arena;
    struct profile *profile = typing->profile;
    /* A delimiter at the end of each line makes no column. */
    while (profile->count > 1 && profile->shape.header.count > 0 && !header_name(profile, profile->count - 1) &&
           profile->columns[profile->count - 1].values == 0 && profile->columns[profile->count - 1].markers == 0)
        profile->count--;
    if (!(typing->names = ARENA_NEW(arena, const char *, profile->count)))
        return err_no_memory(err);
    for (size_t i = 0; i < profile->count; i++) {
        const char *given = header_name(profile, i);
        const char *base = given ? given : arena_printf(arena, "column_%zu", i + 1), *name = base;
        for (size_t number = 2; name && is_taken(typing, i, name); number++)
            name = arena_printf(arena, "%s_%zu", base, number);
        if (!(typing->names[i] = name))
            return err_no_memory(err);
    }
    return true;
}

static bool keep_as_text(struct typing *typing, struct err *err)
{
    const char *list = typing->sniffer->options->text_columns;
    for (struct bytes rest = list ? bytes_of(list) : (struct bytes){0}, name; bytes_next_part(&rest, ',', &name);) {
        bool found = false;
        for (size_t i = 0; i < typing->profile->count; i++) {
            if (bytes_is(name, "*") || bytes_is_any_case(bytes_trim(name), typing->names[i])) {
                typing->profile->columns[i].guesses = 0;
                typing->profile->columns[i].counterexample.line = 0;
                found = true;
            }
        }
        if (!found)
            return err_set(err, ERR_CONFIG, "--text: %s has no column %.*s", typing->sniffer->name, BYTES_ARGS(name));
    }
    return true;
}

/* The word NULL may be someone's name, so it counts only where it stands among numbers or dates. */
static void choose_null(struct typing *typing)
{
    struct profile *profile = typing->profile;
    const char *given = typing->sniffer->options->null_text;
    unsigned seen = given ? 1 : 0;
    for (size_t i = 0; i < profile->count; i++)
        seen |=
            profile->columns[i].markers & (profile->columns[i].guesses && profile->columns[i].values > 0 ? ~0U : 1U);
    unsigned marker = seen & -seen;
    typing->sniffer->config.null_text = given ? given : marker ? null_markers[__builtin_ctz(marker)] : "";
    for (size_t i = 0; i < profile->count; i++)
        if (profile->columns[i].markers & ~marker || profile->columns[i].values == 0)
            profile->columns[i].guesses = 0;
}

static void gather_proof(struct typing *typing)
{
    const char *decimal = typing->sniffer->options->decimal;
    unsigned given = !decimal ? 0 : strcmp(decimal, "comma") == 0 ? GUESS_COMMA : GUESS_POINT;
    typing->decimal_marks = given;
    for (size_t i = 0; i < typing->profile->count; i++) {
        struct column_evidence *column = &typing->profile->columns[i];
        column->guesses &= given ? ~(NUMBERS ^ given) : ~0U;
        unsigned marks = column->guesses & NUMBERS;
        if (marks && marks != NUMBERS && column->numbers[marks == GUESS_COMMA].fraction)
            typing->decimal_marks |= marks;
        if ((column->guesses & GUESS_PATTERN) && __builtin_popcountll(column->forms) == 1)
            typing->date_orders |= 1U << typing->profile->forms.orders[__builtin_ctzll(column->forms)];
    }
    typing->date_orders &= ~(1U << ORDER_EITHER);
}

static bool ask(const struct typing *typing, size_t index, const char *question, struct err *err)
{
    const struct witness *ambiguous = &typing->profile->columns[index].ambiguous;
    return err_set(err, ERR_CONFIG, "%s line %" PRIu64 ": %s in the column %s %s, or --text %s to keep it as it is",
                   typing->sniffer->name, ambiguous->line, ambiguous->text, typing->names[index], question,
                   typing->names[index]);
}

/* Leaves digits to spare, so that a later file fits the same table. The steps are the limits of SQLite, Parquet and
 * MySQL. */
static void size_decimal(const struct number_evidence *numbers, struct choice *choice)
{
    static const int steps[] = {15, 38, 65};
    choice->type = "decimal";
    for (size_t i = 0; i < COUNT_OF(steps) && choice->precision == 0 && numbers->scale <= MAX_SCALE; i++)
        if (numbers->whole_digits + numbers->scale <= steps[i])
            *choice = (struct choice){"decimal", .precision = steps[i], .scale = (int)numbers->scale,
                                      .numbers = choice->numbers};
}

static bool choose_number(const struct typing *typing, size_t index, struct choice *choice, struct err *err)
{
    const struct column_evidence *column = &typing->profile->columns[index];
    const char *delimiter = typing->sniffer->config.delimiter;
    unsigned mark = column->guesses & NUMBERS, proven = typing->decimal_marks;
    if (mark == NUMBERS && column->ambiguous.line > 0) {
        bool plain = column->numbers[0].group.size == 0 && strcmp(delimiter, ";") != 0;
        /* Between commas, "1,2" may well be a list, which does not make 1.250 a thousand times as much. */
        bool weak = proven == GUESS_COMMA && strcmp(delimiter, ",") == 0;
        mark = weak ? 0 : proven == GUESS_POINT || proven == GUESS_COMMA ? proven : plain ? GUESS_POINT : 0;
        if (!mark)
            return ask(typing, index, "may have thousands or a fraction; give --decimal point or --decimal comma", err);
    }
    const struct number_evidence *numbers = &column->numbers[mark == GUESS_COMMA];
    /* 192.168.100.200, 101,102,103 and 555 123 456 are not numbers, and beside 1.5 nor is "1,2". */
    bool usual_group = bytes_is(numbers->group, ",") || bytes_is(numbers->group, ".");
    if ((numbers->group.size > 0 && !numbers->fraction && !(usual_group && (proven & mark))) ||
        (mark == GUESS_COMMA && proven == NUMBERS && strcmp(delimiter, ",") == 0))
        return true;
    if (numbers->group.size > 0 || (mark == GUESS_COMMA && numbers->fraction))
        choice->numbers = (struct number_style){mark == GUESS_COMMA ? ',' : '.', numbers->group};
    if (numbers->fraction || numbers->beyond_64_bits)
        size_decimal(numbers, choice);
    else
        choice->type = "long";
    return true;
}

static void choose_datetime(const struct column_evidence *column, struct choice *choice)
{
    choice->type = column->shapes == 1U << TYPE_DATE      ? "day"
                   : column->shapes == 1U << TYPE_TIME    ? "time"
                   : column->shapes == 1U << TYPE_INSTANT ? "instant"
                                                          : "timestamp";
    choice->scale = column->shapes == 1U << TYPE_DATE ? 0 : SECOND_DIGITS;
}

static bool choose_pattern(const struct typing *typing, size_t index, struct choice *choice, struct err *err)
{
    const struct column_evidence *column = &typing->profile->columns[index];
    const struct date_forms *forms = &typing->profile->forms;
    uint64_t left = column->forms;
    if (__builtin_popcountll(left) > 1 && column->ambiguous.line > 0) {
        while (left && typing->date_orders != 1U << forms->orders[__builtin_ctzll(left)])
            left &= left - 1;
        if (!left)
            return ask(typing, index, "may have the day or the month first; give --dates dmy or --dates mdy", err);
    }
    choice->format = date_pattern_text(forms->patterns[__builtin_ctzll(left)]);
    choose_datetime(column, choice);
    return true;
}

static bool choose_type(const struct typing *typing, size_t index, struct choice *choice, struct err *err)
{
    const struct column_evidence *column = &typing->profile->columns[index];
    *choice = (struct choice){.type = "string"};
    if (column->guesses & GUESS_PATTERN)
        return choose_pattern(typing, index, choice, err);
    if (column->guesses & NUMBERS)
        return choose_number(typing, index, choice, err);
    if (column->guesses & GUESS_ISO)
        choose_datetime(column, choice);
    else if (column->guesses & GUESS_BOOL)
        choice->type = "boolean";
    return true;
}

static void write_column(const struct typing *typing, size_t index, const struct choice *choice,
                         struct json_writer *json)
{
    const struct column_evidence *column = &typing->profile->columns[index];
    json_begin_object(json, NULL);
    json_put_uint(json, "index", index);
    json_put_string(json, "name", typing->names[index]);
    json_put_string(json, "type", choice->type);
    if (choice->format && *choice->format)
        json_put_string(json, "format", choice->format);
    if (choice->precision > 0)
        json_put_int(json, "precision", choice->precision);
    if (choice->precision > 0 || choice->scale > 0)
        json_put_int(json, "scale", choice->scale);
    if (choice->numbers.point == ',')
        json_put_string(json, "decimalSeparator", ",");
    if (choice->numbers.group.size > 0)
        json_put_bytes(json, "groupSeparator", choice->numbers.group);
    bool blanks = column->blanks && *typing->sniffer->config.null_text;
    if (strcmp(choice->type, "string") != 0 && (column->padding || blanks))
        json_put_bool(json, "trim", true);
    json_end_object(json);
}

static void describe_column(const char *name, const struct choice *choice, struct buf *out)
{
    buf_printf(out, "%s%s %s", out->size > 0 ? ", " : "", name, choice->type);
    if (choice->precision > 0)
        buf_printf(out, "(%d,%d)", choice->precision, choice->scale);
    if (choice->format)
        buf_printf(out, " as %s", choice->format);
    if (choice->numbers.point)
        buf_printf(out, " as 1%.*s234%c5",
                   BYTES_ARGS(choice->numbers.group.size > 0 ? choice->numbers.group : bytes_of("")),
                   choice->numbers.point);
}

static bool find_fractions(const struct typing *typing, struct err *err)
{
    for (size_t i = 0; i < typing->profile->count; i++) {
        struct choice choice;
        if (!choose_type(typing, i, &choice, err))
            return false;
        if (strcmp(choice.type, "decimal") == 0)
            typing->profile->columns[i].point = choice.numbers.point == ',' ? ',' : '.';
    }
    return true;
}

bool sniff_types(struct sniffer *sniffer, struct profile *profile, struct buf *columns, struct buf *summary,
                 struct err *err)
{
    struct typing typing = {.sniffer = sniffer, .profile = profile};
    if (!choose_names(&typing, err))
        return false;
    choose_null(&typing);
    if (!keep_as_text(&typing, err))
        return false;
    gather_proof(&typing);
    if (!find_fractions(&typing, err) || !sniff_spellings(sniffer, profile, err))
        return false;
    struct json_writer json = json_compact(columns);
    json_begin_array(&json, NULL);
    for (size_t i = 0; i < profile->count; i++) {
        struct choice choice;
        if (!choose_type(&typing, i, &choice, err))
            return false;
        write_column(&typing, i, &choice, &json);
        describe_column(typing.names[i], &choice, summary);
        const struct witness *counterexample = &profile->columns[i].counterexample;
        if (counterexample->line > 0)
            log_info("%s: the column %s is text, because line %" PRIu64 " has %s", sniffer->name, typing.names[i],
                     counterexample->line, counterexample->text);
    }
    json_end_array(&json);
    return true;
}
