#include "change/rows.h"

#include "base/json/write.h"
#include "change/decode/declared.h"
#include "change/decode/infer.h"
#include "change/merges.h"

struct filling {
    const struct routing *routing;
    struct change_source *source;
    const struct change *change;
    const struct schema *schema;
    struct batch *batch;
    size_t row;
    struct arena *scratch;
    struct err *err;
};

static bool compute(const struct filling *filling, const struct column_rule *rule, struct value *value)
{
    if (!rule || !rule->expr || value->type == TYPE_NULL)
        return true;
    for (size_t i = 0; i < expr_name_count(rule->expr); i++)
        if (strcasecmp(expr_name(rule->expr, i), rule->source) == 0)
            rule->inputs[i] = *value;
    return expr_evaluate(rule->expr, rule->inputs, filling->scratch, value, filling->err);
}

/* Takes the encoding from the job, else from the message, else by inference, and returns as encoding_infer does. The
 * target's type says nothing about a value that an expression has yet to compute from. */
static inline __attribute__((always_inline)) const char *
choose_encoding(const struct filling *filling, const struct image *image, const struct json *member,
                const struct source_column *column, struct value_encoding *encoding)
{
    static const struct field untyped = {.name = ""};
    const struct column_rule *rule = column->rule;
    *encoding = rule ? rule->encoding : (struct value_encoding){0};
    if (!encoding->kind && image->types && member->kind != JSON_NULL)
        *encoding = encoding_declared(image, member->key, (size_t)(member - image->values->items));
    /* Kafka Connect's schema for GoldenGate calls bytes a string. */
    if (filling->change->format == FORMAT_OGG && encoding->type == TYPE_TEXT)
        encoding->kind = ENCODING_UNKNOWN;
    if (encoding->kind)
        return NULL;
    return encoding_infer(filling->change, member,
                          rule && rule->expr ? &untyped : &filling->schema->fields[column->field], encoding);
}

/* False for Debezium's placeholder. */
static inline bool has_value(const struct routing *routing, const struct change_source *source,
                             const struct change *change, const struct json *member, size_t field)
{
    return change->format != FORMAT_DEBEZIUM || member->kind < JSON_STRING ||
           (member->kind == JSON_STRING && member->text.size < routing->placeholder.text.size) ||
           !placeholder_matches(&routing->placeholder, member, source->table->schema.fields[field].type == TYPE_BYTES);
}

/* Fails, and names all ambiguous columns of the row, so that one edit of the job declares them all. */
static __attribute__((cold)) bool ask_for_types(const struct filling *filling, const struct image *image)
{
    struct change_source *source = filling->source;
    const struct rule *rule = source->target->rule;
    AUTO_BUF types = {0};
    for (size_t i = 0; i < image->values->count; i++) {
        const struct json *member = &image->values->items[i];
        const struct source_column *column = source_column_named(source, member->key);
        struct value_encoding encoding;
        if (column->field == NO_FIELD || !has_value(filling->routing, source, filling->change, member, column->field))
            continue;
        const char *choices = choose_encoding(filling, image, member, column, &encoding);
        if (!choices)
            continue;
        buf_add_text(&types, types.size > 0 ? ", " : "");
        json_write_string(&types, member->key);
        buf_printf(&types, ": \"%s\"", choices);
    }
    AUTO_BUF advice = {0};
    if (is_blank(rule->config->source))
        buf_printf(&advice,
                   "begin `tables` with {\"source\": \"%s\", \"types\": {%s}}, and end it with {} for all others",
                   source->name, buf_text(&types));
    else
        buf_printf(&advice, "give %s \"types\": {%s}", rule->path, buf_text(&types));
    return err_set(
        filling->err, ERR_FATAL,
        "the message has no schema, so it does not say the scale, unit or encoding of some columns of %s. Choose "
        "each as the source's column has it, and %s",
        source->name, buf_text(&advice));
}

static inline bool read_value(const struct filling *filling, const struct image *image, const struct json *member,
                              const struct source_column *column, struct value *value)
{
    const struct column_rule *rule = column->rule;
    const struct field *field = &filling->schema->fields[column->field];
    struct value_encoding encoding;
    if (choose_encoding(filling, image, member, column, &encoding))
        return ask_for_types(filling, image);
    if (!encoding_decode(encoding, member, filling->scratch, value, filling->err) || !compute(filling, rule, value))
        return false;
    /* A target that knows no types learns only from the value that it must be compared as JSON. */
    if (encoding.type == TYPE_JSON && field->type == TYPE_NULL && value->type == TYPE_TEXT && !(rule && rule->expr))
        value->type = TYPE_JSON;
    return encoding_normalize(field, filling->scratch, value, filling->err);
}

