#include "format/jsonl/shape.h"

#include "base/json/write.h"
#include "base/number/decimal.h"
#include "base/number/number.h"

enum { MAX_COLUMNS = 4096 };

static bool path_of_key(struct json_shape *shape, const char *name, struct json_column *column, struct err *err)
{
    struct json_step *step = ARENA_NEW(shape->arena, struct json_step, 1);
    if (!step || !name)
        return err_no_memory(err);
    *step = (struct json_step){STEP_KEY, .key = bytes_of(name)};
    *column = (struct json_column){name, .path = {step, 1, false}};
    return true;
}

static bool ends_like_another(const struct json_shape *shape, const struct pick *pick)
{
    for (const struct pick *other = shape->picks.items; other < shape->picks.items + shape->picks.count; other++)
        if (other != pick &&
            json_path_ends_alike(pick->column.name, other->column.name ? other->column.name : other->index))
            return true;
    return false;
}

static bool plan_column(struct json_shape *shape, const struct pick *pick, struct json_column *column, struct err *err)
{
    *column = (struct json_column){pick->column.name, .constant = pick->column.source == FROM_CONSTANT};
    const char *path = pick->index ? pick->index : json_path_is_meant(column->name) ? column->name : NULL;
    if (!path || column->constant)
        return column->constant || path_of_key(shape, pick->column.name, column, err);
    if (!json_path_parse(path, shape->arena, &column->path, err))
        return err_wrap(err, "%s%s", pick->path, pick->index ? ".index" : "");
    if (!pick->index) {
        column->name = json_path_name(&column->path, ends_like_another(shape, pick), shape->arena);
        return column->name || err_no_memory(err);
    }
    struct json_step *last = column->path.count > 0 ? &column->path.steps[column->path.count - 1] : NULL;
    if (last && int_parse(bytes_of(pick->index), &last->index))
        last->kind = STEP_INDEX;
    if (!column->name && last && last->kind == STEP_KEY &&
        !(column->name = arena_copy(shape->arena, last->key.data, last->key.size)))
        return err_no_memory(err);
    return true;
}

bool json_shape_init(struct json_shape *shape, const struct text_read_config *config, const struct host *host,
                     struct arena *arena, struct err *err)
{
    *shape = (struct json_shape){.arena = arena};
    if (!picks_parse(config, host, arena, &shape->picks, err))
        return false;
    if (!(shape->columns = ARENA_NEW(arena, struct json_column, shape->picks.count)))
        return err_no_memory(err);
    for (; shape->count < shape->picks.count; shape->count++)
        if (!plan_column(shape, &shape->picks.items[shape->count], &shape->columns[shape->count], err))
            return false;
    return true;
}

/* Keys mostly come in one order, so the search starts at `guess`. `shape->count` if it is none. */
static size_t column_of_key(const struct json_shape *shape, struct bytes key, size_t guess)
{
    for (size_t tried = 0; tried < shape->count; tried++, guess++) {
        guess = guess < shape->count ? guess : 0;
        if (bytes_equal(shape->columns[guess].path.steps->key, key))
            return guess;
    }
    return shape->count;
}

bool json_shape_find(const struct json_shape *shape, const struct json *document, struct arena *arena,
                     struct json *values, struct err *err)
{
    for (size_t i = 0; i < shape->count; i++) {
        values[i].kind = JSON_NULL;
        if (shape->picks.count > 0 && !shape->columns[i].constant &&
            !json_path_find(&shape->columns[i].path, document, arena, &values[i]))
            return err_no_memory(err);
    }
    if (shape->picks.count > 0)
        return document->kind >= JSON_ARRAY || shape->columns->path.count == 0 ||
               err_set(err, ERR_DIRTY_ROW, "the record is neither a JSON object nor an array");
    if (document->kind != JSON_OBJECT)
        return err_set(err, ERR_DIRTY_ROW, "the record is not a JSON object");
    for (size_t i = 0, column = 0; i < document->count; i++, column++) {
        const struct json *member = &document->items[i];
        if ((column = column_of_key(shape, member->key, column)) < shape->count)
            values[column] = *member;
        else if (member->kind != JSON_NULL)
            return err_set(err, ERR_DIRTY_ROW,
                           "the key \"%.100s\" is not among those of the first records; set mergeSchema, or list the "
                           "keys that you want in column",
                           member->key.data);
    }
    return true;
}

