#include "format/text/columns.h"

#include <openssl/evp.h>

#include "base/number/digits.h"
#include "format/text/quick.h"
#include "job/config/options.h"

struct column_config {
    int type;
    int64_t index, precision, scale;
    const char *value, *name, *format, *point, *group;
    bool trim;
};

enum { FIRST_EXACT_TYPE = 6, MAX_DIGITS = 1000, SECOND_DIGITS = 9 };
static const char *const type_words[] = {"string",  "long", "double", "boolean",   "date",    "bytes",
                                         "decimal", "day",  "time",   "timestamp", "instant", NULL};
static const enum type types[] = {TYPE_TEXT,    TYPE_INT,  TYPE_DECIMAL, TYPE_BOOL,      TYPE_TIMESTAMP, TYPE_BYTES,
                                  TYPE_DECIMAL, TYPE_DATE, TYPE_TIME,    TYPE_TIMESTAMP, TYPE_INSTANT};

#define FIELD(member) .offset = offsetof(struct column_config, member)
static const struct opt column_options[] = {
    {.name = "type", .type = OPT_CHOICE, FIELD(type), .choices = type_words, .flags = OPT_REQUIRED},
    {.name = "index", .type = OPT_INT, FIELD(index), .max = MAX_FIELDS - 1},
    {.name = "value", .type = OPT_STRING, FIELD(value)},
    {.name = "name", .type = OPT_STRING, FIELD(name)},
    {.name = "format", .alias = "dateFormat", .type = OPT_STRING, FIELD(format)},
    {.name = "precision", .type = OPT_INT, FIELD(precision), .min = 1, .max = MAX_DIGITS},
    {.name = "scale", .type = OPT_INT, FIELD(scale), .max = MAX_DIGITS},
    {.name = "decimalSeparator", .type = OPT_STRING, FIELD(point)},
    {.name = "groupSeparator", .type = OPT_STRING, FIELD(group)},
    {.name = "trim", .type = OPT_BOOL, FIELD(trim)},
    {0},
};

static bool parse_base64(struct bytes text, struct arena *arena, struct value *value, struct err *err)
{
    size_t size = text.size, digits = 0;
    while (size > 0 && text.size - size < 2 && text.data[size - 1] == '=')
        size--;
    for (const char *c = text.data; digits < size && ((is_word(*c) && *c != '_') || *c == '+' || *c == '/'); c++)
        digits++;
    char *bytes = arena_bytes(arena, text.size / 4 * 3);
    if (!bytes)
        return err_no_memory(err);
    if (digits < size || text.size % 4 != 0 ||
        EVP_DecodeBlock((unsigned char *)bytes, (const unsigned char *)text.data, (int)text.size) < 0)
        return err_set(err, ERR_DIRTY_ROW, "the text is not Base64");
    *value = (struct value){TYPE_BYTES, {.bytes = {bytes, size * 3 / 4}}};
    return true;
}

static bool refuse(struct bytes text, const char *fault, struct err *err)
{
    AUTO_BUF shown = {0};
    value_describe(&shown, (struct value){TYPE_TEXT, {.bytes = text}});
    return err_set(err, ERR_DIRTY_ROW, "%s %s", buf_text(&shown), fault);
}

static bool respell_number(const struct text_column *column, struct bytes *text, struct arena *arena, struct err *err)
{
    char *out = arena_bytes(arena, text->size);
    if (!out)
        return err_no_memory(err);
    return number_style_respell(column->numbers, text, out) ||
           refuse(*text, "is not a number with the column's decimalSeparator and groupSeparator", err);
}

static bool parse_exact_decimal(const struct text_column *column, struct bytes text, struct value *value,
                                struct err *err)
{
    struct decimal decimal;
    if (!decimal_parse(text, &decimal) || decimal.class != DECIMAL_FINITE)
        return refuse(text, "is not a number", err);
    if (column->precision > 0 && (decimal_whole_digits(&decimal) > column->precision - column->scale ||
                                  decimal_needed_scale(&decimal) > column->scale))
        return refuse(text, "has more digits than the column's precision and scale allow", err);
    *value = (struct value){TYPE_DECIMAL, {.bytes = text}};
    return true;
}

