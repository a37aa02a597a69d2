#include "format/columns/picks.h"

#include "job/config/options.h"

struct pick_config {
    int type;
    const char *index, *value, *name, *format;
};

/* DataX's words, and Hive's, which its users often write. */
static const char *const type_words[] = {"string", "long",  "double",  "boolean",   "date",   "bytes", "int",
                                         "bigint", "float", "decimal", "timestamp", "binary", NULL};
static const enum type types[] = {TYPE_TEXT, TYPE_INT, TYPE_DECIMAL, TYPE_BOOL,    TYPE_TIMESTAMP, TYPE_BYTES,
                                  TYPE_INT,  TYPE_INT, TYPE_DECIMAL, TYPE_DECIMAL, TYPE_TIMESTAMP, TYPE_BYTES};

#define FIELD(member) .offset = offsetof(struct pick_config, member)
static const struct opt pick_options[] = {
    {.name = "type", .type = OPT_CHOICE, FIELD(type), .choices = type_words},
    {.name = "index", .type = OPT_STRING, FIELD(index)},
    {.name = "value", .type = OPT_STRING, FIELD(value)},
    {.name = "name", .type = OPT_STRING, FIELD(name)},
    {.name = "format", .alias = "dateFormat", .type = OPT_STRING, FIELD(format)},
    {0},
};

static bool plan_pick(const struct picks *picks, const struct pick_config *config, struct arena *arena,
                      struct pick *pick, struct err *err)
{
    struct text_column *column = &pick->column;
    column->type = config->type < 0 ? TYPE_NULL : types[config->type];
    column->name = text_or(config->name, NULL);
    pick->index = text_or(config->index, NULL);
    if (column->type == TYPE_TIMESTAMP && !is_blank(config->format) &&
        !(column->pattern = date_pattern_compile(arena, config->format, picks->rules->locale, err)))
        return false;
    if (pick->index && config->value)
        return err_set(err, ERR_CONFIG, "give \"index\" or \"value\", not both");
    if (!config->value) {
        column->source = pick->index ? FROM_INDEX : FROM_HEADER;
        return pick->index || column->name || err_set(err, ERR_CONFIG, "give \"index\", \"name\" or \"value\"");
    }
    column->source = FROM_CONSTANT;
    return (picks->null_text && strcmp(config->value, picks->null_text) == 0) ||
           text_column_convert(column, bytes_of(config->value), picks->rules, arena, &column->constant, err);
}

bool picks_parse(const struct text_read_config *config, const struct host *host, struct arena *arena,
                 struct picks *picks, struct err *err)
{
    *picks = (struct picks){.null_text = config->null_text, .rules = host->rules};
    const struct json *list = config->columns;
    if (text_columns_are_all(list))
        return true;
    if (list->kind != JSON_ARRAY)
        return host_refuse(host, "column", err, "expected [\"*\"], or a list of names or objects");
    if (!(picks->items = ARENA_NEW(arena, struct pick, list->count)))
        return err_no_memory(err);
    for (; picks->count < list->count; picks->count++) {
        const struct json *item = &list->items[picks->count];
        struct pick *pick = &picks->items[picks->count];
        struct pick_config entry = {.type = -1};
        if (!(pick->path = arena_printf(arena, "%s.column[%zu]", host->path, picks->count)))
            return err_no_memory(err);
        if (item->kind == JSON_STRING)
            entry.name = item->text.data;
        else if (!options_fill(pick_options, item, &entry, pick->path, arena, err))
            return false;
        if (!plan_pick(picks, &entry, arena, pick, err)) {
            err->kind = ERR_CONFIG;
            return err_wrap(err, "%s", pick->path);
        }
    }
    return true;
}

bool pick_keeps(const struct pick *pick, enum type type)
{
    switch (pick->column.type) {
    case TYPE_NULL:
        return true;
    case TYPE_INT:
        return type == TYPE_INT || type == TYPE_UINT;
    case TYPE_DECIMAL:
        return type_is_number(type);
    case TYPE_TIMESTAMP:
        return type >= TYPE_DATE && type <= TYPE_INSTANT;
    default:
        return type == pick->column.type;
    }
}

static bool convert(const struct picks *picks, const struct pick *pick, const struct field *field, struct batch *batch,
                    struct buf *scratch, struct value *value, struct err *err)
{
    if (value->type == TYPE_BOOL && type_is_number(pick->column.type)) {
        value->type = TYPE_INT;
        return true;
    }
    struct bytes text = value->as.bytes;
    if (value->type == TYPE_BYTES || !type_holds_bytes(value->type)) {
        scratch->size = 0;
        if (!value_format(scratch, *value, field, picks->rules, err) ||
            !(text.data = buf_keep(scratch, &batch->arena, err)))
            return false;
        text.size = scratch->size;
    }
    /* Only JSON, which has no bytes, spells them in Base64. */
    if (field && pick->column.type == TYPE_BYTES)
        *value = (struct value){TYPE_BYTES, {.bytes = text}};
    else
        return text_column_convert(&pick->column, text, picks->rules, &batch->arena, value, err);
    return true;
}

bool picks_apply(const struct picks *picks, size_t index, const struct field *field, struct batch *batch,
                 struct err *err)
{
    static const struct pick as_it_is;
    const struct pick *pick = picks->count > 0 ? &picks->items[index] : &as_it_is;
    struct column *column = &batch->columns[index];
    if (pick->column.source == FROM_CONSTANT) {
        for (size_t row = 0; row < batch->rows; row++)
            column_set(column, row, pick->column.constant);
        return true;
    }
    if (!picks->null_text && (field ? pick_keeps(pick, field->type) : pick->column.type == TYPE_NULL))
        return true;
    AUTO_BUF scratch = {0};
    for (size_t row = 0; row < batch->rows; row++) {
        struct value value = column_get(column, row);
        if ((value.type == TYPE_TEXT || value.type == TYPE_BYTES) && picks->null_text &&
            bytes_is(value.as.bytes, picks->null_text))
            column->types[row] = TYPE_NULL;
        if (column->types[row] == TYPE_NULL || pick_keeps(pick, value.type) || batch->fates[row] != ROW_KEPT)
            continue;
        if (convert(picks, pick, field, batch, &scratch, &value, err))
            column_set(column, row, value);
        else if (err->kind == ERR_DIRTY_ROW)
            batch_reject(batch, row, (int)index, "%s", err->text);
        else
            return false;
    }
    return true;
}
