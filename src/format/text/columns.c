#include "format/text/columns.h"

#include <openssl/evp.h>

#include "format/text/quick.h"
#include "job/options.h"

struct column_config {
    int type;
    int64_t index;
    const char *value, *name, *format;
};

static const char *const type_words[] = {"string", "long", "double", "boolean", "date", "bytes", NULL};
static const enum type types[] = {TYPE_TEXT, TYPE_INT, TYPE_DECIMAL, TYPE_BOOL, TYPE_TIMESTAMP, TYPE_BYTES};

#define FIELD(member) .offset = offsetof(struct column_config, member)
static const struct opt column_options[] = {
    {.name = "type", .type = OPT_CHOICE, FIELD(type), .choices = type_words, .flags = OPT_REQUIRED},
    {.name = "index", .type = OPT_INT, FIELD(index), .max = MOST_FIELDS - 1},
    {.name = "value", .type = OPT_STRING, FIELD(value)},
    {.name = "name", .type = OPT_STRING, FIELD(name)},
    {.name = "format", .alias = "dateFormat", .type = OPT_STRING, FIELD(format)},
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

bool text_column_convert(const struct text_column *column, struct bytes text, const struct text_rules *rules,
                         struct arena *arena, struct value *value, struct err *err)
{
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

static bool plan_column(const struct text_layout *layout, const struct column_config *config, struct arena *arena,
                        struct text_column *column, struct err *err)
{
    const struct text_rules *rules = layout->host->rules;
    *column = (struct text_column){.type = types[config->type], .name = text_or(config->name, NULL)};
    if (column->type == TYPE_TIMESTAMP && !is_blank(config->format) &&
        !(column->pattern = date_pattern_compile(arena, config->format, rules->locale, err)))
        return false;
    if (column->type == TYPE_TIMESTAMP)
        column->date_sizes = iso_sizes(column->pattern, rules);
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
        struct column_config config = {.index = -1};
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