/* Stores a value. If it could not be `read`, rejects the row and stores the message's own text, for the reject file. */
static inline bool store(const struct filling *filling, bool read, struct column *column, size_t field,
                         struct value value, struct bytes written)
{
    if (!read) {
        if (filling->err->kind != ERR_DIRTY_ROW)
            return false;
        batch_reject(filling->batch, filling->row, (int)field, "%s", filling->err->text);
        value = (struct value){TYPE_TEXT, {.bytes = written}};
    }
    if (type_holds_bytes(value.type))
        return batch_set_bytes(filling->batch, column, filling->row, value.type, value.as.bytes) ||
               err_no_memory(filling->err);
    column_set(column, filling->row, value);
    return true;
}

static inline bool store_member(const struct filling *filling, const struct image *image, const struct json *member,
                                const struct source_column *column, struct column *into)
{
    struct value value = {.type = TYPE_NULL};
    bool read = read_value(filling, image, member, column, &value);
    return store(filling, read, into, column->field, value, member->text);
}

bool change_has_placeholder(const struct routing *routing, struct change_source *source, const struct change *change)
{
    for (size_t i = 0; change->row.values && i < change->row.values->count; i++) {
        const struct json *member = &change->row.values->items[i];
        size_t field = source_column_named(source, member->key)->field;
        if (field != NO_FIELD && !has_value(routing, source, change, member, field))
            return true;
    }
    return false;
}

static bool fill_new_values(const struct filling *filling)
{
    const struct change *change = filling->change;
    struct batch *batch = filling->batch;
    for (size_t i = 0; change->row.values && i < change->row.values->count; i++) {
        const struct json *member = &change->row.values->items[i];
        const struct source_column *column = source_column_named(filling->source, member->key);
        if (column->field == NO_FIELD ||
            (change->operation == ROW_DELETE && !schema_is_key(filling->schema, column->field)))
            continue;
        if (!has_value(filling->routing, filling->source, change, member, column->field)) {
            if (change->operation == ROW_INSERT)
                batch_reject(batch, filling->row, (int)column->field,
                             "a new row has Debezium's placeholder for this value, and the delete of its old key did "
                             "not come just before it; give the source table REPLICA IDENTITY FULL");
            continue;
        }
        batch->changes.present[column->field][filling->row] = 1;
        if (!store_member(filling, &change->row, member, column, &batch->columns[column->field]))
            return false;
    }
    for (size_t part = 0; part < 3; part++) {
        const struct source_column *column = &filling->source->name_columns[part];
        if (column->field == NO_FIELD)
            continue;
        struct bytes name = filling->source->names[filling->source->names[part].size > 0 ? part : 0];
        struct value value = {TYPE_TEXT, {.bytes = name}};
        bool read = compute(filling, column->rule, &value);
        batch->changes.present[column->field][filling->row] = 1;
        if (!store(filling, read, &batch->columns[column->field], column->field, value, name))
            return false;
    }
    return true;
}

/* Maxwell can leave NULLs out of the new row. One that an update has just made is still in the old row. */
static void fill_nulls(const struct filling *filling, bool all)
{
    const struct json *old = filling->change->old.values;
    uint8_t **present = filling->batch->changes.present;
    for (size_t i = 0; old && i < old->count; i++) {
        size_t field = source_column_named(filling->source, old->items[i].key)->field;
        if (field != NO_FIELD)
            present[field][filling->row] = 1;
    }
    const struct rule *rule = filling->source->target->rule;
    for (size_t field = 0; all && field < filling->schema->count; field++)
        present[field][filling->row] |= rule_may_give_null(rule, &filling->schema->fields[field]);
}