static bool parse_exact_time(const struct text_column *column, struct bytes text, const struct text_rules *rules,
                             struct value *value, struct err *err)
{
    if (!value_parse_datetime(text, column->pattern, rules, value, err))
        return false;
    const struct datetime *when = &value->as.datetime;
    if ((value->type == TYPE_INSTANT) != (column->type == TYPE_INSTANT))
        return refuse(text,
                      value->type == TYPE_INSTANT ? "has an offset, which only an instant holds"
                                                  : "has no offset, which an instant needs",
                      err);
    if (column->type == TYPE_DATE && datetime_nanos_of_day(when) != 0)
        return refuse(text, "has a time of day, which a day cannot hold", err);
    if (column->type == TYPE_TIME && (when->year != 1970 || when->month != 1 || when->day != 1))
        return refuse(text, "has a date, which a time cannot hold", err);
    if (when->nanos != 0 && when->nanos % powers_of_ten[SECOND_DIGITS - column->scale] != 0)
        return refuse(text, "has more digits than the column's scale allows", err);
    if (column->type == TYPE_TIME)
        value->as.integer = datetime_nanos_of_day(when);
    value->type = column->type;
    return true;
}

struct field text_column_field(const struct text_column *column)
{
    struct field field = {.type = column->constant.type != TYPE_NULL ? column->constant.type : column->type};
    if (column->exact && column->type == TYPE_DECIMAL)
        field.flags |= FIELD_FINITE;
    if (column->exact && column->type != TYPE_DATE && (column->type != TYPE_DECIMAL || column->precision > 0)) {
        field.flags |= FIELD_SCALED;
        field.precision = column->precision;
        field.scale = column->scale;
    }
    return field;
}

bool text_column_convert(const struct text_column *column, struct bytes text, const struct text_rules *rules,
                         struct arena *arena, struct value *value, struct err *err)
{
    if (column->trim && (text = bytes_trim(text)).size == 0) {
        *value = (struct value){TYPE_NULL, {0}};
        return true;
    }
    if (column->numbers.point && !respell_number(column, &text, arena, err))
        return false;
    if (column->exact)
        return column->type == TYPE_DECIMAL ? parse_exact_decimal(column, text, value, err)
                                            : parse_exact_time(column, text, rules, value, err);
    switch (column->type) {
    case TYPE_INT:
        return value_parse_integer(text, value, err);
    case TYPE_DECIMAL:
        return value_parse_decimal(text, value, err);
    case TYPE_BOOL:
        return value_parse_bool(text, value, err);
    case TYPE_TIMESTAMP:
        return value_parse_datetime(text, column->pattern, rules, value, err);
    case TYPE_BYTES:
        return parse_base64(text, arena, value, err);
    default:
        *value = (struct value){TYPE_TEXT, {.bytes = text}};
        return true;
    }
}

/* The sizes of ISO text that no pattern would refuse, or read in another way. */
static uint32_t iso_sizes(const struct date_pattern *pattern, const struct text_rules *rules)
{
    if (pattern) {
        const char *text = date_pattern_text(pattern);
        if (strcmp(text, "yyyy-MM-dd HH:mm:ss") == 0)
            return ISO_DATETIME_SIZES;
        if (strcmp(text, "yyyy-MM-dd HH:mm:ss.SSS") == 0)
            return ISO_MILLIS_SIZES;
        return strcmp(text, "yyyy-MM-dd") == 0 ? ISO_DATE_SIZES : 0;
    }
    bool defaults = !rules->datetime_pattern && !rules->date_pattern && !rules->time_pattern;
    for (size_t i = 0; i < rules->extra_pattern_count; i++)
        defaults = defaults && !strchr(date_pattern_text(rules->extra_patterns[i]), '-');
    return defaults ? ISO_DATE_SIZES | ISO_DATETIME_SIZES : 0;
}

static bool plan_digits(const struct column_config *config, struct text_column *column, struct err *err)
{
    bool decimal = column->exact && column->type == TYPE_DECIMAL;
    if (config->precision > 0 ? !decimal || config->scale > config->precision : decimal && config->scale >= 0)
        return err_set(err, ERR_CONFIG,
                       "only a decimal has a \"precision\", which its \"scale\" needs and may not exceed");
    if (!decimal && config->scale > (column->exact ? SECOND_DIGITS : -1))
        return err_set(err, ERR_CONFIG, "only a decimal has a \"scale\", or up to 9 a time, timestamp or instant");
    column->precision = (int)config->precision;
    column->scale = config->scale >= 0 ? (int)config->scale : decimal ? 0 : SECOND_DIGITS;
    if (!config->point && !config->group)
        return true;
    const char *point = text_or(config->point, "."), *group = text_or(config->group, "");
    if (!type_is_number(column->type))
        return err_set(err, ERR_CONFIG, "only a number has a \"decimalSeparator\" or a \"groupSeparator\"");
    if ((strcmp(point, ".") != 0 && strcmp(point, ",") != 0) || strchr(group, *point) ||
        strpbrk(group, "0123456789+-eE"))
        return err_set(err, ERR_CONFIG,
                       "\"decimalSeparator\" is a point or a comma, and \"groupSeparator\" no other part of a number");
    column->numbers = (struct number_style){*point, bytes_of(group)};
    return true;
}

