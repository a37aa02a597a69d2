#include "change/lookup.h"

#include "base/bytes.h"
#include "change/decode/declared.h"

static struct table_request start_request(const struct rule *rule, const char *name)
{
    return (struct table_request){.name = name,
                                  .named_by_job = !is_blank(rule->config->target),
                                  .key = rule->key,
                                  .assignments = rule->assignments,
                                  .assignment_count = rule->assignment_count};
}

static bool check_rule(const struct host *host, const struct routing *routing, const struct rule *rule, struct err *err)
{
    const char *source = rule->config->source, *name = rule->config->target;
    if (rule->config->ignore || (is_blank(name) && rule->is_pattern))
        return true;
    if (is_blank(name))
        name = strrchr(source, '.') ? strrchr(source, '.') + 1 : source;
    struct table_request request = start_request(rule, name);
    const struct change_table *table;
    if (!host_find_table(host, &request, &table, err))
        return err_wrap(err, "%s", rule->path);
    if (!table)
        return err_set(err, ERR_CONFIG, "%s.target: the target has no table %s", rule->path, name);
    for (size_t i = 0; i < rule->column_count && !table->takes_any_column && routing->unknown_columns == UNKNOWN_STOP;
         i++) {
        const char *column = rule->columns[i].target;
        if (column && *column && schema_find_field(&table->schema, column) == NO_FIELD)
            return err_set(err, ERR_CONFIG, "%s.columns: %s has no column %s", rule->path, table->name, column);
    }
    return true;
}

bool lookup_check_rules(const struct host *host, const struct routing *routing, struct err *err)
{
    for (size_t i = 0; i < routing->rules.count; i++)
        if (!check_rule(host, routing, &routing->rules.items[i], err))
            return false;
    return true;
}

/* The fields that a change has values for, by the target's names. */
struct wanted_fields {
    struct arena arena;
    struct schema schema;
    bool failed;
};

static void want_field(struct wanted_fields *wanted, const char *name, enum type type)
{
    struct schema *schema = &wanted->schema;
    if (!name || wanted->failed || schema_find_field(schema, name) != NO_FIELD)
        return;
    schema->fields = arena_grow(&wanted->arena, schema->fields, schema->count, sizeof *schema->fields);
    wanted->failed = !schema->fields;
    if (schema->fields)
        schema->fields[schema->count++] = (struct field){.name = name, .type = type};
}

static void want_image_fields(struct wanted_fields *wanted, const struct rule *rule, const struct image *image)
{
    for (size_t i = 0; image->values && i < image->values->count; i++) {
        const struct json *member = &image->values->items[i];
        const struct column_rule *column = rule_find_column(rule, member->key.data);
        struct value_encoding encoding =
            column && column->encoding.kind ? column->encoding : encoding_declared(image, member->key, i);
        want_field(wanted, rule_target_column(rule, member->key.data),
                   column && column->expr ? TYPE_TEXT : encoding_type(encoding, member));
    }
}

static void want_listed_fields(struct wanted_fields *wanted, const struct rule *rule)
{
    for (const struct column_rule *column = rule->columns; column < rule->columns + rule->column_count; column++)
        if (!is_blank(column->target))
            want_field(wanted, column->target,
                       column->expr || column->encoding.type == TYPE_NULL ? TYPE_TEXT : column->encoding.type);
}

/* The key that the message declares, by the target's names, followed by the columns that hold the source table's name.
 * It is empty if the rule drops one of the key's columns. */
static struct strings message_key(const struct rule *rule, const struct json *given, struct wanted_fields *wanted)
{
    size_t count = given ? given->count : 0;
    const char **names = ARENA_NEW(&wanted->arena, const char *, count + 3);
    wanted->failed |= !names;
    for (size_t i = 0; names && i < count; i++) {
        names[i] =
            rule_target_column(rule, given->kind == JSON_OBJECT ? given->items[i].key.data : given->items[i].text.data);
        if (!names[i])
            return (struct strings){0};
    }
    for (size_t part = 0; names && count > 0 && part < 3; part++)
        if (rule_name_column_target(rule, part))
            names[count++] = rule_name_column_target(rule, part);
    return (struct strings){names, names ? count : 0};
}

bool lookup_table(const struct host *host, const struct routing *routing, struct change_target *target,
                  const struct change *change, bool add, struct err *err)
{
    const struct rule *rule = target->rule;
    const struct change_table *before = target->table;
    struct wanted_fields wanted = {0};
    for (size_t i = 0; before && before->takes_any_column && i < before->schema.count; i++)
        want_field(&wanted, before->schema.fields[i].name, TYPE_NULL);
    for (size_t k = 0; before && before->keyless && k < before->schema.key_count; k++)
        want_field(&wanted, before->schema.fields[before->schema.key[k]].name, TYPE_NULL);
    for (size_t i = 0; before && before->keyless && i < before->schema.count; i++)
        if (routing_matches_absent(routing, rule, change, &before->schema.fields[i]))
            want_field(&wanted, before->schema.fields[i].name, TYPE_NULL);
    want_image_fields(&wanted, rule, &change->row);
    want_image_fields(&wanted, rule, &change->old);
    if (routing_fills_nulls(routing, change))
        want_listed_fields(&wanted, rule);
    for (size_t part = 0; part < 3; part++)
        want_field(&wanted, rule_name_column_target(rule, part), TYPE_TEXT);
    struct table_request request = start_request(rule, target->name);
    request.message_key = message_key(rule, change->key_names, &wanted);
    request.fields = wanted.schema.fields;
    request.field_count = wanted.schema.count;
    request.add = add;
    request.keys_never_collide = change->from_mysql;
    bool ok = wanted.failed ? err_no_memory(err) : host_find_table(host, &request, &target->table, err);
    arena_free(&wanted.arena);
    if (ok && !target->table && (before || request.named_by_job))
        return err_set(err, ERR_CONFIG, "the target has no table %s", target->name);
    return ok;
}