/* A key column is in the new row, the old one or both. The row's key changes where the two differ. */
static bool fill_old_key(const struct filling *filling)
{
    const struct change *change = filling->change;
    const struct schema *schema = filling->schema;
    struct batch *batch = filling->batch;
    size_t row = filling->row;
    bool moves = filling->source->table->keyless;
    for (size_t k = 0; k < schema->key_count; k++)
        column_set(&batch->changes.old_key[k], row, column_get(&batch->columns[schema->key[k]], row));
    for (size_t i = 0; change->old.values && i < change->old.values->count; i++) {
        const struct json *member = &change->old.values->items[i];
        const struct source_column *column = source_column_named(filling->source, member->key);
        size_t k = 0;
        while (k < schema->key_count && schema->key[k] != column->field)
            k++;
        if (k == schema->key_count || !has_value(filling->routing, filling->source, change, member, column->field))
            continue;
        const struct json *now = image_member(change->row.values, member->key, i);
        if (now && now->kind == member->kind && now->kind < JSON_ARRAY && bytes_equal(now->text, member->text))
            continue;
        if (!store_member(filling, &change->old, member, column, &batch->changes.old_key[k]))
            return false;
        if (batch->changes.present[column->field][row])
            moves = true;
        else
            column_set(&batch->columns[column->field], row, column_get(&batch->changes.old_key[k], row));
        batch->changes.present[column->field][row] = 1;
    }
    if (moves)
        batch->changes.operations[row] = ROW_REKEY;
    for (size_t k = 0; !moves && k < schema->key_count; k++)
        batch->changes.old_key[k].types[row] = TYPE_NULL;
    return true;
}

/* Part of a key would find many rows, and NULL finds none. */
static void check_key(const struct filling *filling)
{
    const struct schema *schema = filling->schema;
    struct batch *batch = filling->batch;
    size_t row = filling->row;
    bool keyless = filling->source->table->keyless;
    if (keyless && filling->change->operation == ROW_INSERT)
        return;
    if (schema->key_count == 0)
        batch_reject(batch, row, NO_COLUMN, "the table has no key; name one in primaryKey");
    for (size_t k = 0; k < schema->key_count; k++) {
        size_t field = schema->key[k];
        bool moves = batch->changes.operations[row] == ROW_REKEY;
        if (!batch->changes.present[field][row])
            batch_reject(batch, row, (int)field, "%s",
                         keyless ? "the table has no key, so a change must have every column; primaryKey can name one"
                                 : "the change lacks this column of the key; primaryKey can name another key");
        else if (!keyless && (batch->columns[field].types[row] == TYPE_NULL ||
                              (moves && batch->changes.old_key[k].types[row] == TYPE_NULL)))
            batch_reject(batch, row, (int)field, "the key is NULL, which finds no row");
    }
}

/* A target that takes any column learns its columns from the messages, which here leave out the NULLs that tell rows
 * apart. */
static void check_columns_are_known(const struct filling *filling)
{
    const struct change_source *source = filling->source;
    if (source->table->keyless && source->table->takes_any_column && !source->target->rule->lists_columns &&
        filling->change->operation != ROW_INSERT)
        batch_reject(filling->batch, filling->row, NO_COLUMN,
                     "with absentIsNull a row without a key cannot be told from others; name a key in primaryKey, or "
                     "list all of %s in columns",
                     source->table->name);
}

static void check_truncate(const struct filling *filling)
{
    const struct routing *routing = filling->routing;
    const struct change_source *source = filling->source;
    int rule = source->target->rule->config->truncate;
    if (rule == TRUNCATE_IGNORE)
        batch_filter(filling->batch, filling->row);
    else if (rule == TRUNCATE_IF_SAFE && !merges_tells_apart(routing, source) && merges_has_others(routing, source))
        batch_reject(filling->batch, filling->row, NO_COLUMN,
                     "truncating %s would also remove the rows that other source tables have in %s; keep $database and "
                     "$table in columns, or set the table's \"truncate\" to \"apply\" or \"ignore\"",
                     source->name, source->table->name);
}

bool change_fill_row(const struct routing *routing, struct change_source *source, const struct change *change,
                     struct batch *batch, size_t row, struct arena *scratch, struct err *err)
{
    const struct filling filling = {routing, source, change, batch->schema, batch, row, scratch, err};
    batch->changes.operations[row] = (uint8_t)change->operation;
    if (!fill_new_values(&filling))
        return false;
    if (change->operation == ROW_TRUNCATE) {
        check_truncate(&filling);
        return true;
    }
    if (change->format == FORMAT_MAXWELL && (change->operation != ROW_DELETE || source->table->keyless))
        fill_nulls(&filling, routing->absent_is_null);
    if (routing_fills_nulls(routing, change))
        check_columns_are_known(&filling);
    if (change->operation == ROW_UPDATE && !fill_old_key(&filling))
        return false;
    check_key(&filling);
    return true;
}