static void plan_shortcuts(struct text_column *column, const struct text_rules *rules)
{
    bool plain = !column->numbers.point && !(column->type == TYPE_TEXT && column->trim);
    column->quick_type = plain && !(column->exact && column->type == TYPE_DECIMAL) ? column->type : TYPE_NULL;
    if (column->type == TYPE_TIMESTAMP || column->type == TYPE_DATE)
        column->date_sizes = iso_sizes(column->pattern, rules);
    if (column->type == TYPE_DATE)
        column->date_sizes &= ISO_DATE_SIZES;
    else if (column->exact && column->type == TYPE_TIMESTAMP)
        column->date_sizes &= (UINT32_C(1) << (ISO_FRACTION_OFFSET + column->scale + 1)) - 1;
}

static bool plan_column(const struct text_layout *layout, const struct column_config *config, struct arena *arena,
                        struct text_column *column, struct err *err)
{
    const struct text_rules *rules = layout->host->rules;
    *column = (struct text_column){.type = types[config->type],
                                   .name = text_or(config->name, NULL),
                                   .trim = config->trim,
                                   .exact = config->type >= FIRST_EXACT_TYPE};
    if (!plan_digits(config, column, err))
        return false;
    if ((type_holds_datetime(column->type) || column->type == TYPE_TIME) && !is_blank(config->format) &&
        !(column->pattern = date_pattern_compile(arena, config->format, rules->locale, err)))
        return false;
    plan_shortcuts(column, rules);
    if (config->index >= 0 && config->value)
        return err_set(err, ERR_CONFIG, "give \"index\" or \"value\", not both");
    if (config->index >= 0) {
        column->index = (size_t)config->index;
        return true;
    }
    if (config->value) {
        const char *null_text = layout->config->null_text;
        column->source = FROM_CONSTANT;
        column->index = SIZE_MAX;
        return (null_text && strcmp(config->value, null_text) == 0) ||
               text_column_convert(column, bytes_of(config->value), rules, arena, &column->constant, err);
    }
    column->source = FROM_HEADER;
    if (!column->name || !layout->config->skip_header)
        return err_set(err, ERR_CONFIG, "give \"index\", \"value\", or with skipHeader a \"name\" from the header");
    return true;
}

static bool is_star(const struct json *item)
{
    return item->kind == JSON_STRING && (bytes_is(item->text, "*") || bytes_is(item->text, "'*'"));
}

bool text_columns_are_all(const struct json *list)
{
    return !list || is_star(list) || (list->kind == JSON_ARRAY && list->count == 1 && is_star(list->items));
}

bool text_columns_parse(const struct text_layout *layout, struct arena *arena, struct text_columns *columns,
                        struct err *err)
{
    *columns = (struct text_columns){0};
    const struct json *list = layout->config->columns;
    if (text_columns_are_all(list))
        return true;
    if (list->kind != JSON_ARRAY)
        return host_refuse(layout->host, "column", err, "expected [\"*\"] or a list of objects");
    columns->items = ARENA_NEW(arena, struct text_column, list->count);
    if (!columns->items)
        return err_no_memory(err);
    for (; columns->count < list->count; columns->count++) {
        struct column_config config = {.index = -1, .scale = -1};
        const char *path = arena_printf(arena, "%s.column[%zu]", layout->host->path, columns->count);
        if (!path)
            return err_no_memory(err);
        if (!options_fill(column_options, &list->items[columns->count], &config, path, arena, err))
            return false;
        if (!plan_column(layout, &config, arena, &columns->items[columns->count], err)) {
            err->kind = ERR_CONFIG;
            return err_wrap(err, "%s", path);
        }
    }
    return true;
}