bool json_shape_learn_keys(struct json_shape *shape, const struct json *document, struct err *err)
{
    for (size_t i = 0; shape->picks.count == 0 && document->kind == JSON_OBJECT && i < document->count; i++) {
        struct bytes key = document->items[i].key;
        if (column_of_key(shape, key, i) < shape->count || memchr(key.data, 0, key.size))
            continue;
        if (shape->count == MAX_COLUMNS)
            return err_set(err, ERR_FATAL, "the records have more than %d keys; list those that you want in column",
                           MAX_COLUMNS);
        if (!(shape->columns = arena_grow(shape->arena, shape->columns, shape->count, sizeof *shape->columns)))
            return err_no_memory(err);
        if (!path_of_key(shape, arena_string(shape->arena, key.data), &shape->columns[shape->count++], err))
            return false;
    }
    return true;
}

/* A number with a fraction or beyond 64 bits keeps its digits, as text if no decimal has its exponent. */
static struct value value_of(const struct json *json)
{
    struct value value = {TYPE_NULL, {.bytes = json->text}};
    union cell number;
    struct decimal decimal;
    if (json->kind == JSON_BOOL)
        value = (struct value){TYPE_BOOL, {.integer = *json->text.data == 't'}};
    else if (json->kind == JSON_NUMBER && int_parse(json->text, &number.integer))
        value = (struct value){TYPE_INT, {.integer = number.integer}};
    else if (json->kind == JSON_NUMBER && uint_parse(json->text, &number.natural))
        value = (struct value){TYPE_UINT, {.natural = number.natural}};
    else if (json->kind == JSON_NUMBER)
        value.type = decimal_parse(json->text, &decimal) ? TYPE_DECIMAL : TYPE_TEXT;
    else if (json->kind != JSON_NULL)
        value.type = json->kind == JSON_STRING ? TYPE_TEXT : TYPE_JSON;
    return value;
}

void json_shape_learn_type(struct json_shape *shape, size_t column, const struct json *value)
{
    enum type *seen = &shape->columns[column].seen, type = value_of(value).type;
    if (type != TYPE_NULL && type != *seen)
        *seen = *seen == TYPE_NULL ? type : type_is_number(type) && type_is_number(*seen) ? TYPE_DECIMAL : TYPE_TEXT;
}

bool json_shape_schema(const struct json_shape *shape, struct schema *schema, struct err *err)
{
    *schema =
        (struct schema){ARENA_NEW(shape->arena, struct field, shape->count), shape->count, .named = shape->count > 0};
    if (!schema->fields)
        return err_no_memory(err);
    for (size_t i = 0; i < shape->count; i++) {
        const struct json_column *column = &shape->columns[i];
        const struct text_column *asked =
            shape->picks.count > 0 ? &shape->picks.items[i].column : &(struct text_column){0};
        struct field *field = &schema->fields[i];
        field->type = asked->constant.type != TYPE_NULL ? asked->constant.type : asked->type;
        if (field->type == TYPE_NULL)
            *field = (struct field){.type = column->seen, .flags = FIELD_LOOSE};
        schema->named = schema->named && column->name;
        if (!(field->name = column->name ? column->name : arena_printf(shape->arena, "c%zu", i)))
            return err_no_memory(err);
    }
    return true;
}

bool json_set_value(struct batch *batch, size_t row, size_t column, const struct json *value, struct buf *scratch)
{
    struct value made = value->kind == JSON_NULL ? (struct value){0} : value_of(value);
    if (made.type == TYPE_JSON) {
        buf_clear(scratch);
        json_write(scratch, value, 0);
        made.as.bytes = buf_bytes(scratch);
    }
    if (type_holds_bytes(made.type))
        return !scratch->failed && batch_set_bytes(batch, &batch->columns[column], row, made.type, made.as.bytes);
    column_set(&batch->columns[column], row, made);
    return true;
}
